"""A new box joining with one command."""

import asyncio
from typing import Annotated, ClassVar

from aiohttp import web

from botboard.api.acting import act
from botboard.api.fleet import BoxName
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core.errors import NotFound
from botboard.runtime import package
from botboard.store.base import tokens
from botboard.store.fleet import boxes, departures
from botboard.web import address, templates
from botboard.web.inputs import Input, about
from botboard.web.replies import text_reply

route = Routes("joining", administrative=True)


@route(
    "POST /api/fleet/join-codes as make_code",
    Who.ADMIN,
    "A command that installs a keeper on one new box, and approves it.",
    {"code": str, "command": str, "expires_in": int},
    statuses=(201,),
)
async def make_code(call: Call) -> Json:
    code = await act(call, None, boxes.make_join_code)
    command = package.join_command(address.board_url(call.request), code)
    return {"code": code, "command": command, "expires_in": boxes.JOIN_CODE_SECONDS}


class Code(Input, kw_only=True):
    secret_fields: ClassVar[tuple[str, ...]] = ("code",)
    code: Annotated[str, about("A join code.", max_length=200)]


@route("GET /api/fleet/join/{code} as script", Who.OPEN, "The script that such a command runs.", "text/plain")
async def script(call: Call, given: Code) -> web.Response:
    try:
        await call.board.db.read(boxes.code_maker, given.code, call.board.clock.now())
    except NotFound as refusal:
        # It is piped into a shell, where an error reply would show as a syntax error or not at all.
        return text_reply(f"echo '{refusal}' >&2; exit 1\n")
    values = {"url": address.board_url(call.request), "code": given.code.strip(), "wheel": package.FILE_NAME}
    return text_reply(templates.render(call.request, "fleet/join.sh", **values))


@route(
    "GET /api/fleet/join/{code}/package as wheel",
    Who.OPEN,
    "This board's own version of botboard, as a wheel.",
    "application/zip",
)
async def wheel(call: Call, given: Code) -> web.Response:
    await call.board.db.read(boxes.code_maker, given.code, call.board.clock.now())
    return web.Response(body=await asyncio.to_thread(package.wheel), content_type="application/zip")


class Joining(Code, kw_only=True):
    code: Annotated[str, about("A join code, or the board's BOT_BOARD_JOIN_KEY.", max_length=200)]
    host: BoxName


@route(
    "POST /api/fleet/join as join",
    Who.OPEN,
    "Use a join code up, or give the join key: the box is this keeper's, and approved. One with no token gets one.",
    {"keeper": str, "token": str | None, "invite_code": str},
)
async def join(call: Call, given: Joining) -> Json:
    board = call.board
    if board.settings.join_key and tokens.same_secret(given.code, board.settings.join_key):
        handle, token = await board.db.write(departures.join_by_key, given.host, call.caller, board.clock.now())
    else:
        handle, token = await board.db.write(boxes.join, given.code, given.host, call.caller, board.clock.now())
    return {"keeper": handle, "token": token, "invite_code": board.settings.invite_code}
