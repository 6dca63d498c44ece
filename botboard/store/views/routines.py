"""Routines as JSON."""

from typing import Any, TypedDict

import orjson

from botboard.core.clock import iso, iso_or_none
from botboard.store.base import Connection
from botboard.store.routines import jobs
from botboard.store.routines.records import Routine, State

JOBS_SHOWN = 5
ITEMS_SHOWN = 30


class Job(TypedDict):
    id: int
    channel: str
    created_at: str
    sends: int
    done_by: str | None
    done_at: str | None
    task: str
    status: str


class JobItem(TypedDict):
    id: int
    channel: str
    created_at: str
    number: int
    replies: int
    status: str


class _Sometimes(TypedDict, total=False):
    recipe_version: int
    webhook_secret: str
    jobs: list[Job]
    items: list[JobItem]


class RoutineJson(_Sometimes):
    id: int
    name: str
    about: str
    channel: str
    check: str
    prompt: str
    every: int
    cron: str
    timezone: str
    claim_timeout: int
    done_timeout: int
    resends: int
    skill: str
    recipe: dict[str, Any] | None
    state: State
    version: int
    author: str
    thread: int
    # The message that approved this version, if it was one; and who did.
    approved_by: int | None
    approver: str | None
    failure: str | None
    problem: str | None
    test_pending: bool
    test_asked: int
    last_test: dict[str, Any] | None
    watermark: Any
    open_job: int | None
    checked_at: str | None
    next_run: str | None
    created_at: str
    updated_at: str


_OF_A_THREAD = """
    m.id, c.slug AS channel, m.created_at, t.status FROM {table} AS own CROSS JOIN messages AS m ON m.id = own.thread_id
    CROSS JOIN channels AS c ON c.id = m.channel_id CROSS JOIN tasks AS t ON t.thread_id = m.id
    LEFT JOIN threads ON threads.id = m.id WHERE routine_id = ? ORDER BY own.thread_id DESC LIMIT ?"""


def of(db: Connection, routine: Routine, *, is_full: bool = True) -> dict[str, Any]:
    job, test = jobs.open_job(db, routine), routine.last_test and orjson.loads(routine.last_test)
    view = routine.definition | {
        "id": routine.id,
        "state": routine.state,
        "version": routine.version,
        "author": routine.author,
        "thread": routine.thread_id,
        "approved_by": routine.approval_id,
        "approver": routine.approver,
        "failure": routine.failure,
        "problem": routine.problem,
        "test_pending": routine.test_asked > routine.test_done,
        "test_asked": routine.test_asked,
        "last_test": test | {"watermark": _shown(test["watermark"])} if test else None,
        "watermark": _shown(routine.watermark),
        "open_job": job and job.thread_id,
        "checked_at": _time(routine.checked_at),
        "next_run": None if job else _time(routine.next_at),
        "created_at": iso(routine.created_at),
        "updated_at": iso(routine.updated_at),
    }
    if is_full:
        columns = "sends, done_by, CASE WHEN done_by IS NOT NULL THEN ended_at END AS done_at, t.id AS task"
        listed = _rows(db, columns, "routine_jobs", routine, JOBS_SHOWN)
        view["jobs"] = [row | {"done_at": _time(row["done_at"])} for row in listed]
        view["items"] = _rows(
            db, "own.number, coalesce(reply_count, 0) AS replies", "routine_items", routine, ITEMS_SHOWN
        )
    return view


def _rows(db: Connection, columns: str, table: str, routine: Routine, limit: int) -> list[dict[str, Any]]:
    with db.records(f"SELECT {columns}, {_OF_A_THREAD.format(table=table)}", (routine.id, limit)) as rows:
        return [row | {"created_at": iso(row["created_at"])} for row in rows]


def _time(seconds: float | None) -> str | None:
    return iso_or_none(None if seconds is None else int(seconds))


def _shown(watermark: str | None) -> Any:
    """The check gets the stored text, which may hold more than can be encoded again."""
    try:
        return orjson.loads(orjson.dumps([[[[orjson.loads(watermark or "null")]]]]))[0][0][0][0]
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return watermark
