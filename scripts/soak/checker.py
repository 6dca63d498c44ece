"""Holds what is stored against what the clients were told. It reads the file itself, with none of the board's code."""

import itertools
import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path

from scripts.soak.ledger import Ledger, TaskWrite

Check = Callable[[sqlite3.Connection, Ledger], Iterator[str]]

# The board's caches fill up to a bound, and Python keeps memory that it has had.
MEMORY_SLACK_MEGABYTES, MEMORY_SLACK_SHARE = 3, 0.15
DESCRIPTOR_SLACK = 6
ACTIVE = ("in_progress", "blocked", "review")
# An event's times are cut to milliseconds.
TIME_SLACK = 0.002


def lost(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    messages = set(db.execute("SELECT m.id, handle, body FROM messages m JOIN agents a ON a.id = author_id"))
    events = set(map(TaskWrite._make, db.execute("SELECT id, task_id, revision, actor FROM task_events")))
    yield from (f"not stored: {post}" for post in ledger.posts if post[:3] not in messages)
    yield from (f"not stored: {write}" for write in ledger.task_writes if write not in events)


def doubled(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    bodies = Counter(body for (body,) in db.execute("SELECT body FROM messages"))
    yield from (f"stored {bodies[post.body]} times: {post}" for post in ledger.posts if bodies[post.body] > 1)
    # A scripted agent is never killed and asks until it is answered, so it knows of all that it did.
    told = {write.event_id for write in ledger.task_writes}
    for event_id, kind, task, actor in db.execute("SELECT id, kind, task_id, actor FROM task_events"):
        if actor in ledger.received and event_id not in told:
            yield f"{actor} was never told of its {kind} of {task}"


def two_owners(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    rows = db.execute("SELECT task_id, kind, actor, data, created_at FROM task_events ORDER BY task_id, revision")
    for task, events in itertools.groupby(rows, lambda row: row[0]):
        state: dict[str, str | None] = {}
        for _, kind, actor, data, at in events:
            owner, status, until = state.get("assignee_id"), state.get("status"), state.get("claim_expires_at")
            is_held = status in ACTIVE and datetime.fromisoformat(until or "").timestamp() > at + TIME_SLACK
            state |= json.loads(data)["after"]
            if status == "done":
                yield f"{task} was done before {actor}'s {kind}"
            elif (is_held or status == "assigned") and actor != owner:
                yield f"{task} was {owner}'s at {actor}'s {kind}"
            elif state["status"] == "done" and actor != owner:
                yield f"{actor} finished {task}, which was {owner}'s"


def two_runs(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    """A suspended run that is killed has ended where it was suspended. One that goes on has held its work all along."""
    for thread, first, second in ledger.successions():
        if (overlap := first.ended - second.began) >= 0:
            yield f"turn {first.turn} was live on thread {thread} {overlap:.2f} s after turn {second.turn} began on it"


def undelivered(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    counts = {handle: Counter(ids) for handle, ids in ledger.received.items()}
    succeeded = {turn for (turn,) in db.execute("SELECT id FROM turns WHERE outcome = 'ok'")}
    for shown in ledger.shown:
        counts.setdefault(shown.bot, Counter())[shown.message] += shown.turn in succeeded
    for post in ledger.posts:
        if post.to and (count := counts.get(post.to, Counter())[post.id]) != 1:
            yield f"delivered {count} times: {post}"


def work_dropped(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    requests = db.execute(
        "SELECT m.id, status FROM messages m LEFT JOIN tasks t ON t.thread_id = m.id WHERE body LIKE 'somebody take %'"
    )
    yield from (f"the request {id} is {status or 'unclaimed'}" for id, status in requests if status != "done")
    jobs = db.execute(
        "SELECT id, j.watermark FROM routines LEFT JOIN routine_jobs j ON routine_id = id ORDER BY id, j.thread_id"
    )
    for routine, own in itertools.groupby(jobs, lambda row: row[0]):
        numbers = [watermark for _, watermark in own]
        if numbers != [str(number + 1) for number in range(len(numbers))]:
            yield f"the jobs of routine {routine} count {numbers}"


def left_running(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    yield from ledger.left_running


def leaks(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    for name, (before, after) in ledger.gauges.items():
        if after.megabytes > before.megabytes * (1 + MEMORY_SLACK_SHARE) + MEMORY_SLACK_MEGABYTES:
            yield f"{name} grew from {before.megabytes:.1f} to {after.megabytes:.1f} MB"
        if after.descriptors > before.descriptors + DESCRIPTOR_SLACK:
            yield f"{name} went from {before.descriptors} to {after.descriptors} descriptors"


def damage(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    yield from (line for (line,) in db.execute("PRAGMA integrity_check") if line != "ok")
    yield from (f"a row of {row[0]} points at nothing in {row[2]}" for row in db.execute("PRAGMA foreign_key_check"))


def surprises(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    yield from ledger.surprises


CHECKS: dict[Check, str] = {
    lost: "No acknowledged write is lost",
    doubled: "No write is doubled",
    two_owners: "No task had two owners",
    two_runs: "No two runs were live on one piece of work",
    undelivered: "Each addressed message was delivered, and once",
    work_dropped: "Each request was done, and no routine skipped or repeated a job",
    left_running: "No process is left",
    leaks: "Memory and descriptors are flat",
    damage: "The database passes integrity_check",
    surprises: "No client met an error, and nothing crashed",
}


def faults(check: Check, database: Path, ledger: Ledger) -> list[str]:
    try:
        with closing(sqlite3.connect(database)) as db:
            return list(check(db, ledger))
    except sqlite3.DatabaseError as error:
        return [f"the database cannot be read: {error}"]
