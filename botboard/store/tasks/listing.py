"""Lists of tasks, and of a task's events."""

import heapq
import json
import math
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from typing import Any, NamedTuple, TypedDict

from botboard.core.clock import with_times
from botboard.core.paging import Listed
from botboard.store.base import Connection, names
from botboard.store.tasks import records
from botboard.store.tasks.model import ACTIVE, ENDED, UNCLAIMED, Status, Task

START = (-1, 0.0, "")
MAX_QUERY = 200
COUNT_CAP = 999

_UNFINISHED = (*UNCLAIMED, *ACTIVE)
_ORDER = ("priority", "recency", "id")
_OF_TASKS, _OF_LABELS = ("t.priority", "t.recency", "t.id"), ("l.priority", "l.recency", "l.task_id")
_IN_NO_PROJECT = "NOT EXISTS (SELECT 1 FROM channels WHERE slug = t.channel AND project IS NOT NULL)"
# By filter, the index that has its tasks of every status in order.
_IN_ORDER = {
    "owner": "tasks_by_owner",
    "label": "task_labels_in_order",
    "repo": "tasks_by_repo",
    "channel": "tasks_by_channel_in_order",
}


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


class _Source(NamedTuple):
    """Tasks that an index has in order, so that reading them stops when the page is full."""

    tables: str
    where: str
    parameters: dict[str, Any]
    order: tuple[str, ...] = _OF_TASKS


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
    """Of one status. With other filters it stops at one more than COUNT_CAP."""
    if filters.status and not any(filters[1:]):
        return counts(db).get(filters.status, 0)
    found = 0
    for source in _sources(filters, scope, is_by_time=filters.status in ENDED):
        sql = f"SELECT count(*) FROM (SELECT 1 FROM {source.tables} WHERE {source.where} LIMIT :most)"
        found += db.execute(sql, source.parameters | {"most": COUNT_CAP + 1 - found}).fetchone()[0]
    return found


def counts(db: Connection) -> dict[str, int]:
    """Of all tasks, by status."""
    return dict(db.execute("SELECT status, count FROM task_counts WHERE count").fetchall())


def matching(db: Connection, words: str, limit: int) -> list[Task]:
    """For choosing one: those that are unfinished first, and the newest of each."""
    where, parameters = _conditions(Filters(q=words).tidy())
    unfinished = f"SELECT number FROM tasks INDEXED BY tasks_by_status WHERE status IN {_UNFINISHED}"
    ended = f"+status IN {ENDED}"
    if parameters["q"]:
        ended = f"number IN (SELECT number FROM tasks AS t INDEXED BY ended_titles WHERE status IN {ENDED} AND {where})"
    found: list[Task] = []
    for part in ("t.id = :q", f"t.id != :q AND number IN ({unfinished})", f"t.id != :q AND {ended}"):
        sql = f"SELECT {records.COLUMNS} FROM tasks AS t WHERE {part} AND {where} ORDER BY number DESC LIMIT :limit"
        found += map(records.from_row, db.execute(sql, parameters | {"limit": limit - len(found)}).fetchall())
    return found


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
    first = 1 if is_by_time else 0
    start = dict(zip(_ORDER, (0, -math.inf, "") if is_by_time and after == START else after, strict=True))
    beyond = ", ".join(f":{name}" for name in _ORDER[first:])
    with ExitStack() as cursors:
        lists = []
        for source in _sources(filters, scope, is_by_time=is_by_time):
            order = ", ".join(source.order[first:])
            sql = f"""SELECT {records.COLUMNS} FROM {source.tables}
                      WHERE ({order}) > ({beyond}) AND {source.where} ORDER BY {order}"""
            rows = cursors.enter_context(closing(db.execute(sql, source.parameters | start)))
            lists.append(map(records.from_row, rows))
        yield from heapq.merge(*lists, key=lambda task: position(task)[first:])


def unfinished_within(scope: Scope) -> tuple[str, dict[str, Any]]:
    """A condition on `tasks AS t`, and its parameters."""
    channels, threads, repositories, wanted = (
        f"IN (SELECT value FROM json_each(:{name}))" for name in (*Scope._fields, "statuses")
    )
    condition = f"""t.number IN (
        SELECT number FROM tasks WHERE channel {channels} AND channel IS NOT NULL AND status {wanted}
        UNION ALL SELECT number FROM tasks WHERE thread_id {threads} AND +status {wanted}
        UNION ALL SELECT number FROM tasks AS t INDEXED BY unfinished_by_repo
            WHERE repo {repositories} AND status {wanted} AND status NOT IN {ENDED} AND {_IN_NO_PROJECT})"""
    return condition, {name: json.dumps(own) for name, own in (scope._asdict() | {"statuses": _UNFINISHED}).items()}


def _conditions(filters: Filters) -> tuple[str, dict[str, Any]]:
    words = {f"word{at}": _anywhere(word) for at, word in enumerate(dict.fromkeys(filters.q.split()))}
    in_title = " AND ".join(f"t.title {operator.format(name)}" for name, (operator, _) in words.items())
    conditions = {
        "t.status = :status": filters.status,
        "t.assignee = :owner": filters.owner,
        "t.repo = :repo": filters.repo,
        "l.label = :label": filters.label,
        "t.run_id = :run": filters.run,
        "t.parent = :parent": filters.parent,
        "t.thread_id = :thread": filters.thread,
        f"(t.id = :q OR {in_title})": words,
    }
    patterns = {name: pattern for name, (_, pattern) in words.items()}
    return " AND ".join(sql for sql, value in conditions.items() if value) or "1", filters._asdict() | patterns


def _anywhere(word: str) -> tuple[str, str]:
    """An operator and its pattern, which ignore case. LIKE is four times as quick, and does so only for ASCII."""
    if word.isascii():
        return "LIKE :{} ESCAPE '!'", "%" + re.sub("[%_!]", r"!\g<0>", word) + "%"
    cases = ({case for case in (own, own.lower(), own.upper()) if len(case) == 1} for own in word)
    return "GLOB :{}", f"*{''.join(f'[{letters}]' if letters != '^' else letters for letters in map(''.join, cases))}*"


def _sources(filters: Filters, scope: Scope | None, *, is_by_time: bool) -> Iterator[_Source]:
    """No task is in two of them."""
    where, parameters = _conditions(filters)
    if scope is None:
        way = next((name for name in ("owner", "label", "repo") if getattr(filters, name)), None)
        yield _source(filters, way, where, parameters, is_by_time=is_by_time)
        return
    parameters |= {"threads": json.dumps(scope.threads)}
    in_threads = "t.thread_id IN (SELECT value FROM json_each(:threads))"
    if scope.threads:
        by_number = f"t.number IN (SELECT number FROM tasks AS t WHERE {in_threads})"
        yield _Source(_with_labels("tasks AS t NOT INDEXED", filters), f"{where} AND {by_number}", parameters)
        where += f" AND NOT coalesce({in_threads}, 0)"
    for way, condition, values in (
        ("channel", "t.channel = :part", scope.channels),
        ("repo", f"t.repo = :part AND {_IN_NO_PROJECT}", {repo.lower(): repo for repo in scope.repositories}.values()),
    ):
        for value in values:
            yield _source(filters, way, f"{where} AND {condition}", parameters | {"part": value}, is_by_time=is_by_time)


def _source(filters: Filters, way: str | None, where: str, parameters: dict[str, Any], *, is_by_time: bool) -> _Source:
    """`way` is the filter that is likeliest to be narrow."""
    if filters.thread or filters.parent or filters.run:
        index = "" if filters.thread else f" INDEXED BY tasks_by_{'parent' if filters.parent else 'run'}"
        unordered = tuple(f"+{column}" for column in _OF_TASKS)
        return _Source(_with_labels(f"tasks AS t{index}", filters), where, parameters, unordered)
    status = "l.status" if way == "label" else "t.status"
    if is_by_time:
        index = f"ended_by_{way}" if way else "ended_titles" if filters.q else "ended_tasks"
        where += f" AND {status} = :status AND {status} IN {ENDED}"
    elif way and filters.status in _UNFINISHED:
        index = f"unfinished_by_{way}"
        where += f" AND {status} = :status AND {status} NOT IN {ENDED}"
    elif filters.q and not way and filters.status not in _UNFINISHED:
        index = "titles_in_order"
    else:
        index = _IN_ORDER[way] if way else "tasks_by_status" if filters.status else "tasks_in_order"
    if way == "label":
        labelled = f"task_labels AS l INDEXED BY {index} CROSS JOIN tasks AS t ON t.id = l.task_id"
        return _Source(labelled, where, parameters, _OF_LABELS)
    return _Source(_with_labels(f"tasks AS t INDEXED BY {index}", filters), where, parameters)


def _with_labels(tasks: str, filters: Filters) -> str:
    return f"{tasks} CROSS JOIN task_labels AS l ON l.task_id = t.id" if filters.label else tasks
