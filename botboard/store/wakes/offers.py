"""Work that nobody was named for: a new thread in a watched channel, or a ready task. It goes to one bot at a time."""

import json
from enum import Enum
from typing import Literal, NamedTuple, get_args

from botboard.core.clock import DAY
from botboard.store.base import HUMAN, Connection, publish
from botboard.store.base.redactions import REDACTED, Redacted
from botboard.store.tasks.model import ACTIVE, Task
from botboard.store.tasks.records import TaskChanged

MAX_MOVES = 3
# A thread is no longer offered after this long. A task is for as long as it is open.
STALE_SECONDS = 7 * DAY

# The first two are open. A person is shown `let_be` and `exhausted`, if the request was one that had to be met.
State = Literal[
    "waiting", "offered", "claimed", "answered", "addressed", "broadcast", "let_be", "exhausted", "stopped", "withdrawn"
]


UNTAKEN = ("waiting", "let_be", "exhausted", "stopped")
# A task that is released was claimed, or withdrawn when it was assigned.
_TAKEN = ("offered", "claimed", "withdrawn")


class Transition(Enum):
    """The states that it may start from, and the one that it leads to."""

    OFFER = ("waiting",), "offered"
    REQUEUE = _TAKEN, "waiting"
    EXHAUST = _TAKEN, "exhausted"
    STOP = ("offered",), "stopped"
    BROADCAST = ("waiting",), "broadcast"
    ADDRESS = UNTAKEN, "addressed"
    ANSWER = ("offered", *UNTAKEN), "answered"
    LET_BE = ("offered", "waiting", "exhausted"), "let_be"
    CLAIM = get_args(State), "claimed"
    WITHDRAW = get_args(State), "withdrawn"
    DISMISS = UNTAKEN, "withdrawn"


class OfferChanged(NamedTuple):
    thread_id: int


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
    publish(db, OfferChanged(thread_id))


def apply(db: Connection, thread_id: int, transition: Transition, **columns: object) -> None:
    """If the thread has an offer that allows it."""
    sources, target = transition.value
    allowed = "thread_id = ? AND state IN (SELECT value FROM json_each(?))"
    if db.update("offers", allowed, (thread_id, json.dumps(sources)), state=target, **columns):
        publish(db, OfferChanged(thread_id))


def move_on(db: Connection, offer: Offer, *, is_passed: bool = False, retry_at: float | None = None) -> None:
    """To the next bot. One that passed never gets it again, and one that failed only if no other is free."""
    passed_by = [*offer.passed_by, offer.offered_to] if is_passed else offer.passed_by
    transition = Transition.REQUEUE if offer.moves < MAX_MOVES else Transition.EXHAUST
    apply(db, offer.thread_id, transition, moves=offer.moves + 1, passed_by=json.dumps(passed_by), retry_at=retry_at)


def follow_task(db: Connection, event: TaskChanged) -> None:
    """Keep a task's offer in step with it. Only a task that was given a channel has one."""
    (_, actor, now), before, task, kind = event
    if before and before.thread_id and kind == "move":
        apply(db, before.thread_id, Transition.WITHDRAW)
        before = None
    if not task.channel or not task.thread_id or task.run_id or (before and is_for_offer(before) == is_for_offer(task)):
        return
    offer = find(db, task.thread_id)
    if not is_for_offer(task):
        db.execute("DELETE FROM reminders WHERE task_number = ?", (task.number,))
        apply(db, task.thread_id, Transition.CLAIM if task.status in ACTIVE else Transition.WITHDRAW)
    elif offer and before is None:
        db.execute("UPDATE offers SET is_task = 1 WHERE thread_id = ?", (task.thread_id,))
    elif offer and before and actor.kind != HUMAN and before.status in ACTIVE and _was_offered(db, offer, before):
        # One that was reminded to no avail has had its runs.
        sql = "SELECT 1 FROM reminders WHERE task_number = ? AND due_at IS NULL"
        move_on(db, offer, is_passed=actor.handle == before.assignee or bool(db.value(sql, (task.number,))))
    else:
        open_anew(db, task.thread_id, task.channel, now, is_task=True)


def is_for_offer(task: Task) -> bool:
    """One that was redacted says nothing to a bot until it has a new title."""
    return task.is_ready and task.title != REDACTED


def withdraw_redacted(db: Connection, event: Redacted) -> None:
    if event.kind == "message" and (offer := find(db, event.id)) and offer.state in ("offered", *UNTAKEN):
        apply(db, event.id, Transition.WITHDRAW)


def _was_offered(db: Connection, offer: Offer, task: Task) -> bool:
    return bool(db.value("SELECT 1 FROM agents WHERE id = ? AND handle = ?", (offer.offered_to, task.assignee)))


def bot_looking_at(db: Connection, thread_id: int) -> str | None:
    sql = "SELECT handle FROM offers JOIN agents ON id = offered_to WHERE thread_id = ? AND state = 'offered'"
    handle: str | None = db.value(sql, (thread_id,))
    return handle
