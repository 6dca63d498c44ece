"""How much of each provider's quota is left."""

from aiohttp import web

from botboard.core import paging
from botboard.pages.visits import Pages, Visit
from botboard.store.base import workers
from botboard.store.tasks import quota

page = Pages()

SHOWN = 200


@page("GET /quota")
async def show(visit: Visit) -> web.Response:
    cutoff = visit.board.clock.now() - workers.STALE_AFTER
    accounts = await visit.board.db.read(lambda db: paging.first(quota.listed(db, ("", ""), "", "", cutoff), SHOWN))
    return await visit.page("quota.html", accounts=accounts, here="/fleet")
