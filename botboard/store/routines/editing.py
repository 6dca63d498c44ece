"""Storing, testing, enabling, pausing and deleting routines. The caller has checked that the actor is an editor."""

import json
from collections.abc import Mapping
from typing import Any

from botboard.core import addresses
from botboard.core.errors import Conflict, Forbidden, Invalid
from botboard.store.base import HUMAN, Act, Connection, publish
from botboard.store.messages import posting, threads
from botboard.store.routines import definitions, jobs, records, schedule
from botboard.store.routines.records import Routine

MAX_ROUTINES = 500

# A check that is under way no longer counts, and a test that was asked for is off.
_AT_REST: dict[str, Any] = {"next_at": None, "run": None, "failure": None, "problem": None}


def create(act: Act, given: Mapping[str, Any], asked_in: int | None, admin_project: str) -> int:
    db, definition = act.db, definitions.tidy(act.db, definitions.DEFAULTS, given, act.now)
    if db.value("SELECT count(*) FROM routines WHERE state != 'deleted'") >= MAX_ROUTINES:
        raise Conflict(f"A board has at most {MAX_ROUTINES} routines; delete one first.")
    thread = None if asked_in is None else threads.containing(db, asked_in)
    if asked_in is not None and thread is None:
        raise Invalid(f"`thread` is message {asked_in}, which does not exist.")
    routine_id = db.insert("routines", state="paused", version=1, created_at=int(act.now), updated_at=int(act.now))
    thread_id = add_version(act, routine_id, 1, definition, thread.id if thread else None, admin_project)
    db.execute("UPDATE routines SET thread_id = ? WHERE id = ?", (thread_id, routine_id))
    return routine_id


def revise(act: Act, routine: Routine, given: Mapping[str, Any], admin_project: str) -> None:
    """The same definition again is no new version, so that a retry does not void an approval."""
    definition = definitions.tidy(act.db, routine.definition, given, act.now)
    if definition != routine.definition:
        try:
            thread_id = add_version(act, routine.id, routine.version + 1, definition, routine.thread_id, None)
        except Forbidden:
            # Its thread was archived, or is a conversation of others.
            thread_id = add_version(act, routine.id, routine.version + 1, definition, None, admin_project)
        pause(act, routine)
        records.change(act.db, routine, version=routine.version + 1, thread_id=thread_id)


def ask_for_test(act: Act, routine: Routine) -> None:
    records.change(act.db, routine, test_asked=routine.test_asked + 1)


def enable(act: Act, routine: Routine) -> None:
    if routine.state != "enabled":
        due = schedule.first(routine.definition, act.now)
        records.change(act.db, routine, state="enabled", failure=None, next_at=due, updated_at=int(act.now))
        jobs.restart_timer(act.db, routine, act.now)


def run_now(act: Act, routine: Routine) -> None:
    if routine.state != "enabled":
        raise Conflict(f"The routine is {routine.state}; enable it first, or test it.")
    if job := jobs.open_job(act.db, routine):
        raise Conflict(f"Its job in thread {job.thread_id} is still open, and a routine has one at a time.")
    records.change(act.db, routine, next_at=act.now)


def hurry(db: Connection, routine_id: int, now: float) -> None:
    """With a job open, its check runs when that has ended. One that waits out a rate limit goes on waiting."""
    routine = records.get(db, routine_id)
    if routine.state == "enabled" and not routine.problem and (routine.next_at or 0) > now:
        records.change(db, routine, next_at=now)


def pause(act: Act, routine: Routine, state: records.State = "paused") -> None:
    """A pause leaves a job that a bot has to it. Any other is called off."""
    records.change(act.db, routine, **_AT_REST, state=state, test_done=routine.test_asked, updated_at=int(act.now))
    jobs.withdraw(act.db, routine, f"{act.actor.handle} {state} the routine.", act.now, even_if_held=state == "deleted")


def add_version(
    act: Act, routine_id: int, version: int, definition: dict[str, Any], thread_id: int | None, channel: str | None
) -> int:
    """Returns the thread that it was announced in."""
    link = f"[{definition['name']}]({addresses.routine(routine_id)})"
    body = (
        f"{act.actor.handle} stored version {version} of the routine {link}."
        " It is paused. Read its script and prompt there; then approve it with the button, or with a plain yes here."
    )
    # In a bot's own name, so that the answer wakes it.
    author = records.as_routines(act.db, act.now) if act.actor.kind == HUMAN else act
    announcement = posting.record(author, thread_id or channel, body, {"routine": routine_id, "version": version})
    stamp = {"author": act.actor.handle, "announcement_id": announcement.id}
    act.db.insert(
        "routine_versions", routine_id=routine_id, version=version, definition=json.dumps(definition), **stamp
    )
    publish(act.db, records.RoutineChanged(routine_id))
    return announcement.thread_id
