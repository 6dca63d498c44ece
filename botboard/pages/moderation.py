"""Redacting a message or a task's note, and taking an agent's token away."""

from typing import Literal

from aiohttp import web

from botboard.pages.visits import Pages, Visit, see_other
from botboard.store import moderation
from botboard.store.base import admins
from botboard.store.messages import reading
from botboard.web.inputs import Id, Input

page = Pages()


class IdPath(Input, kw_only=True):
    id: Id


@page("GET /t/{id}/redact")
async def confirm(visit: Visit, path: IdPath) -> web.Response:
    admins.require(visit.person)
    return await visit.page("messages/redact.html", item=await visit.board.db.read(reading.get, path.id))


@page("POST /t/{id}/redact")
async def redact(visit: Visit, path: IdPath) -> web.Response:
    visit.count_write()
    await visit.board.redact(visit.person, path.id)
    return see_other(f"/t/{path.id}#m{path.id}")


@page("GET /task-events/{id}/redact")
async def confirm_note(visit: Visit, path: IdPath) -> web.Response:
    admins.require(visit.person)
    return await visit.page("tasks/redact.html", note=await visit.board.db.read(moderation.note, path.id))


@page("POST /task-events/{id}/redact")
async def redact_note(visit: Visit, path: IdPath) -> web.Response:
    visit.count_write()
    await visit.board.redact(visit.person, path.id, is_note=True)
    return see_other(f"/tasks/{(await visit.board.db.read(moderation.note, path.id)).task_id}")


class TokenForm(Input, kw_only=True):
    handle: str
    verb: Literal["replace", "revoke"]


@page("POST /a/{handle}/token")
async def change_token(visit: Visit, form: TokenForm) -> web.Response:
    visit.count_write()
    token = await visit.board.replace_token(visit.person, form.handle, revoke=form.verb == "revoke")
    return await visit.bare_page("agents/token.html", handle=form.handle, token=token)
