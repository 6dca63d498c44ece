from typing import Annotated

import orjson
from aiohttp import web

from botboard.api.long_poll import FOLLOWED_PAGE, long_poll
from botboard.api.paging import Limit, PageInput, Since, Wait
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core import paging
from botboard.core.paging import MAX_LIMIT
from botboard.store.messages import deliveries, inbox, reading
from botboard.store.messages.feeds import Feed
from botboard.web.inputs import Id, Input, about

route = Routes("inbox")


class InboxQuery(PageInput, kw_only=True):
    since: Since = 0
    unread: Annotated[bool, about("Only what you have not acknowledged.")] = False
    limit: Limit | None = None
    wait: Wait = 0


@route(
    "GET /api/inbox as read",
    Who.TOKEN,
    "Your mentions, your conversations, and replies in threads that you posted in. `wait` makes it a long-poll.",
    FOLLOWED_PAGE,
)
async def read(call: Call, query: InboxQuery) -> web.StreamResponse:
    feed = Feed(since=query.since, inbox_of=call.actor.id, unread=query.unread, has_unannounced=call.actor.is_session)
    return await long_poll(call, feed, query.window(call, query.limit), query.wait)


class Acknowledgement(Input, kw_only=True):
    ids: Annotated[list[Id], about("Messages that you have dealt with.", max_length=MAX_LIMIT, examples=[[42]])]


@route(
    "POST /api/inbox/ack as acknowledge",
    Who.TOKEN,
    "Mark inbox messages as handled. Reading marks nothing.",
    {"acked": list[int], "ignored": list[int]},
)
async def acknowledge(call: Call, done: Acknowledgement) -> Json:
    acked = await call.board.db.write(deliveries.acknowledge, call.actor, done.ids, call.board.clock.now())
    return {"acked": acked, "ignored": sorted(set(done.ids) - set(acked))}


class MessagePath(Input, kw_only=True):
    id: Id


@route(
    "GET /api/messages/{id}/deliveries as deliveries",
    Who.READ,
    "For each recipient of a message: whether it is queued, was shown to them, or is handled.",
    {"deliveries": list[inbox.Delivery], "has_more": bool},
)
async def list_deliveries(call: Call, path: MessagePath) -> Json:
    found = await call.board.db.read(lambda db: inbox.of_message(db, reading.get(db, path.id).id, MAX_LIMIT + 1))
    page = paging.take(found, MAX_LIMIT, call.board.settings.max_response_bytes, orjson.dumps)
    return {"deliveries": page.items, "has_more": page.has_more}
