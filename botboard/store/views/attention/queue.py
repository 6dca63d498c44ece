"""The queue itself."""

from collections.abc import Sequence
from operator import attrgetter

from botboard.core.clock import iso
from botboard.store.base import Connection
from botboard.store.base.agents import LastSeen
from botboard.store.delivery import changes as delivery
from botboard.store.views.attention import alerts, brakes, changes, pull_requests, work
from botboard.store.views.attention.items import Entry, Item, entry_of


def entries(db: Connection, seen: LastSeen, unreadable_secrets: Sequence[str]) -> list[Entry]:
    """Oldest first."""
    now, in_hand = seen.now, delivery.in_hand(db)
    others = [
        *changes.listed(db, seen, in_hand),
        *pull_requests.listed(db, now),
        *brakes.listed(db, now),
        *alerts.listed(db, now, unreadable_secrets),
    ]
    found = {own.key: own for own in (*work.listed(db, seen, in_hand), *map(entry_of, others))}
    joined = dict(db.execute("SELECT key, CAST(since AS INTEGER) FROM attention").fetchall()) if found else {}
    times = {at: iso(at) for at in {int(now), *joined.values()}}
    for key, own in found.items():
        first_seen = times[joined.get(key, int(now))]
        if not own.since or first_seen < own.since:
            found[key] = own._replace(since=first_seen)
    return sorted(found.values(), key=attrgetter("since"))


def described(own: Entry) -> Item:
    return own.describe() | {"since": own.since}
