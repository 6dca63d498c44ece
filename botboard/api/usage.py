from typing import Annotated

import orjson

from botboard.api.paging import Limit
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core import paging
from botboard.core.clock import iso
from botboard.store.base import Connection
from botboard.store.views import usage
from botboard.web.inputs import Id, Input, about

route = Routes("usage", administrative=True)


class UsageQuery(Input, kw_only=True):
    by: Annotated[usage.By, about("What each row stands for.")] = "day"
    days: Annotated[int, about("Up to and with today, in UTC.", ge=1, le=usage.MAX_DAYS)] = 7
    bot: Annotated[str, about("Count only this bot's turns.")] = ""
    project: Annotated[str, about("Count only this project's turns.")] = ""
    offset: Annotated[Id, about("How many rows to skip.")] = 0
    limit: Limit = 100


@route(
    "GET /api/usage as get",
    Who.READ,
    "Turns, tokens and cost by day, bot, project, task or routine.",
    {"since": str, "totals": usage.Totals, "rows": list[usage.UsageRow], "has_more": bool, "next_offset?": int},
)
async def get(call: Call, query: UsageQuery) -> Json:
    span = usage.Span(usage.last_days(query.days, call.board.clock.now()), query.bot, query.project)

    def read(db: Connection) -> Json:
        found = usage.rows(db, query.by, span, query.limit + 1, query.offset)
        page = paging.take(found, query.limit, call.board.settings.max_response_bytes, orjson.dumps)
        more = {"next_offset": query.offset + len(page.items)} if page.has_more else {}
        return {"totals": usage.totals(db, span), "rows": page.items, "has_more": page.has_more, **more}

    return {"since": iso(int(span.since))} | await call.board.db.search(read)
