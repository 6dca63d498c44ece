"""Work that nobody was named for: a new thread in a watched channel, or a ready task. It goes to one bot at a time."""

import json
from collections.abc import Callable
from enum import Enum
from typing import Literal, NamedTuple, get_args

from botboard.core.clock import DAY
from botboard.store.base import HUMAN, Connection, publish
from botboard.store.base.redactions import REDACTED, Redacted
from botboard.store.messages.channels import ChannelArchived, ChannelUnarchived
from botboard.store.tasks.model import ACTIVE, Task
from botboard.store.tasks.records import TaskChanged

MAX_MOVES = 3
# A thread is no longer offered after this long. A task is for as long as it is open.
STALE_SECONDS = 7 * DAY
# Offers that one write looks at, where all of a board's may be concerned.
PIECE = 500

# The first two are open. A person is shown `let_be`, `exhausted` and `expired`, if the request had to be met.
State = Literal[
    "waiting",
    "offered",
    "claimed",
    "answered",
    "addressed",
    "broadcast",
    "let_be",
    "exhausted",
    "stopped",
    "withdrawn",
    "expired",
    "archived",
]


UNTAKEN = ("waiting", "let_be", "exhausted", "stopped", "expired", "archived")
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
    EXPIRE = ("waiting",), "expired"
    REVIVE = ("waiting", "expired"), "waiting"
    ARCHIVE = ("waiting",), "archived"
    UNARCHIVE = ("archived",), "waiting"


_ITS_TASK = "SELECT 1 FROM tasks AS t WHERE t.thread_id = offers.thread_id"
_IS_ARCHIVED = "EXISTS (SELECT 1 FROM channels WHERE slug = offers.channel AND archived)"
_IS_UNWANTED = f"""CASE WHEN is_task OR EXISTS ({_ITS_TASK})
    THEN NOT EXISTS ({_ITS_TASK} AND status = 'open' AND NOT (unmet OR is_waiting) AND run_id IS NULL
                     AND t.channel = offers.channel AND title != '{REDACTED}')
    ELSE EXISTS (SELECT 1 FROM redactions WHERE message_id = offers.thread_id) END"""
# Why no bot could ever be given one that waits. The first that applies ends it.
_ENDINGS = (
    (Transition.CLAIM, f"EXISTS ({_ITS_TASK} AND status IN {ACTIVE})"),
    (Transition.WITHDRAW, _IS_UNWANTED),
    (Transition.ARCHIVE, _IS_ARCHIVED),
)
_ENDING = f"CASE {' '.join(f'WHEN {why} THEN {number}' for number, (_, why) in enumerate(_ENDINGS))} END"
_WAITING_THREADS = "offers INDEXED BY waiting_threads WHERE state = 'waiting' AND NOT is_task"
_AMONG = "thread_id IN (SELECT value FROM json_each(?))"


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


def find(db: Connection, thread_id: int) -> Offer | None:
    return next(iter(select(db, "thread_id = ?", thread_id)), None)


def open_anew(db: Connection, thread_id: int, channel: str, now: float, *, is_task: bool = False) -> None:
    sql = "INSERT OR REPLACE INTO offers (thread_id, channel, is_task, state, opened_at) VALUES (?, ?, ?, 'waiting', ?)"
    db.execute(sql, (thread_id, channel, is_task, now))
    publish(db, OfferChanged(thread_id))
    _end_untakeable(db, [thread_id])


def apply(db: Connection, thread_id: int, transition: Transition, **columns: object) -> None:
    """If the thread has an offer that allows it."""
    _apply_to_all(db, [thread_id], transition, **columns)


def _apply_to_all(db: Connection, thread_ids: list[int], transition: Transition, **columns: object) -> None:
    sources, target = transition.value
    sql = f"SELECT thread_id FROM offers WHERE {_AMONG} AND +state IN (SELECT value FROM json_each(?))"
    if allowed := thread_ids and db.column(sql, (str(thread_ids), json.dumps(sources))):
        db.update("offers", _AMONG, (str(allowed),), state=target, **columns)
        for thread_id in allowed:
            publish(db, OfferChanged(thread_id))
        if target == "waiting":
            _end_untakeable(db, allowed)


def _end_untakeable(db: Connection, thread_ids: list[int]) -> None:
    sql = f"SELECT thread_id, {_ENDING} FROM offers WHERE {_AMONG} AND +state = 'waiting'"
    found = db.execute(sql, (str(thread_ids),)).fetchall()
    for number, (transition, _) in enumerate(_ENDINGS):
        _apply_to_all(db, [thread_id for thread_id, ending in found if ending == number], transition)


def check_piece(db: Connection, after: tuple[float, int]) -> tuple[float, int] | None:
    """For what an older release left in the file. Returns where to go on, if there may be more."""
    if not any(after):
        unarchived = f"SELECT thread_id FROM offers WHERE state = 'archived' AND NOT {_IS_ARCHIVED}"
        _apply_to_all(db, db.column(unarchived), Transition.UNARCHIVE)
    sql = f"""SELECT opened_at, thread_id FROM offers INDEXED BY offers_by_state
              WHERE state = 'waiting' AND (opened_at, thread_id) > (?, ?) ORDER BY 1, 2 LIMIT {PIECE}"""
    piece: list[tuple[float, int]] = db.execute(sql, after).fetchall()
    _end_untakeable(db, [thread_id for _, thread_id in piece])
    return piece[-1] if len(piece) == PIECE else None


def expire(db: Connection, now: float) -> float | None:
    """Returns when the next is due, which is past if there were more than a piece."""
    too_old = f"SELECT thread_id FROM {_WAITING_THREADS} AND opened_at <= ? ORDER BY opened_at LIMIT {PIECE}"
    _apply_to_all(db, db.column(too_old, (now - STALE_SECONDS,)), Transition.EXPIRE)
    due_at: float | None = db.value(
        f"SELECT opened_at + ? FROM {_WAITING_THREADS} ORDER BY opened_at", (STALE_SECONDS,)
    )
    return due_at


def give_another_day(db: Connection, is_concerned: Callable[[str, str | None], bool], since: float, now: float) -> None:
    """To the threads that have grown too old since then, or soon will, in the channels that `is_concerned` picks."""
    opened_at = now - STALE_SECONDS + DAY
    rows = db.execute(
        """SELECT thread_id, slug, project FROM offers INDEXED BY offers_by_state CROSS JOIN channels ON slug = channel
           WHERE state IN ('waiting', 'expired') AND opened_at > ? AND opened_at < ? AND NOT is_task""",
        (since - STALE_SECONDS, opened_at),
    )
    concerned = [thread_id for thread_id, slug, project in rows.fetchall() if is_concerned(slug, project)]
    _apply_to_all(db, concerned, Transition.REVIVE, opened_at=opened_at)


def end_archived(db: Connection, event: ChannelArchived) -> None:
    sql = "SELECT thread_id FROM offers INDEXED BY waiting_offers WHERE state = 'waiting' AND channel = ?"
    _apply_to_all(db, db.column(sql, (event.slug,)), Transition.ARCHIVE)


def restore_unarchived(db: Connection, event: ChannelUnarchived) -> None:
    sql = "SELECT thread_id FROM offers WHERE state = 'archived' AND channel = ?"
    _apply_to_all(db, db.column(sql, (event.slug,)), Transition.UNARCHIVE)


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
    if not task.thread_id:
        return
    if not task.channel or task.run_id or (before and is_for_offer(before) == is_for_offer(task)):
        _end_untakeable(db, [task.thread_id])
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
