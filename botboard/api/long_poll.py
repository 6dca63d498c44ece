"""Answering a read that may wait."""

from collections.abc import Callable

from aiohttp import web

from botboard.api import dispatch
from botboard.api.paging import PAGE, page_body
from botboard.api.routing import Call, Json, Who
from botboard.runtime import following, signals
from botboard.runtime.following import Followed
from botboard.store.messages.feeds import Feed
from botboard.store.messages.reading import Window
from botboard.web import early_reply
from botboard.web.replies import json_reply

FOLLOWED_PAGE = PAGE | {"cursor": int, "board_cursor": int, "cursor_ahead?": bool}


async def long_poll(call: Call, feed: Feed, window: Window, wait: float) -> web.StreamResponse:
    db = call.board.db
    credentials = db.changes.latest(signals.CREDENTIALS)
    is_answered = False

    def answer(followed: Followed) -> None:
        nonlocal is_answered
        if db.changes.latest(signals.CREDENTIALS) == credentials:
            is_answered = early_reply.send(call.request, _body(followed, feed, window))

    followed = await follow(call, feed, window, wait, answer)
    if is_answered:
        return early_reply.AlreadySent()
    if call.caller and db.changes.latest(signals.CREDENTIALS) != credentials:
        # The token may have been rotated while its reader was parked.
        await dispatch.admit(call.board, call.request, Who.TOKEN)
    body = _body(followed, feed, window)
    if not followed.page.items and await following.is_ahead(db, feed.since):
        body["cursor_ahead"] = True
    return json_reply(body)


async def follow(
    call: Call, feed: Feed, window: Window, wait: float, on_wake: Callable[[Followed], None] | None = None
) -> Followed:
    """Also notes how far an inbox has been read, which decides how a mention that an edit adds gets there."""
    board = call.board
    if feed.inbox_of is not None:
        board.note_inbox_cursor(call.actor, feed.since)
    followed = await following.follow(board.db, feed, window, min(wait, board.settings.max_wait), on_wake)
    if feed.inbox_of is not None and followed.page.items and not feed.unread:
        board.note_inbox_cursor(call.actor, followed.page.items[-1].id)
    return followed


def _body(followed: Followed, feed: Feed, window: Window) -> Json:
    found = followed.page.items
    body = page_body(followed.page, window)
    body["cursor"] = max(found[0].id, found[-1].id) if found else feed.since
    body["board_cursor"] = followed.board_cursor
    return body
