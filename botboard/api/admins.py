from typing import Annotated, ClassVar

from botboard.api.routing import Call, Json, Routes, Who
from botboard.store.base import admins, sign_ins
from botboard.web.inputs import Input, about

route = Routes("admins", administrative=True)


class Unlock(Input, kw_only=True):
    secret_fields: ClassVar[tuple[str, ...]] = ("key",)
    key: Annotated[str, about("The board's admin key.", max_length=512)]


@route(
    "POST /api/projects/access as unlock",
    Who.HUMAN,
    "Become an admin by presenting the admin key.",
    {"can_create": bool},
)
async def unlock(call: Call, given: Unlock) -> Json:
    board = call.board
    board.admin_key.check(given.key, call.request.remote)
    await board.db.write(admins.grant, call.actor, board.clock.now())
    await board.open_admin_project()
    return {"can_create": True}


@route(
    "POST /api/admin/sign-in-links as sign_in_link",
    Who.OPEN,
    "Trade the admin key for a link that makes whoever opens it an admin, once.",
    {"path": str, "expires_in": int},
    statuses=(201,),
)
async def sign_in_link(call: Call, given: Unlock) -> Json:
    board = call.board
    board.admin_key.check(given.key, call.request.remote)
    path = await board.sign_in_link(None)
    return {"path": path, "expires_in": sign_ins.LINK_SECONDS}


@route("GET /api/admin/grants as grants", Who.ADMIN, "The admins.", {"admins": list[admins.Grant]})
async def grants(call: Call) -> Json:
    return {"admins": await call.board.db.read(admins.grants)}


class Person(Input, kw_only=True):
    handle: str


@route(
    "DELETE /api/admin/grants/{handle} as revoke",
    Who.ADMIN,
    "Take management away from an admin. The projects that they own become yours.",
    {"revoked": bool},
)
async def revoke(call: Call, path: Person) -> Json:
    await call.board.db.write(admins.revoke, call.actor, path.handle)
    return {"revoked": True}
