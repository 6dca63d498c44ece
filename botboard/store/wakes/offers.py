"""Work that nobody was named for: a new thread in a watched channel, or a ready task. It goes to one bot at a time."""

import json
from typing import TYPE_CHECKING, Literal, NamedTuple

from botboard.core.database.connection import Connection
from botboard.store.tasks.model import ACTIVE, Task

if TYPE_CHECKING:
    from botboard.store.base.agents import Actor

# Signalled when a bot may have something to wake for, or a deadline has moved.
CHANGED = "wakes"

MAX_MOVES = 3

# The first two are open. A person is shown `let_be` and `exhausted`, if the request was one that had to be met.
State = Literal[
    "waiting", "offered", "claimed", "answered", "addressed", "broadcast", "let_be", "exhausted", "withdrawn"
]


class Offer(NamedTuple):
    thread_id: int
    channel: str
    is_task: bool
    state: State
    offered_to: int | None
    moves: int
    passed_by: list[int]
    opened_at: float
    retry_at: float | None


def select(db: Connection, condition: str, *parameters: object) -> list[Offer]:
    with db.records(f"SELECT {', '.join(Offer._fields)} FROM offers WHERE {condition}", parameters) as rows:
        return [Offer(**row | {"passed_by": json.loads(row["passed_by"])}) for row in rows]


def with_authors(db: Connection, channels: list[str], now: float, stale_before: float) -> list[tuple[Offer, str]]:
    """Those that wait in these channels and are due, oldest first."""
    sql = f"""
        SELECT {", ".join(f"o.{name}" for name in Offer._fields)}, handle FROM offers AS o
        CROSS JOIN messages AS m ON m.id = o.thread_id CROSS JOIN agents ON agents.id = author_id
        WHERE state = 'waiting' AND channel IN (SELECT value FROM json_each(?)) AND coalesce(retry_at, 0) <= ?
          AND (is_task OR opened_at > ?) ORDER BY opened_at, o.thread_id"""
    rows = db.execute(sql, (json.dumps(channels), now, stale_before)).fetchall()
    return [(Offer(*row[:-1])._replace(passed_by=json.loads(row[6])), row[-1]) for row in rows]


def find(db: Connection, thread_id: int) -> Offer | None:
    return next(iter(select(db, "thread_id = ?", thread_id)), None)


def open_anew(db: Connection, thread_id: int, channel: str, now: float, *, is_task: bool = False) -> None:
    sql = "INSERT OR REPLACE INTO offers (thread_id, channel, is_task, state, opened_at) VALUES (?, ?, ?, 'waiting', ?)"
    db.execute(sql, (thread_id, channel, is_task, now))
    db.signal(CHANGED)


def set_state(db: Connection, thread_id: int, state: State) -> None:
    db.execute("UPDATE offers SET state = ? WHERE thread_id = ?", (state, thread_id))
    db.signal(CHANGED)


def move_on(db: Connection, offer: Offer, *, is_passed: bool = False, retry_at: float | None = None) -> None:
    """To the next bot. One that passed never gets it again, and one that failed only if no other is free."""
    passed_by = [*offer.passed_by, offer.offered_to] if is_passed else offer.passed_by
    db.execute(
        "UPDATE offers SET moves = moves + 1, passed_by = ?, retry_at = ? WHERE thread_id = ?",
        (json.dumps(passed_by), retry_at, offer.thread_id),
    )
    set_state(db, offer.thread_id, "waiting" if offer.moves < MAX_MOVES else "exhausted")


def follow_task(db: Connection, before: Task | None, task: Task, actor: "Actor", now: float) -> None:
    """Keep a task's offer in step with it. Only a task that was given a channel has one."""
    if not task.channel or not task.thread_id or task.run_id or (before and before.is_ready == task.is_ready):
        return
    offer = find(db, task.thread_id)
    if not task.is_ready:
        db.execute("DELETE FROM reminders WHERE task_number = ?", (task.number,))
        if offer:
            set_state(db, task.thread_id, "claimed" if task.status in ACTIVE else "withdrawn")
    elif offer and before is None:
        db.execute("UPDATE offers SET is_task = 1 WHERE thread_id = ?", (task.thread_id,))
    elif offer and before and actor.kind != "human" and before.status in ACTIVE and _was_offered(db, offer, before):
        # One that was reminded to no avail has had its runs.
        sql = "SELECT 1 FROM reminders WHERE task_number = ? AND due_at IS NULL"
        move_on(db, offer, is_passed=actor.handle == before.assignee or bool(db.value(sql, (task.number,))))
    else:
        open_anew(db, task.thread_id, task.channel, now, is_task=True)


def _was_offered(db: Connection, offer: Offer, task: Task) -> bool:
    return bool(db.value("SELECT 1 FROM agents WHERE id = ? AND handle = ?", (offer.offered_to, task.assignee)))
