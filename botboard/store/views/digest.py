"""While you were away: what finished, what is stuck and what it cost. No model has a part in it."""

from collections.abc import Sequence
from typing import TypedDict

from botboard.core import quoting
from botboard.core.clock import DAY, MINUTE, iso
from botboard.core.database.connection import Connection
from botboard.store.base.agents import Actor
from botboard.store.tasks import records
from botboard.store.views import usage
from botboard.store.views.attention import queue

# A longer gap between two looks is an absence.
VISIT_SECONDS = 30 * MINUTE
LISTED = 15
LINE_BYTES = 200


class Finished(TypedDict):
    id: str
    title: str
    owner: str | None
    result: str
    pr_url: str | None
    at: str


class Stuck(TypedDict):
    kind: str
    text: str
    href: str
    since: str


class Digest(TypedDict):
    since: str
    finished: list[Finished]
    finished_total: int
    cancelled_total: int
    # All that needs a person now, however long ago it began to.
    stuck: list[Stuck]
    stuck_total: int
    usage: usage.Totals


def away_since(db: Connection, person: Actor | None, now: float) -> float:
    """When their last visit ended. It stays the same throughout this one, and is a day ago for a first."""
    row = person and db.execute("SELECT away_since, looked_at FROM looks WHERE agent_id = ?", (person.id,)).fetchone()
    if not row:
        return now - DAY
    return float(row[1] if now - row[1] > VISIT_SECONDS else row[0])


def look(db: Connection, person: Actor, now: float, *, is_caught_up: bool = False) -> None:
    since = now if is_caught_up else away_since(db, person, now)
    db.execute("INSERT OR REPLACE INTO looks VALUES (?, ?, ?)", (person.id, since, now))


def get(db: Connection, since: float, now: float, unreadable_secrets: Sequence[str]) -> Digest:
    ended = "status IN ('done', 'cancelled') AND status = ? AND recency < ?"
    last_note = "SELECT coalesce(body, '') FROM task_events WHERE task_id = ? AND revision = ?"
    stuck = queue.listed(db, now, unreadable_secrets)
    return {
        "since": iso(int(since)),
        "finished": [
            {
                "id": task.id,
                "title": quoting.clipped(task.title, LINE_BYTES),
                "owner": task.assignee,
                "result": quoting.clipped(
                    (db.value(last_note, (task.id, task.revision)) or "").split("\n")[0], LINE_BYTES
                ),
                "pr_url": task.pr_url,
                "at": iso(int(task.updated_at)),
            }
            for task in records.select(db, f"{ended} ORDER BY recency LIMIT {LISTED}", ("done", -since))
        ],
        "finished_total": db.value(f"SELECT count(*) FROM tasks WHERE {ended}", ("done", -since)),
        "cancelled_total": db.value(f"SELECT count(*) FROM tasks WHERE {ended}", ("cancelled", -since)),
        "stuck": [
            {
                "kind": item["kind"],
                "text": quoting.clipped(item["text"], LINE_BYTES),
                "href": item["href"],
                "since": item["since"],
            }
            for item in stuck[:LISTED]
        ],
        "stuck_total": len(stuck),
        "usage": usage.totals(db, usage.Span(since, with_unfinished=True)),
    }
