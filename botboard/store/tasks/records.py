"""Reading and writing tasks. Every change goes through `change`, which is what gives each revision its event."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from botboard.core.database.connection import Connection
from botboard.core.errors import NotFound, quoted
from botboard.store.tasks.model import ACTIVE, Task
from botboard.store.wakes import effects, offers

if TYPE_CHECKING:
    from botboard.store.base.agents import Actor

# Signalled on every change, and on those that give `next` something to take.
CHANGED = "tasks"
READY = "tasks ready"

COLUMNS = ", ".join(f"t.{name}" for name in Task._fields)
_LISTS, _OBJECTS = ("labels", "depends_on"), ("contract", "result")
_ALWAYS_IN_EVENTS = ("status", "assignee_id", "revision")


class Act(NamedTuple):
    """Who does something, when, and in which transaction."""

    db: Connection
    actor: "Actor"
    now: float


class Changed(NamedTuple):
    task: Task
    event_id: int
    message_id: int | None = None
    made_ready: Sequence[Task] = ()


def from_row(row: Sequence[Any]) -> Task:
    fields = dict(zip(Task._fields, row, strict=True))
    fields |= {name: tuple(json.loads(fields[name])) for name in _LISTS}
    return Task(**fields | {name: json.loads(fields[name]) for name in _OBJECTS})


def select(db: Connection, condition: str, parameters: Sequence[object] = ()) -> list[Task]:
    return list(map(from_row, db.execute(f"SELECT {COLUMNS} FROM tasks AS t WHERE {condition}", parameters).fetchall()))


def find(db: Connection, task_id: str) -> Task | None:
    return next(iter(select(db, "id = ?", (task_id,))), None)


def get(db: Connection, task_id: str) -> Task:
    task = find(db, task_id)
    if task is None:
        raise NotFound(f"There is no task {quoted(task_id, 130)}; list the tasks to find its id.")
    return task


def insert(act: Act, task: Task) -> Changed:
    task = task._replace(number=act.db.insert("tasks", **_row(task)))
    _index(act, None, task)
    effects.note_task_change(act.db, act.actor, None, task, "create")
    return Changed(task, _log(act, None, task, "create", None, None))


def change(
    act: Act, task: Task, kind: str, body: str | None = None, message_id: int | None = None, **fields: Any
) -> Changed:
    """Make the next revision. The verb that calls this has checked that it may."""
    after = task._replace(**fields, revision=task.revision + 1, updated_at=act.now)
    before_row = _row(task)
    row = {name: value for name, value in _row(after).items() if value != before_row[name]}
    assignments = ", ".join(f"{name} = ?" for name in row)
    act.db.execute(f"UPDATE tasks SET {assignments} WHERE number = ?", (*row.values(), task.number))
    _index(act, task, after)
    effects.note_task_change(act.db, act.actor, task, after, kind)
    event_id = _log(act, task, after, kind, body, message_id)
    return Changed(
        after, event_id, message_id, _release_dependents(act, after) if after.status == "done" != task.status else ()
    )


def queues(task: Task) -> list[str]:
    """The filters of `next` that find the task. An assigned one is only in its assignee's queue."""
    if task.run_id is None and task.status == "assigned":
        return [f"for:{task.assignee}".lower()]
    return ["any", *traits(task)] if task.run_id is None and task.is_ready else []


def traits(task: Task) -> list[str]:
    named = [("repo", task.repo), ("channel", task.channel), *(("label", label) for label in task.labels)]
    return [f"{name}:{value}".lower() for name, value in named if value]


def is_archived(db: Connection, task: Task) -> bool:
    return bool(task.channel and db.value("SELECT archived FROM channels WHERE slug = ?", (task.channel,)))


def _row(task: Task) -> dict[str, Any]:
    row = task._asdict() | {"recency": -task.updated_at}
    return row | {name: json.dumps(row[name], ensure_ascii=False) for name in (*_LISTS, *_OBJECTS)}


def _index(act: Act, before: Task | None, task: Task) -> None:
    db = act.db
    if before:
        db.execute("DELETE FROM task_labels WHERE task_id = ?", (task.id,))
        db.execute("DELETE FROM ready_tasks WHERE number = ?", (task.number,))
        if task.assignee != before.assignee or task.status not in ACTIVE:
            db.execute("DELETE FROM reservations WHERE task_id = ?", (task.id,))
    for label in task.labels:
        db.insert("task_labels", task_id=task.id, label=label, priority=task.priority, recency=-task.updated_at)
    for queue in () if is_archived(db, task) else queues(task):
        db.insert("ready_tasks", number=task.number, queue=queue, priority=task.priority)
    if task.depends_on != (before.depends_on if before else ()):
        db.execute("DELETE FROM task_dependencies WHERE task_id = ?", (task.id,))
        for prerequisite in task.depends_on:
            db.insert("task_dependencies", prerequisite_id=prerequisite, task_id=task.id)
    offers.follow_task(db, before, task, act.actor, act.now)
    db.signal(CHANGED)
    if queues(task):
        db.signal(READY)


def _log(act: Act, before: Task | None, after: Task, kind: str, body: str | None, message_id: int | None) -> int:
    old, new = dict(before.json(act.now)) if before else {}, dict(after.json(act.now))
    keys = [key for key in new if key in _ALWAYS_IN_EVENTS or (old.get(key) != new[key] and key != "updated_at")]
    data = {"before": {key: old[key] for key in keys} if before else None, "after": {key: new[key] for key in keys}}
    return act.db.insert(
        "task_events",
        task_id=after.id,
        revision=after.revision,
        kind=kind,
        actor=act.actor.handle,
        model=act.actor.model,
        harness=act.actor.harness,
        body=body or None,
        data=json.dumps(data, ensure_ascii=False),
        message_id=message_id,
        created_at=act.now,
    )


def _release_dependents(act: Act, done: Task) -> list[Task]:
    made_ready = []
    waiting = "id IN (SELECT task_id FROM task_dependencies WHERE prerequisite_id = ?) ORDER BY number"
    for task in select(act.db, waiting, (done.id,)):
        if task.status == "open" and task.unmet == 1:
            made_ready.append(change(act, task, "ready", f"{done.id} is done.", unmet=0).task)
        else:
            act.db.execute("UPDATE tasks SET unmet = unmet - 1 WHERE number = ?", (task.number,))
    return made_ready
