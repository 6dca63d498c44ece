"""All that is known of a task's change: where it stands, its checks, its reviews and its diff."""

import json
from typing import Any, Literal, TypedDict

from botboard.core import delivery, quoting
from botboard.core.clock import iso
from botboard.core.errors import NotFound
from botboard.core.paging import Listed
from botboard.store.base import Connection
from botboard.store.delivery import changes
from botboard.store.tasks import records
from botboard.store.tasks.model import ChangeJson

SHOWN = 10


class CheckResult(TypedDict):
    turn: int
    step: str
    head: str
    result: str
    is_flaky: bool
    log: str
    at: str


class Review(TypedDict):
    message_id: int
    head: str
    reviewer: str
    is_human: bool
    # The project had no other bot, so a fresh session of an author's reviewed it.
    is_author: bool
    verdict: Literal["approve", "return"]
    body: str
    at: str


class FullChange(ChangeJson):
    awaits: Literal["bot", "human"] | None
    rounds: int
    problem: str | None
    # Newest first.
    checks: list[CheckResult]
    reviews: list[Review]


class File(TypedDict):
    path: str
    added: int
    removed: int
    # Null if it is binary or too large, as `summary` then says.
    patch: str | None
    summary: str


def get(db: Connection, task_id: str, text_bytes: int) -> FullChange:
    """Each log and review is cut to `text_bytes`."""
    task, change = records.get(db, task_id), changes.find(db, task_id)
    if change is None:
        raise NotFound(f"The task {task.id} has no change.")
    project = changes.delivering_project(db, task)
    checks = f"""SELECT turn_id AS turn, cause AS step, head, result, is_flaky, log, started_at AS at
                 FROM checks JOIN turns ON id = turn_id WHERE task_id = ? ORDER BY turn_id DESC LIMIT {SHOWN}"""
    reviews = f"""SELECT message_id, head, reviewer, is_human, is_author, verdict, body, created_at AS at
                  FROM reviews AS r JOIN messages ON id = message_id
                  WHERE r.task_id = ? ORDER BY 1 DESC LIMIT {SHOWN}"""
    return {
        "branch": changes.branch_of(task.id),
        "head": change.head,
        "stage": change.stage,
        "merged_commit": change.merged_commit,
        "awaits": changes.awaited(db, change, project) if project and change.stage == "reviewing" else None,
        "rounds": change.rounds,
        "problem": change.problem,
        "checks": [own | {"log": delivery.end_of(own["log"], text_bytes)} for own in _rows(db, checks, task.id)],
        "reviews": [
            own | {"body": quoting.clipped(own["body"].partition("\n\n")[2], text_bytes)}
            for own in _rows(db, reviews, task.id)
        ],
    }


def diff(db: Connection, task_id: str) -> tuple[str, list[File]]:
    """The head that it is of, and its files."""
    row = db.execute("SELECT head, files FROM diffs WHERE task_id = ?", (records.get(db, task_id).id,)).fetchone()
    return (row[0], json.loads(row[1])) if row else ("", [])


def files(db: Connection, after: tuple[Any, ...], task_id: str, patch_bytes: int) -> Listed:
    for number, file in enumerate(diff(db, task_id)[1], start=1):
        is_too_large = len((file["patch"] or "").encode()) > patch_bytes
        if number > after[0]:
            yield file | ({"patch": None, "summary": "Too large for one answer."} if is_too_large else {}), (number,)


def line_comments(db: Connection, task_id: str, head: str, viewer: str) -> list[dict[str, Any]]:
    """Those that were sent, and the viewer's own that were not."""
    sql = """SELECT id, author, path, line, body, message_id FROM line_comments
             WHERE task_id = ? AND (head = ? AND message_id IS NOT NULL OR author = ? AND message_id IS NULL)
             ORDER BY id"""
    with db.records(sql, (task_id, head, viewer)) as rows:
        return list(rows)


def _rows(db: Connection, sql: str, task_id: str) -> list[Any]:
    with db.records(sql, (task_id,)) as rows:
        return [
            row | {"at": iso(int(row["at"]))} | {name: bool(row[name]) for name in row if name.startswith("is_")}
            for row in rows
        ]
