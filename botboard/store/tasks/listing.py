"""Lists of tasks, and of a task's events."""

import json
import math
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple, TypedDict

from botboard.core.clock import with_times
from botboard.core.paging import Listed
from botboard.store.base import Connection, names
from botboard.store.tasks import records
from botboard.store.tasks.model import ACTIVE, ENDED, STATUSES, Status, Task

START = (-1, 0.0, "")
MAX_QUERY = 200


class Filters(NamedTuple):
    status: Status | None = None
    owner: str = ""
    repo: str = ""
    label: str = ""
    run: str = ""
    parent: str = ""
    thread: int | None = None
    q: str = ""
    # Whoever lists says what it stands for, as a Scope.
    channel: str = ""

    def __repr__(self) -> str:
        """Cursors hold its checksum. Filters after `run` count only if set, so that a cursor outlives an upgrade."""
        fields = enumerate(self._asdict().items())
        shown = (f"{name}={value!r}" for at, (name, value) in fields if value or at <= self._fields.index("run"))
        return f"Filters({', '.join(shown)})"

    def tidy(self) -> "Filters":
        return self._replace(
            owner=names.plain_handle(self.owner),
            repo=self.repo.strip(),
            label=names.plain_tag(self.label),
            q=" ".join(self.q.split()),
            channel=names.plain_slug(self.channel),
        )


class Scope(NamedTuple):
    """The tasks in these channels or threads, and those in no project that name one of the repositories."""

    channels: Sequence[str]
    threads: Sequence[int] = ()
    repositories: Sequence[str] = ()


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


def tasks(db: Connection, after: tuple[Any, ...], filters: Filters, now: float, scope: Scope | None = None) -> Listed:
    """By priority, then the latest update, then id."""
    with closing(_in_order(db, filters, after, scope)) as found:
        for task in found:
            yield task.json(now), position(task)


def position(task: Task) -> tuple[int, float, str]:
    return task.priority, -float(task.updated_at), task.id


def column(db: Connection, filters: Filters, after: tuple[Any, ...], limit: int, scope: Scope | None) -> list[Task]:
    """A page of one status. Of tasks that have ended, the latest matter and not the most urgent."""
    with closing(_in_order(db, filters, after, scope, is_by_time=filters.status in ENDED)) as found:
        return list(islice(found, limit))


def count(db: Connection, filters: Filters, scope: Scope | None) -> int:
    where, parameters = _conditions(filters, scope)
    return int(db.execute(f"SELECT count(*) FROM {_source(filters, scope)[0]} WHERE {where}", parameters).fetchone()[0])


def matching(db: Connection, words: str, limit: int) -> list[Task]:
    """For choosing one: those that are unfinished first, and the newest of each."""
    where, parameters = _conditions(Filters(q=words).tidy(), None)
    order = f"t.id = :q DESC, status IN {ENDED}, number DESC LIMIT :limit"
    sql = f"SELECT {records.COLUMNS} FROM tasks AS t WHERE {where} ORDER BY {order}"
    return list(map(records.from_row, db.execute(sql, parameters | {"limit": limit}).fetchall()))


def events(db: Connection, after: tuple[Any, ...], task_id: str, *, newest_first: bool = False) -> Listed:
    sql = f"""
        SELECT id, task_id, actor AS actor_id, model, harness, kind, body, nullif(revision - 1, 0) AS old_revision,
               revision AS new_revision, data, created_at
        FROM task_events WHERE task_id = ? AND revision > ? ORDER BY revision {"DESC" if newest_first else ""}"""
    with db.records(sql, (task_id, *after)) as rows:
        for row in rows:
            yield with_times(row, "created_at") | {"data": json.loads(row["data"])}, (row["new_revision"],)


def _in_order(
    db: Connection, filters: Filters, after: tuple[Any, ...], scope: Scope | None, *, is_by_time: bool = False
) -> Generator[Task, None, None]:
    (source, order), (where, parameters) = _source(filters, scope), _conditions(filters, scope)
    start = ":priority, :recency, :id"
    if is_by_time:
        order, start = "t.recency, t.id", ":recency, :id"
        after = after if after != START else (0, -math.inf, "")
    if is_by_time and not any(filters[1:]):
        source, where = "tasks AS t INDEXED BY ended_tasks", f"{where} AND t.status IN {ENDED}"
    parameters |= dict(zip(("priority", "recency", "id"), after, strict=True))
    sql = f"SELECT {records.COLUMNS} FROM {source} WHERE ({order}) > ({start}) AND {where} ORDER BY {order}"
    with closing(db.execute(sql, parameters)) as rows:
        yield from map(records.from_row, rows)


def within(scope: Scope, statuses: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """A condition on `tasks AS t`, and its parameters."""
    channels, threads, repositories, wanted = (
        f"IN (SELECT value FROM json_each(:{name}))" for name in (*Scope._fields, "statuses")
    )
    condition = f"""t.number IN (
        SELECT number FROM tasks WHERE channel {channels} AND channel IS NOT NULL AND status {wanted}
        UNION ALL SELECT number FROM tasks WHERE thread_id {threads} AND +status {wanted}
        UNION ALL SELECT number FROM tasks WHERE repo {repositories} AND +status {wanted}
            AND NOT EXISTS (SELECT 1 FROM channels WHERE slug = tasks.channel AND project IS NOT NULL))"""
    return condition, {name: json.dumps(own) for name, own in (scope._asdict() | {"statuses": statuses}).items()}


def _conditions(filters: Filters, scope: Scope | None) -> tuple[str, dict[str, Any]]:
    words = {f"word{at}": _anywhere(word) for at, word in enumerate(dict.fromkeys(filters.q.split()))}
    in_scope, of_scope = within(scope, [filters.status] if filters.status else STATUSES) if scope else ("", {})
    conditions = {
        "t.status = :status": filters.status,
        "t.assignee = :owner": filters.owner,
        "t.repo = :repo": filters.repo,
        "l.label = :label": filters.label,
        "t.run_id = :run": filters.run,
        "t.parent = :parent": filters.parent,
        "t.thread_id = :thread": filters.thread,
        f"(t.id = :q OR {' AND '.join(f't.title GLOB :{name}' for name in words)})": words,
        in_scope: scope,
    }
    return " AND ".join(sql for sql, value in conditions.items() if value) or "1", filters._asdict() | words | of_scope


def _anywhere(word: str) -> str:
    """A pattern for GLOB that ignores case. LIKE does so only for ASCII."""
    cases = ({case for case in (own, own.lower(), own.upper()) if len(case) == 1} for own in word)
    return f"*{''.join(f'[{letters}]' if letters != '^' else letters for letters in map(''.join, cases))}*"


def _source(filters: Filters, scope: Scope | None) -> tuple[str, str]:
    """The likeliest narrow way in. Tasks that someone has are few, however many have ended."""
    if filters.thread or filters.parent or scope:
        labels = " CROSS JOIN task_labels AS l ON l.task_id = t.id" if filters.label else ""
        return f"tasks AS t{' NOT INDEXED' if scope else ''}{labels}", "+t.priority, t.recency, t.id"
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
