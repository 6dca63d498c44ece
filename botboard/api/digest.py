from typing import Annotated

from botboard.api.acting import act
from botboard.api.routing import Call, Json, Routes, Who, keys_of
from botboard.core.clock import HOUR
from botboard.runtime.attention import Digest
from botboard.store.base import looks
from botboard.store.views import usage
from botboard.web.inputs import Input, about

route = Routes("digest", administrative=True)


class DigestQuery(Input, kw_only=True):
    hours: Annotated[float, about("In place of since you last looked.", ge=0, le=usage.MAX_DAYS * 24)] | None = None


@route(
    "GET /api/digest as get",
    Who.READ,
    "What finished, what is stuck and what it cost, since you last looked.",
    keys_of(Digest),
)
async def get(call: Call, query: DigestQuery) -> Json:
    since = None if query.hours is None else call.board.clock.now() - query.hours * HOUR
    return dict(await call.board.digest(call.caller, since))


@route("POST /api/digest/seen as mark_seen", Who.HUMAN, "Start your next digest from now.", {"ok": bool})
async def mark_seen(call: Call) -> Json:
    await act(call, None, lambda a: looks.look(a.db, a.actor, a.now, is_caught_up=True))
    return {"ok": True}
