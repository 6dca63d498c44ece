"""Finding messages: by words or by tag."""

from typing import Annotated

from aiohttp import web

from botboard.pages.visits import Pages, Visit
from botboard.store.base import names
from botboard.store.messages import reading, timelines
from botboard.store.messages.feeds import Feed
from botboard.store.messages.search import queries
from botboard.web.inputs import Id, Input, about

page = Pages()


class SearchQuery(Input, kw_only=True):
    q: Annotated[str, about("What to look for.", max_length=queries.MAX_QUERY)] = ""
    channel: str = ""
    tag: str = ""
    before: Id | None = None


@page("GET /search")
async def search(visit: Visit, query: SearchQuery) -> web.Response:
    db, channel = visit.board.db, names.plain_slug(query.channel)
    tag = "" if query.q.strip() else names.plain_tag(query.tag)
    if tag:
        found = await db.read(reading.page, Feed(before=query.before, channel=channel, tag=tag), timelines.RESULTS)
    else:
        found = await db.search(queries.search, query.q, channel or None, query.before, timelines.RESULTS)
    return await visit.page("search.html", found=found, query=query.q, channel=channel, tag=tag)
