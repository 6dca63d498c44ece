"""The board in figures."""

from aiohttp import web

from botboard.pages.visits import Pages, Visit

page = Pages()


@page("GET /status")
async def status(visit: Visit) -> web.Response:
    return await visit.page("status/show.html", status=await visit.board.status(), here="/admin")
