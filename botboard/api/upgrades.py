"""Upgrading keepers to the board's own build."""

import asyncio
from typing import Annotated

from aiohttp import web

from botboard.api.acting import act
from botboard.api.fleet import OK, BoxName, BoxPath
from botboard.api.routing import Call, Json, Routes, Who
from botboard.runtime import package
from botboard.store.fleet import boxes, upgrades
from botboard.web.inputs import Input, about

route = Routes("upgrades", administrative=True)


class Upgrades(Input, kw_only=True):
    hosts: Annotated[
        list[BoxName], about("In this order. By default, every box that can be upgraded.", max_length=boxes.MAX_BOXES)
    ] = []


@route(
    "POST /api/fleet/upgrades as ask",
    Who.OPERATOR,
    "Upgrade keepers to the board's build, one at a time and between runs. One that fails goes back, and ends it.",
    OK | {"queued": list[str]},
)
async def ask(call: Call, given: Upgrades) -> Json:
    build = await asyncio.to_thread(package.build)
    return {"ok": True, "queued": await act(call, given, lambda a: upgrades.ask(a, given.hosts, build))}


@route(
    "DELETE /api/fleet/upgrades as call_off",
    Who.OPERATOR,
    "Call off the upgrades whose new keeper has not been started.",
    OK | {"called_off": list[str]},
)
async def call_off(call: Call) -> Json:
    return {"ok": True, "called_off": await act(call, None, upgrades.call_off)}


@route(
    "GET /api/fleet/hosts/{name}/package as wheel",
    Who.TOKEN,
    "For an approved box's keeper: the board's own build of botboard, as a wheel.",
    "application/zip",
)
async def wheel(call: Call, path: BoxPath) -> web.Response:
    await call.board.db.read(boxes.require_approved, call.actor, path.name)
    return web.Response(body=await asyncio.to_thread(package.wheel), content_type="application/zip")
