"""Waiting for paths that another agent has reserved. They are reserved for the waiter, oldest first, once free."""

import json
from collections.abc import Iterable
from contextlib import suppress

from botboard.core.clock import DAY
from botboard.core.errors import Conflict, Refusal
from botboard.store.base import Act, Connection, agents, links, publish, texts
from botboard.store.messages import posting
from botboard.store.tasks import globs, guards, records, reservations, subtasks, waiting
from botboard.store.tasks.glob_matching import Budget
from botboard.store.tasks.records import TaskChanged
from botboard.store.tasks.reservations import ReservationsChanged

MAX_FOR_AN_AGENT = 20
LONGEST_SECONDS = DAY
# One write tries so many, or fewer once they have taken so many steps. The next write goes on.
TRIED_AT_ONCE = 10
STEPS_AT_ONCE = 5000


def join(act: Act, repo: str, paths: Iterable[str], task_id: str, ttl: float, note: str) -> None:
    """Its task waits meanwhile."""
    note = texts.line(note, "note", reservations.MAX_NOTE)
    if task_id:
        guards.require_live_owner(act, records.get(act.db, task_id))
    db, key = act.db, {"repo": links.repository_key(repo), "holder": act.actor.handle}
    key["paths"] = json.dumps(globs.tidy(paths))
    db.execute("DELETE FROM reservation_waits WHERE repo = :repo AND holder = :holder AND paths = :paths", key)
    if db.value("SELECT count(*) FROM reservation_waits WHERE holder = ?", (act.actor.handle,)) >= MAX_FOR_AN_AGENT:
        raise Conflict(f"You wait for {MAX_FOR_AN_AGENT} reservations already, which is the most.")
    thread_id = records.get(db, task_id).thread_id if task_id else subtasks.THREAD_OF_TURN(db, act.actor)
    db.insert(
        "reservation_waits", **key, task_id=task_id or None, thread_id=thread_id, note=note, ttl=ttl, created_at=act.now
    )
    publish(db, ReservationsChanged())
    if task_id:
        waiting.settle(act, task_id, None)


def leave_all(act: Act) -> None:
    sql, me = "FROM reservation_waits WHERE holder = ?", (act.actor.handle,)
    task_ids = act.db.column(f"SELECT DISTINCT task_id {sql} AND task_id IS NOT NULL", me)
    act.db.execute(f"DELETE {sql}", me)
    for task_id in task_ids:
        waiting.settle(act, task_id, None)


def grant(db: Connection, now: float) -> float | None:
    """Tries those that may be free by now, and returns when the next may be."""
    sql = """SELECT id, repo, holder, task_id, thread_id, paths, note, ttl, created_at FROM reservation_waits
             INDEXED BY reservation_waits_due WHERE retry_at <= ? ORDER BY id LIMIT ?"""
    due, steps = db.execute(sql, (now, TRIED_AT_ONCE)).fetchall(), 0
    for number, repo, holder, task_id, thread_id, paths, note, ttl, since in due:
        if steps > STEPS_AT_ONCE:
            break
        budget = Budget(reservations.MAX_STEPS)
        waiter, patterns = Act(db, agents.actor_named(db, holder), now), json.loads(paths)
        text = f"you now hold the paths that you waited for: {', '.join(patterns)[:1000]}"
        try:
            reservations.reserve(waiter, repo, patterns, task_id or "", ttl, note, budget)
        except Conflict:
            if now < since + LONGEST_SECONDS:
                _put_off(db, number, repo, since + LONGEST_SECONDS, now)
                continue
            text = f"after a day these paths are still not free, and you wait no longer: {', '.join(patterns)[:1000]}"
        finally:
            steps += budget.spent
        db.execute("DELETE FROM reservation_waits WHERE id = ?", (number,))
        board = Act(db, agents.the_board(db, now), now)
        if task_id:
            waiting.settle(board, task_id, None)
        with suppress(Refusal):
            posting.tell(board, waiter.actor, thread_id, f"@{holder} {text}", {})
    deadline: float | None = db.value("SELECT max(min(retry_at), ?) FROM reservation_waits", (now,))
    return deadline


def _put_off(db: Connection, number: int, repo: str, latest: float, now: float) -> None:
    """Until a reservation there expires. Whatever ends one sooner brings this forward."""
    expiry = db.value("SELECT min(expires_at) FROM reservations WHERE repo = ? AND expires_at > ?", (repo, now))
    db.update("reservation_waits", "id = ?", (number,), retry_at=min(expiry or latest, latest))


def end_with_task(db: Connection, event: TaskChanged) -> None:
    if event.before and (
        event.task.assignee != event.before.assignee or event.task.status not in ("in_progress", "blocked")
    ):
        db.execute("DELETE FROM reservation_waits WHERE task_id = ?", (event.task.id,))
