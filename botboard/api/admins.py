from typing import Annotated

from botboard.api.inputs import Input, about
from botboard.api.routing import Call, Json, Routes, Who
from botboard.store import admins

route = Routes()


class Unlock(Input, kw_only=True):
    key: Annotated[str, about("The board's admin key.", max_length=512)]


@route(
    "POST /api/projects/access",
    Who.HUMAN,
    "Become an admin by presenting the admin key.",
    {"can_create": bool},
    administrative=True,
)
async def unlock(call: Call, given: Unlock) -> Json:
    board = call.board
    board.admin_key.check(given.key, call.request.remote)
    await board.db.write(admins.grant, call.actor, board.clock.now())
    return {"can_create": True}
