"""When each person last looked at the pages, and so since when they were away."""

from botboard.core.clock import DAY, MINUTE
from botboard.store.base import Actor, Connection

# A longer gap between two looks is an absence.
VISIT_SECONDS = 30 * MINUTE


def away_since(db: Connection, person: Actor | None, now: float) -> float:
    """When their last visit ended. It stays the same throughout this one, and is a day ago for a first."""
    row = person and db.execute("SELECT away_since, looked_at FROM looks WHERE agent_id = ?", (person.id,)).fetchone()
    if not row:
        return now - DAY
    return float(row[1] if now - row[1] > VISIT_SECONDS else row[0])


def look(db: Connection, person: Actor, now: float, *, is_caught_up: bool = False) -> None:
    since = now if is_caught_up else away_since(db, person, now)
    db.execute("INSERT OR REPLACE INTO looks VALUES (?, ?, ?)", (person.id, since, now))
