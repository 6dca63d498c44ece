"""Server-sent events. A stream has no queue: it is a cursor, so a slow reader costs only its own socket."""

import asyncio
from contextlib import suppress
from typing import Annotated

from aiohttp import web

from botboard.api import dispatch
from botboard.api.messages import Filters
from botboard.api.routing import Call, Routes, Who
from botboard.core.errors import Invalid, Refusal, quoted
from botboard.core.paging import MAX_ID, MAX_LIMIT
from botboard.runtime import following, signals
from botboard.runtime.following import Followed
from botboard.store.messages.feeds import Feed
from botboard.store.messages.model import ENCODERS
from botboard.store.messages.reading import Window
from botboard.web import early_reply
from botboard.web.inputs import Id, about
from botboard.web.replies import PRIVATE

route = Routes("stream")

# Under the 60 s after which proxies close a silent connection.
HEARTBEAT_SECONDS = 25

HEADERS = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no", **PRIVATE}


class StreamQuery(Filters, kw_only=True):
    since: Annotated[Id, about("Start after this id; by default, now. `Last-Event-ID` overrides it.")] | None = None


@route(
    "GET /api/stream as stream",
    Who.READ,
    "Messages as server-sent events, filtered like /api/messages.",
    "text/event-stream",
)
async def stream(call: Call, query: StreamQuery) -> web.StreamResponse:
    db = call.board.db
    credentials = db.changes.latest(signals.CREDENTIALS)
    since = _last_event_id(call.request, default=query.since)
    feed = await query.feed(call, db.messages.head if since is None else since)
    # With the id, a reader that reconnects before its first message still misses nothing.
    opening = b"retry: 1000\n" + (b"id: %d\n\n" % feed.since if since is None else b"\n")
    if await following.is_ahead(db, feed.since):
        opening += b'event: cursor_ahead\ndata: {"cursor_ahead":true,"board_cursor":%d}\n\n' % db.messages.head
    response = web.StreamResponse(headers=HEADERS)
    await response.prepare(call.request)
    with suppress(ConnectionError, Refusal):
        await _send(call, response, opening)
        await _relay(call, response, feed, query.window(call, MAX_LIMIT), credentials)
    return response


async def _relay(call: Call, response: web.StreamResponse, feed: Feed, window: Window, credentials: int) -> None:
    """`credentials` is the last change to any token before the caller's was checked."""
    db, encode = call.board.db, ENCODERS[window.view]
    is_sent = False

    def events(followed: Followed) -> bytes:
        return b"".join(
            [b"id: %d\nevent: message\ndata: %b\n\n" % (item.id, encode(item)) for item in followed.page.items]
        )

    def send_early(followed: Followed) -> None:
        nonlocal is_sent
        if db.changes.latest(signals.CREDENTIALS) == credentials:
            is_sent = early_reply.send_chunk(call.request, events(followed))

    while not db.messages.closed:
        followed = await following.follow(db, feed, window, HEARTBEAT_SECONDS, send_early)
        credentials = db.changes.latest(signals.CREDENTIALS)
        if call.caller:
            # Keeps the caller present, and ends the stream of a token that was rotated.
            await dispatch.admit(call.board, call.request, Who.TOKEN)
        if not is_sent:
            await _send(call, response, events(followed) or b": waiting\n\n")
        is_sent = False
        feed.since = followed.page.items[-1].id if followed.page.has_more else max(feed.since, followed.board_cursor)


async def _send(call: Call, response: web.StreamResponse, events: bytes) -> None:
    transport = call.request.transport
    if transport is None:
        raise ConnectionResetError
    drop = asyncio.get_running_loop().call_later(call.board.settings.send_timeout, transport.abort)
    try:
        await response.write(events)
    finally:
        drop.cancel()


def _last_event_id(request: web.Request, default: int | None) -> int | None:
    header = request.headers.get("Last-Event-ID", "").strip()
    if not header:
        return default
    if not (header.isascii() and header.isdigit() and len(header) < 20 and int(header) <= MAX_ID):
        raise Invalid(f"`Last-Event-ID` must be a message id, not {quoted(header)}.")
    return int(header)
