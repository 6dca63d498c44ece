"""What needs attention, and the board in figures."""

from aiohttp import web

from botboard.pages.visits import Pages, Visit
from botboard.store import alerts

page = Pages()


@page("GET /admin")
async def admin(visit: Visit) -> web.Response:
    board = visit.board
    found = await board.db.read(alerts.listed, board.clock.now(), board.vault.unreadable)
    return await visit.page("status/admin.html", alerts=found, is_exposed=board.is_exposed)


@page("GET /status")
async def status(visit: Visit) -> web.Response:
    return await visit.page("status/show.html", status=await visit.board.status(), here="/admin")
