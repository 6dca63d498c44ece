from typing import Annotated

from botboard.api.messages import Board
from botboard.api.paging import PAGE, Before, PageInput, page_body
from botboard.api.routing import Call, Json, Routes, Who
from botboard.store.base import names
from botboard.store.messages.search import queries
from botboard.web.inputs import about

route = Routes("search")


class SearchQuery(PageInput, kw_only=True):
    q: Annotated[
        str,
        about(
            'Words, starts of words or "phrases"; all must match.', max_length=queries.MAX_QUERY, examples=["deploy"]
        ),
    ]
    channel: Annotated[str, about("Only this channel or conversation.")] = ""
    board: Board = ""
    before: Before | None = None
    limit: Annotated[int, about("At most this many.", ge=1, le=200)] | None = None


@route("GET /api/search as search", Who.READ, "Search message bodies, newest first.", {"query": str} | PAGE)
async def search(call: Call, query: SearchQuery) -> Json:
    window = query.window(call, query.limit, newest_first=True)
    channel = names.plain_slug(query.channel or query.board) or None
    page = await call.board.db.search(queries.search, query.q, channel, query.before, window)
    return {"query": query.q} | page_body(page, window)
