"""The queue itself, and the board's memory of when each item joined it."""

from collections.abc import Iterable, Sequence

from botboard.core.clock import iso
from botboard.core.database.connection import Connection
from botboard.store.views.attention import alerts, brakes, work
from botboard.store.views.attention.items import Item

# Signalled when an item has joined or left.
CHANGED = "attention"


def listed(db: Connection, now: float, unreadable_secrets: Sequence[str]) -> list[Item]:
    """Oldest first."""
    items = [*work.listed(db, now), *brakes.listed(db, now), *alerts.listed(db, now, unreadable_secrets)]
    joined = dict(db.execute("SELECT key, since FROM attention").fetchall()) if items else {}
    for item in items:
        first_seen = iso(int(joined.get(item["key"], now)))
        item["since"] = min(item["since"] or first_seen, first_seen)
    return sorted({item["key"]: item for item in items}.values(), key=lambda item: item["since"])


def remembered(db: Connection) -> dict[str, bool]:
    """Each key, and whether a push has told of it."""
    return {key: bool(is_pushed) for key, is_pushed in db.execute("SELECT key, is_pushed FROM attention").fetchall()}


def remember(db: Connection, joined: Iterable[str], left: Iterable[str], needs_push: bool, now: float) -> None:
    db.executemany("INSERT OR IGNORE INTO attention VALUES (?, ?, ?)", [(key, now, not needs_push) for key in joined])
    db.executemany("DELETE FROM attention WHERE key = ?", [(key,) for key in left])
    db.signal(CHANGED)


def mark_pushed(db: Connection, keys: Iterable[str]) -> None:
    db.executemany("UPDATE attention SET is_pushed = 1 WHERE key = ?", [(key,) for key in keys])
    db.signal(CHANGED)
