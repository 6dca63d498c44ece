"""Giving checks to the one runner, and taking in what they found. All of a runner's state is here."""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple, TypedDict

from botboard.core.clock import MINUTE, iso
from botboard.core.errors import Conflict, Forbidden, Invalid, NotFound, Refusal
from botboard.store.base import Act, Actor, Connection, admins, agents, publish
from botboard.store.routines import issues, jobs, posts, records, schedule
from botboard.store.routines.records import Routine
from botboard.store.wakes.gaps import ClockChecked

# A runner that has not asked for this long is taken for gone, and another may take over.
GONE_SECONDS = 3 * MINUTE
RETRY_SECONDS = 5 * MINUTE
MAX_RUNNERS = 20
FOUND_KEPT = 4000


class RunnersChanged(NamedTuple):
    """One has applied, or was approved or removed."""


class Check(TypedDict):
    routine: int
    run: str
    definition: dict[str, Any]
    # JSON text, or empty.
    watermark: str


class Result(NamedTuple):
    work: bool = False
    found: str = ""
    watermark: str | None = None
    items: list[dict[str, Any]] = []
    failed: str = ""
    retry: str = ""


class Runner(TypedDict):
    handle: str
    host: str
    approved: bool
    is_active: bool
    seen_at: str


def listed(db: Connection, now: float) -> list[Runner]:
    sql = """SELECT handle, r.host, approved_by, instance, seen_at
             FROM routine_runners AS r JOIN agents ON id = agent_id
             WHERE seen_at > ? OR (approved_by IS NOT NULL AND handle != 'routines') ORDER BY handle"""
    return [
        {
            "handle": handle,
            "host": host,
            "approved": approved_by is not None,
            "is_active": instance is not None and seen_at > now - GONE_SECONDS,
            "seen_at": iso(int(seen_at)),
        }
        for handle, host, approved_by, instance, seen_at in db.execute(sql, (now - GONE_SECONDS,)).fetchall()
    ]


def apply(act: Act, host: str) -> bool:
    """Whether an admin has approved this runner."""
    db = act.db
    db.execute("DELETE FROM routine_runners WHERE approved_by IS NULL AND seen_at <= ?", (act.now - GONE_SECONDS,))
    if db.value("SELECT count(*) FROM routine_runners WHERE agent_id != ?", (act.actor.id,)) >= MAX_RUNNERS:
        raise Conflict(f"A board knows at most {MAX_RUNNERS} runners; remove some on /routines.")
    if db.execute(
        "INSERT OR IGNORE INTO routine_runners (agent_id, host, seen_at) VALUES (?, ?, ?)",
        (act.actor.id, host, act.now),
    ).rowcount:
        publish(db, RunnersChanged())
    db.execute(
        "UPDATE routine_runners SET seen_at = ? WHERE agent_id = ? AND instance IS NULL", (act.now, act.actor.id)
    )
    return is_approved(db, act.actor)


def is_approved(db: Connection, runner: Actor) -> bool:
    return bool(db.value("SELECT 1 FROM routine_runners WHERE agent_id = ? AND approved_by IS NOT NULL", (runner.id,)))


def judge(act: Act, handle: str, is_welcome: bool) -> None:
    admins.require(act.actor)
    runner = agents.actor_named(act.db, handle)
    sql = "UPDATE routine_runners SET approved_by = ?2" if is_welcome else "DELETE FROM routine_runners"
    parameters = (runner.id, act.actor.handle) if is_welcome else (runner.id,)
    if not act.db.execute(f"{sql} WHERE agent_id = ?1", parameters).rowcount:
        raise NotFound(f"{runner.handle} has not asked to run routines.")
    publish(act.db, RunnersChanged())


def seat_the_boards_own(db: Connection, is_on: bool, now: float) -> Actor | None:
    """At the start. The board's own runner, if it has one, comes before any other."""
    db.execute("DELETE FROM routine_runners WHERE agent_id = (SELECT id FROM agents WHERE handle = 'routines')")
    if not is_on:
        return None
    runner = records.as_routines(db, now).actor
    db.execute("UPDATE routine_runners SET instance = NULL")
    db.insert("routine_runners", agent_id=runner.id, host="the board", approved_by="board", instance="", seen_at=now)
    return runner


def take_due(act: Act, instance: str, running: Collection[str], room: int) -> tuple[list[Check], float | None]:
    """Checks to run now, and when the next is due. One that the runner was given and does not have is given again."""
    db = act.db
    _hold_the_seat(act, instance)
    jobs.follow(db, act.now)
    db.execute(
        "UPDATE routines SET run = NULL WHERE run IS NOT NULL AND run NOT IN (SELECT value FROM json_each(?))",
        (json.dumps(list(running)),),
    )
    is_free = "NOT EXISTS (SELECT 1 FROM routine_jobs WHERE routine_id = id AND ended_at IS NULL)"
    is_scheduled = f"state = 'enabled' AND run IS NULL AND {is_free}"
    due = records.select(
        db,
        f"""approver IS NOT NULL AND ((test_asked > test_done AND run IS NULL) OR ({is_scheduled} AND next_at <= ?))
            ORDER BY test_asked > test_done DESC, next_at LIMIT ?""",
        act.now,
        room,
    )
    checks: list[Check] = []
    for routine in due:
        run, test = os.urandom(8).hex(), routine.test_asked if routine.test_asked > routine.test_done else None
        db.execute("UPDATE routines SET run = ?, run_test = ? WHERE id = ?", (run, test, routine.id))
        checks.append(
            {"routine": routine.id, "run": run, "definition": routine.definition, "watermark": routine.watermark}
        )
    return checks, db.value(f"SELECT min(next_at) FROM routines WHERE {is_scheduled} AND next_at > ?", (act.now,))


def take_in(act: Act, routine_id: int, run: str, result: Result) -> None:
    """A report counts once, and only for the run that is out: not after a pause, a new version or another runner."""
    db, routine = act.db, records.get(act.db, routine_id)
    if routine.run != run:
        return
    db.execute("UPDATE routines SET run = NULL WHERE id = ?", (routine.id,))
    if routine.run_test is not None:
        records.change(db, routine, test_done=routine.run_test, last_test=json.dumps(_test(routine, result, act.now)))
        return
    due = schedule.after(routine.definition, act.now)
    if result.retry:
        # A weekly check does not wait a week, and one that runs every minute does not press on a rate limit.
        records.change(db, routine, problem=result.retry, next_at=act.now + RETRY_SECONDS)
        return
    records.change(db, routine, problem=None, checked_at=act.now, next_at=due)
    if result.failed:
        posts.stop(db, routine, f"Its check failed: {result.failed}", act.now)
        return
    try:
        _fire(db, routine, result, act.now)
    except Refusal as refusal:
        posts.stop(db, routine, f"Its job cannot be posted: {refusal}", act.now)


def _fire(db: Connection, routine: Routine, result: Result, now: float) -> None:
    if not routine.definition["recipe"]:
        if result.work:
            jobs.fire(db, routine, result.found, result.watermark, [], now)
    elif batch := issues.take_in(db, routine, list(result.items), now):
        jobs.fire(db, routine, issues.described(db, routine, batch), None, batch, now)


def _test(routine: Routine, result: Result, now: float) -> dict[str, Any]:
    error = result.failed or result.retry or None
    figures = {"work": result.work, "found": result.found[:FOUND_KEPT], "watermark": result.watermark}
    return {
        "for": routine.run_test,
        "version": routine.version,
        "ok": not error,
        "error": error,
        "at": iso(int(now)),
    } | figures


def _hold_the_seat(act: Act, instance: str) -> None:
    """A runner's own restart takes over at once: the earlier instance is then refused, should it still live."""
    db = act.db
    if not is_approved(db, act.actor):
        raise Forbidden(f"An admin has to approve the runner {act.actor.handle} on /routines.")
    other = db.value(
        """SELECT handle FROM routine_runners JOIN agents ON id = agent_id
           WHERE instance IS NOT NULL AND agent_id != ? AND (seen_at > ? OR handle = 'routines')""",
        (act.actor.id, act.now - GONE_SECONDS),
    )
    if other:
        raise Conflict(
            f"{'The board itself' if other == 'routines' else other} runs the routines, and there is only one runner."
        )
    db.execute(
        "UPDATE routine_runners SET instance = NULL WHERE agent_id != ? AND instance IS NOT NULL", (act.actor.id,)
    )
    seat = db.record("SELECT instance, displaced, seen_at FROM routine_runners WHERE agent_id = ?", (act.actor.id,))
    if seat["instance"] not in (None, instance):
        displaced = json.loads(seat["displaced"])
        if instance in displaced and seat["seen_at"] > act.now - GONE_SECONDS:
            raise Conflict("A runner that started later has this token, and there is only one runner.")
        kept = json.dumps([*displaced, seat["instance"]][-MAX_RUNNERS:])
        db.execute("UPDATE routine_runners SET displaced = ? WHERE agent_id = ?", (kept, act.actor.id))
    # Not on every call, so that a call which finds nothing due writes nothing.
    db.execute(
        """UPDATE routine_runners SET instance = ?1, seen_at = ?2
           WHERE agent_id = ?3 AND (instance IS NOT ?1 OR seen_at < ?2 - 20)""",
        (instance, act.now, act.actor.id),
    )


def pull_in_schedules(db: Connection, event: ClockChecked) -> None:
    for routine in records.select(db, "state = 'enabled' AND next_at > ?", event.now + RETRY_SECONDS):
        with suppress(Invalid):
            if (due := schedule.after(routine.definition, event.now)) < (routine.next_at or 0):
                records.change(db, routine, next_at=due)
