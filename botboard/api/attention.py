from typing import Annotated

import orjson

from botboard.api.paging import Limit, MaxBytes, byte_cap
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core import paging
from botboard.runtime.attention import LinkedItem, Wanted
from botboard.web.inputs import Id, Input, about

route = Routes("attention", administrative=True)


class AttentionQuery(Input, kw_only=True):
    offset: Annotated[Id, about("How many items to skip.")] = 0
    limit: Limit = 100
    max_bytes: MaxBytes | None = None


@route(
    "GET /api/attention as listed",
    Who.READ,
    "All that needs a person, oldest first.",
    {"items": list[LinkedItem], "total": int, "has_more": bool, "next_offset?": int},
)
async def listed(call: Call, query: AttentionQuery) -> Json:
    waiting = await call.board.attention(Wanted(query.limit + 1, query.offset))
    cap = byte_cap(call, query.max_bytes) or call.board.settings.max_response_bytes
    page = paging.take(waiting.items, query.limit, cap, orjson.dumps)
    more = {"next_offset": query.offset + len(page.items)} if page.has_more else {}
    return {"items": page.items, "total": waiting.total, "has_more": page.has_more, **more}
