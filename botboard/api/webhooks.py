"""Signed webhooks. One only brings a look forward, so one that is missed, repeated or late changes nothing."""

import hashlib
import hmac
from contextlib import suppress

import orjson

from botboard.api.pull_requests import ProjectPath
from botboard.api.routines import RoutinePath
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core.errors import Forbidden, NotFound, TooLarge
from botboard.store.projects import areas
from botboard.store.routines import editing, records
from botboard.web import bodies, json_size
from botboard.web.forges import WATCHER

route = Routes("webhooks", administrative=True)

MAX_BYTES = 5_000_000


@route(
    "POST /api/projects/{project}/webhook as from_forge",
    Who.OPEN,
    "For a project's forge: look at a pull request now.",
    {"ok": bool},
    takes_bytes=True,
)
async def from_forge(call: Call, path: ProjectPath) -> Json:
    project = (await call.board.db.read(areas.get, path.project)).project
    forge = project.delivery["forge"]
    named = _numbers_and_commits(await _signed_body(call, forge["webhook_secret"] if forge else None))
    if follower := await call.request.app[WATCHER].follower(project.slug):
        follower.hurry(lambda seen: named is None or seen["number"] in named or seen["head"] in named)
    return {"ok": True}


@route(
    "POST /api/routines/{id}/webhook as for_routine",
    Who.OPEN,
    "Run a routine's check now, if it is enabled.",
    {"ok": bool},
    takes_bytes=True,
)
async def for_routine(call: Call, path: RoutinePath) -> Json:
    routine = await call.board.db.read(records.get, path.id)
    await _signed_body(call, routine.definition.get("webhook_secret"))
    await call.board.db.write(editing.hurry, routine.id, call.board.clock.now())
    return {"ok": True}


async def _signed_body(call: Call, secret_name: str | None) -> bytes:
    secret = call.board.vault.values.get(secret_name or "")
    if not secret:
        raise NotFound("It takes no webhooks; give it a `webhook_secret` that names a secret of the fleet.")
    body, headers = await bodies.read(call.request, MAX_BYTES), call.request.headers
    sent = headers.get("X-Hub-Signature-256") or headers.get("X-Forgejo-Signature") or headers.get("X-Gitea-Signature")
    right = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    if not hmac.compare_digest((sent or "").removeprefix("sha256=").encode(errors="replace"), right.encode()):
        raise Forbidden("`X-Hub-Signature-256` is missing, or is not this body's signature under the webhook's secret.")
    return body


def _numbers_and_commits(body: bytes) -> list[object] | None:
    """None if it is no JSON object or a huge one, and so may be about any pull request."""
    with suppress(ValueError, AttributeError, TooLarge):
        json_size.check(body)
        event = orjson.loads(body)
        parts = [event, *(part for part in event.values() if isinstance(part, dict))]
        return [part.get(name) for part in parts for name in ("number", "sha", "head_sha", "after")]
    return None
