"""The queue itself."""

from collections.abc import Sequence

from botboard.core.clock import iso
from botboard.store.base import Connection
from botboard.store.base.agents import LastSeen
from botboard.store.views.attention import alerts, brakes, changes, pull_requests, work
from botboard.store.views.attention.items import Item


def listed(db: Connection, seen: LastSeen, unreadable_secrets: Sequence[str]) -> list[Item]:
    """Oldest first."""
    now = seen.now
    items = [
        *work.listed(db, seen),
        *changes.listed(db, seen),
        *pull_requests.listed(db, now),
        *brakes.listed(db, now),
        *alerts.listed(db, now, unreadable_secrets),
    ]
    joined = dict(db.execute("SELECT key, since FROM attention").fetchall()) if items else {}
    for item in items:
        first_seen = iso(int(joined.get(item["key"], now)))
        item["since"] = min(item["since"] or first_seen, first_seen)
    return sorted({item["key"]: item for item in items}.values(), key=lambda item: item["since"])
