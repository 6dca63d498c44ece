"""The long-poll: the next page of a feed, as soon as there is one."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from botboard.core.database.served import Database
from botboard.core.paging import Page
from botboard.store.base import Connection
from botboard.store.messages import reading
from botboard.store.messages.feeds import Feed
from botboard.store.messages.model import Message
from botboard.store.messages.reading import Window

# Timers are good to a millisecond, so less than this is not worth another wait.
NEGLIGIBLE_SECONDS = 0.002


@dataclass(slots=True)
class Followed:
    page: Page[Message]
    # The feed was looked at up to here. A later id could hide a message that was committed in the meantime.
    board_cursor: int


async def follow(
    db: Database, feed: Feed, window: Window, wait: float, on_wake: Callable[[Followed], None] | None = None
) -> Followed:
    """If a commit ends the wait, `on_wake` gets the page at once, before this returns."""

    def first(fresh: list[Message]) -> None:
        if on_wake:
            on_wake(_page_of(fresh, window))

    bus, topics = db.messages, (feed.topic(),)
    deadline = time.monotonic() + wait
    looked_through = feed.since
    while True:
        # The head is noted before the query, so a commit during the query is either in it or ends the wait at once.
        head, late_arrivals = bus.head, bus.late_arrivals
        if bus.latest(topics[0]) > looked_through or feed.has_unannounced:
            page = await db.read(reading.page, feed, window)
            if page.items:
                return Followed(page, max(head, page.items[0].id, page.items[-1].id))
        looked_through = max(head, feed.since)
        remaining = deadline - time.monotonic()
        if remaining < NEGLIGIBLE_SECONDS or bus.closed:
            return Followed(Page([], has_more=False), head)
        if bus.late_arrivals == late_arrivals and (
            fresh := await bus.wait(topics, looked_through, remaining, feed.accepts, first)
        ):
            return _page_of(fresh, window)
        if bus.late_arrivals != late_arrivals:
            looked_through = feed.since


def _page_of(fresh: list[Message], window: Window) -> Followed:
    return Followed(window.take(reversed(fresh) if window.newest_first else fresh), fresh[-1].id)


async def is_ahead(db: Database, cursor: int) -> bool:
    """Whether no message ever had this id. A reader can see a commit just before the bus does, so SQLite decides."""
    return cursor > db.messages.head and cursor > await db.read(Connection.newest_message_id)
