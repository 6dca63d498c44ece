"""Following a run: a page of its events, or a wait for the next."""

from contextlib import closing
from typing import TypedDict

import orjson

from botboard.core import cursors, paging
from botboard.core.database.served import Database
from botboard.runtime import signals
from botboard.store.base import Connection
from botboard.store.views import turns
from botboard.store.wakes import run_events
from botboard.store.wakes.run_events import EventJson


class Followed(TypedDict):
    events: list[EventJson]
    # Where to go on from, also when there is no more for now.
    cursor: str
    has_more: bool
    next_cursor: str | None
    has_ended: bool


async def follow(db: Database, turn_id: int, cursor: str, limit: int, max_bytes: int, wait: float) -> Followed:
    subject = ("events", turn_id)
    after = cursors.decode(cursor, subject, (0,))

    def read(connection: Connection) -> Followed:
        has_ended = turns.get(connection, turn_id)["ended_at"] is not None
        with closing(run_events.listed(connection, after, turn_id)) as listed:
            page = paging.take(listed, limit, max_bytes, lambda entry: orjson.dumps(entry[0]))
        position = cursors.encode(subject, page.items[-1][1] if page.items else after)
        return {
            "events": [event for event, _ in page.items],
            "cursor": position,
            "has_more": page.has_more,
            "next_cursor": position if page.has_more else None,
            "has_ended": has_ended,
        }

    seen = db.changes.head
    found = await db.read(read)
    if found["events"] or found["has_ended"] or not wait:
        return found
    await db.changes.wait([signals.of_run(turn_id), signals.of_turn(turn_id)], seen, wait)
    return await db.read(read)
