"""While you were away."""

from typing import Annotated

from aiohttp import web

from botboard.core.clock import HOUR
from botboard.pages.visits import Pages, Visit, see_other
from botboard.store.base import looks
from botboard.store.views import usage
from botboard.web.inputs import Input, about

page = Pages()


class DigestQuery(Input, kw_only=True):
    hours: Annotated[float, about("In place of since the last visit.", ge=0, le=usage.MAX_DAYS * 24)] | None = None


@page("GET /digest")
async def show(visit: Visit, query: DigestQuery) -> web.Response:
    since = None if query.hours is None else visit.board.clock.now() - query.hours * HOUR
    digest = await visit.board.digest(visit.viewer, since)
    visit.needs = digest["stuck_total"]
    return await visit.page("digest.html", digest=digest, query=query, here="/")


@page("POST /digest")
async def mark_seen(visit: Visit) -> web.Response:
    await visit.act(lambda act: looks.look(act.db, act.actor, act.now, is_caught_up=True))
    return see_other("/")
