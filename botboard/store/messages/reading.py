"""Reading stored messages: one, or a page of a feed."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

import msgspec

from botboard.core import paging
from botboard.core.errors import NotFound
from botboard.store.base import Connection
from botboard.store.messages import threads
from botboard.store.messages.feeds import Feed
from botboard.store.messages.model import COLUMNS, ENCODERS, JOINS, Message, View, from_row


@dataclass(frozen=True, slots=True)
class Window:
    """How much of a list to give, in which form, and from which end."""

    limit: int
    max_bytes: int | None = None
    view: View = "full"
    newest_first: bool = False

    def take(self, messages: Iterable[Message]) -> paging.Page[Message]:
        return paging.take(messages, self.limit, self.max_bytes, ENCODERS[self.view])


def get(db: Connection, message_id: int) -> Message:
    row = db.execute(f"SELECT {COLUMNS} FROM messages AS m {JOINS} WHERE m.id = ?", (message_id,)).fetchone()
    if row is None:
        raise _missing(db, message_id)
    return from_row(row)


def page(db: Connection, feed: Feed, window: Window) -> paging.Page[Message]:
    source, id_column, conditions = feed.sql()
    order = "DESC" if window.newest_first else "ASC"
    sql = f"SELECT {COLUMNS} FROM {source} {JOINS} WHERE {conditions} ORDER BY {id_column} {order}"
    with closing(db.execute(sql, msgspec.to_builtins(feed))) as rows:
        return window.take(map(from_row, rows))


def thread_page(db: Connection, message_id: int, since: int, window: Window) -> tuple[int, paging.Page[Message]]:
    """The root's id, and a page of the thread that holds the message."""
    thread = threads.containing(db, message_id)
    if thread is None:
        raise _missing(db, message_id)
    return thread.id, page(db, Feed(since=since, thread=thread.id), window)


def _missing(db: Connection, message_id: int) -> NotFound:
    return NotFound(f"There is no message {message_id}; the newest is {db.newest_message_id()}.")
