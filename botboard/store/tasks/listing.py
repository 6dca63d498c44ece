"""Lists of tasks, and of a task's events."""

import json
from collections.abc import Generator
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple, TypedDict

from botboard.core.clock import with_times
from botboard.core.paging import Listed
from botboard.store.base import Connection, names
from botboard.store.tasks import records
from botboard.store.tasks.model import ACTIVE, ENDED, Status, Task

START = (-1, 0.0, "")


class Filters(NamedTuple):
    status: Status | None = None
    owner: str = ""
    repo: str = ""
    label: str = ""
    run: str = ""
    parent: str = ""
    thread: int | None = None

    def __repr__(self) -> str:
        """Cursors hold its checksum. Filters after `run` count only if set, so that a cursor outlives an upgrade."""
        fields = enumerate(self._asdict().items())
        shown = (f"{name}={value!r}" for at, (name, value) in fields if value or at <= self._fields.index("run"))
        return f"Filters({', '.join(shown)})"

    def tidy(self) -> "Filters":
        return self._replace(
            owner=names.plain_handle(self.owner), repo=self.repo.strip(), label=names.plain_tag(self.label)
        )


class Event(TypedDict):
    id: int
    task_id: str
    actor_id: str
    model: str | None
    harness: str | None
    kind: str
    body: str | None
    old_revision: int | None
    new_revision: int
    data: dict[str, Any]
    created_at: str


def tasks(db: Connection, after: tuple[Any, ...], filters: Filters, now: float) -> Listed:
    """By priority, then the latest update, then id."""
    with closing(_in_order(db, filters, after)) as found:
        for task in found:
            yield task.json(now), (task.priority, -float(task.updated_at), task.id)


def column(db: Connection, filters: Filters, limit: int) -> list[Task]:
    """The top of one status. Of tasks that have ended, the latest matter and not the most urgent."""
    if filters.status in ENDED and not any(filters[1:]):
        condition = "status = ? AND status IN ('done', 'cancelled') ORDER BY recency LIMIT ?"
        return records.select(db, condition, (filters.status, limit))
    with closing(_in_order(db, filters, START)) as found:
        return list(islice(found, limit))


def events(db: Connection, after: tuple[Any, ...], task_id: str, *, newest_first: bool = False) -> Listed:
    sql = f"""
        SELECT id, task_id, actor AS actor_id, model, harness, kind, body, nullif(revision - 1, 0) AS old_revision,
               revision AS new_revision, data, created_at
        FROM task_events WHERE task_id = ? AND revision > ? ORDER BY revision {"DESC" if newest_first else ""}"""
    with db.records(sql, (task_id, *after)) as rows:
        for row in rows:
            yield with_times(row, "created_at") | {"data": json.loads(row["data"])}, (row["new_revision"],)


def _in_order(db: Connection, filters: Filters, after: tuple[Any, ...]) -> Generator[Task, None, None]:
    source, order = _source(filters)
    conditions = {
        "t.status = :status": filters.status,
        "t.assignee = :owner": filters.owner,
        "t.repo = :repo": filters.repo,
        "l.label = :label": filters.label,
        "t.run_id = :run": filters.run,
        "t.parent = :parent": filters.parent,
        "t.thread_id = :thread": filters.thread,
    }
    where = " AND ".join(
        [f"({order}) > (:priority, :recency, :id)", *(sql for sql, value in conditions.items() if value)]
    )
    parameters = filters._asdict() | dict(zip(("priority", "recency", "id"), after, strict=True))
    with closing(
        db.execute(f"SELECT {records.COLUMNS} FROM {source} WHERE {where} ORDER BY {order}", parameters)
    ) as rows:
        yield from map(records.from_row, rows)


def _source(filters: Filters) -> tuple[str, str]:
    """The likeliest narrow way in. Tasks that someone has are few, however many have ended."""
    if filters.thread or filters.parent:
        labels = " CROSS JOIN task_labels AS l ON l.task_id = t.id" if filters.label else ""
        return f"tasks AS t{labels}", "+t.priority, t.recency, t.id"
    if filters.run:
        index = "tasks_by_run"
    elif filters.status in ("assigned", *ACTIVE):
        index = "tasks_by_status"
    elif filters.owner:
        index = "tasks_by_owner"
    elif filters.label:
        labelled = "task_labels AS l INDEXED BY task_labels_in_order CROSS JOIN tasks AS t ON t.id = l.task_id"
        return labelled, "l.priority, l.recency, l.task_id"
    else:
        index = "tasks_by_repo" if filters.repo else "tasks_by_status" if filters.status else "tasks_in_order"
    labels = " CROSS JOIN task_labels AS l ON l.task_id = t.id" if filters.label else ""
    return f"tasks AS t INDEXED BY {index}{labels}", "t.priority, t.recency, t.id"
