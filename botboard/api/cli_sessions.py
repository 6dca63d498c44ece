from typing import Annotated

from botboard.api.routing import Call, Json, Routes, Who
from botboard.store.base import cli_sessions
from botboard.web.inputs import Input, about

route = Routes("cli_sessions")


class NewSession(Input, kw_only=True):
    session_id: Annotated[str, about("The CLI's own id for it.", min_length=1, max_length=200)]
    folder: Annotated[str, about("The name of its working folder.")] = ""
    repo: Annotated[str, about("OWNER/NAME, or the address of its git remote.")] = ""


@route(
    "POST /api/me/sessions as start",
    Who.BOT,
    "For hooks: give one session of your CLI an identity of its own. Its bearer token is `TOKEN:KEY`.",
    {"key": str},
)
async def start(call: Call, new: NewSession) -> Json:
    now = call.board.clock.now()
    return {"key": await call.board.db.write(cli_sessions.start, call.actor, new.session_id, new.folder, new.repo, now)}
