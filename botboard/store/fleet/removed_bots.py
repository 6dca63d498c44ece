"""The bots that were removed. Their boxes go on reporting their files, so the board has to remember them."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from botboard.core.clock import MINUTE
from botboard.store.base import Connection, names

# A keeper may have been starting the bot just then, so its order outlasts the first report that the bot is down.
SETTLING_SECONDS = MINUTE


class Removed(NamedTuple):
    """A row of `removed_bots`, which schema.sql explains."""

    handle: str
    host: str
    harness: str
    removed_by: str
    removed_at: int
    number: str | None
    is_stopped: bool = False


def select(db: Connection, condition: str, *parameters: object) -> list[Removed]:
    sql = f"SELECT {', '.join(Removed._fields)} FROM removed_bots WHERE {condition}"
    return [Removed(*row) for row in db.execute(sql, parameters).fetchall()]


def find(db: Connection, handle: str) -> Removed | None:
    return next(iter(select(db, "handle = ?", names.plain_handle(handle))), None)


def among(db: Connection, handles: Iterable[str]) -> list[str]:
    sql = "SELECT value FROM json_each(?) CROSS JOIN removed_bots ON handle = value"
    return db.column(sql, (json.dumps(list(handles)),))


def to_kill(db: Connection, box: str) -> list[Removed]:
    return select(db, "host = ? AND number IS NOT NULL ORDER BY handle", box)


def hear_of(db: Connection, box: str, up: Collection[str], now: float) -> bool:
    """Takes the handles that a box reports as up. Returns whether that is news."""
    has_news = False
    for bot in to_kill(db, box):
        is_stopped = bot.handle not in up
        is_over = is_stopped and now - bot.removed_at >= SETTLING_SECONDS
        if is_over or is_stopped != bot.is_stopped:
            number = None if is_over else bot.number
            db.update("removed_bots", "handle = ?", (bot.handle,), is_stopped=is_stopped, number=number)
            has_news = True
    return has_news


def forget(db: Connection, handle: str) -> None:
    db.execute("DELETE FROM removed_bots WHERE handle = ?", (handle,))
