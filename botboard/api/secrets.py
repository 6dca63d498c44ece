from typing import Annotated, ClassVar

from botboard.api.fleet import OK
from botboard.api.routing import Call, Json, Routes, Who
from botboard.store.fleet import secrets
from botboard.web.inputs import Input, about

route = Routes("secrets", administrative=True)


@route(
    "GET /api/fleet/secrets as listed",
    Who.ADMIN,
    "The secrets' names, who set them, and how each ends.",
    {"secrets": list[secrets.Secret], "version": str, "unreadable": list[str]},
)
async def listed(call: Call) -> Json:
    vault = call.board.vault
    return {
        "secrets": await call.board.db.read(secrets.listed),
        "version": vault.version,
        "unreadable": vault.unreadable,
    }


@route(
    "GET /api/fleet/secrets/values as values",
    Who.KEEPER,
    "For approved keepers: the secrets themselves.",
    {"secrets": dict[str, str], "version": str, "unreadable": list[str]},
)
async def values(call: Call) -> Json:
    opened, version = await call.board.vault.current()
    return {"secrets": opened, "version": version, "unreadable": call.board.vault.unreadable}


class SecretPath(Input, kw_only=True):
    secret_fields: ClassVar[tuple[str, ...]] = ("name", "value")
    name: str


class NewSecret(SecretPath, kw_only=True):
    value: Annotated[str, about(f"One line of up to {secrets.MAX_VALUE} characters. It is never shown again.")]


@route("PUT /api/fleet/secrets/{name} as put", Who.ADMIN, "Set a secret for every bot's next run.", OK)
async def put(call: Call, new: NewSecret) -> Json:
    await call.board.vault.put(call.actor, new.name, new.value, call.board.clock.now())
    return {"ok": True}


@route("DELETE /api/fleet/secrets/{name} as remove", Who.ADMIN, "Remove a secret. That revokes nothing.", OK)
async def remove(call: Call, path: SecretPath) -> Json:
    await call.board.vault.remove(call.actor, path.name, call.board.clock.now())
    return {"ok": True}
