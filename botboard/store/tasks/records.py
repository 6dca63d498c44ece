"""Reading and writing tasks. A status changes only in `apply`, and each revision gets a row in the history."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from botboard.core.errors import Conflict, NotFound, quoted
from botboard.store.base import Act, Connection, publish
from botboard.store.messages.channels import ChannelArchived, ChannelUnarchived
from botboard.store.tasks import fan_outs
from botboard.store.tasks.model import ACTIVE, ENDED, UNCLAIMED, ChangeJson, Task, Transition

COLUMNS = ", ".join(f"t.{name}" for name in Task._fields)
_LISTS, _OBJECTS = ("labels", "depends_on", "needs"), ("contract", "result", "change")
_IN_JSON = [Task._fields.index(name) for name in (*_LISTS, *_OBJECTS)]
_ALWAYS_IN_EVENTS = ("status", "assignee_id", "revision")


class TaskChanged(NamedTuple):
    act: Act
    # None for a new task.
    before: Task | None
    task: Task
    kind: str


class LeasesExtended(NamedTuple):
    """This makes no revision: an owner's next write must not find its task changed."""


class Changed(NamedTuple):
    task: Task
    event_id: int
    message_id: int | None = None


def from_row(row: Sequence[Any]) -> Task:
    values = list(row)
    decoded = json.loads(f"[{','.join([values[position] for position in _IN_JSON])}]")
    for position, value in zip(_IN_JSON, decoded, strict=True):
        values[position] = tuple(value) if isinstance(value, list) else value
    return Task._make(values)


def select(db: Connection, condition: str, parameters: Sequence[object] = ()) -> list[Task]:
    return list(map(from_row, db.execute(f"SELECT {COLUMNS} FROM tasks AS t WHERE {condition}", parameters).fetchall()))


def find(db: Connection, task_id: str) -> Task | None:
    return next(iter(select(db, "id = ?", (task_id,))), None)


def get(db: Connection, task_id: str) -> Task:
    task = find(db, task_id)
    if task is None:
        raise NotFound(f"There is no task {quoted(task_id, 130)}; list the tasks to find its id.")
    return task


def of_thread(db: Connection, thread_id: int | None) -> Task | None:
    return next(iter(select(db, "thread_id = ?", (thread_id,))), None)


def owner_of_thread(db: Connection, thread_id: int) -> int | None:
    sql = "SELECT agents.id FROM tasks JOIN agents ON handle = assignee WHERE thread_id = ?"
    agent_id: int | None = db.value(sql, (thread_id,))
    return agent_id


def insert(act: Act, task: Task) -> Changed:
    return _saved(
        act, None, task._replace(number=act.db.insert("tasks", **_row(task, Task._fields))), "create", None, None
    )


def apply(
    act: Act, task: Task, transition: Transition, body: str | None = None, message_id: int | None = None, **fields: Any
) -> Changed:
    """The verb that calls this has checked that its actor may."""
    if task.status not in transition.sources:
        raise Conflict(f"Task {task.id} is {task.status}, and cannot become {transition.target} in this way.")
    implied: dict[str, Any] = {"finished_at": act.now if transition.target in ("blocked", *ENDED) else None}
    if transition.target not in ACTIVE:
        implied |= {"claimed_at": None, "claim_expires_at": None}
    if transition.target in UNCLAIMED:
        implied |= {"assignee": None, "assigner": None, "stale_at": None, "result": {}}
    after = task._replace(status=transition.target, **implied | fields)
    changed = _revise(act, task, after, transition.kind, body, message_id)
    for dependent_id in fan_outs.dependents(act, "done", task.id, "unmet") if after.status == "done" else ():
        release_dependent(act, task.id, dependent_id)
    return changed


def change(
    act: Act, task: Task, kind: str, body: str | None = None, message_id: int | None = None, **fields: Any
) -> Changed:
    """A revision that keeps the status."""
    return _revise(act, task, task._replace(status=task.status, **fields), kind, body, message_id)


def show_change(db: Connection, task_id: str, change: ChangeJson | None) -> None:
    """This makes no revision either."""
    db.update("tasks", "id = ?", (task_id,), change=json.dumps(change or {}))


def extend_leases(db: Connection, until: str, condition: str, *parameters: object) -> None:
    """`until` is SQL, as the condition is."""
    if db.execute(f"UPDATE tasks SET claim_expires_at = {until} WHERE {condition}", parameters).rowcount:
        publish(db, LeasesExtended())


def unqueue_archived(db: Connection, event: ChannelArchived) -> None:
    db.execute("DELETE FROM ready_tasks WHERE number IN (SELECT number FROM tasks WHERE channel = ?)", (event.slug,))


def queue_unarchived(db: Connection, event: ChannelUnarchived) -> None:
    waiting = select(db, f"channel = ? AND status IN {UNCLAIMED}", (event.slug,))
    rows = [(task.number, queue, task.priority) for task in waiting for queue in queues(task)]
    db.executemany("INSERT OR REPLACE INTO ready_tasks (number, queue, priority) VALUES (?, ?, ?)", rows)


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


def _revise(act: Act, task: Task, after: Task, kind: str, body: str | None, message_id: int | None) -> Changed:
    after = after._replace(revision=task.revision + 1, updated_at=act.now)
    row = _row(after, [name for name, old, new in zip(Task._fields, task, after, strict=True) if old != new])
    act.db.update("tasks", "number = ?", (task.number,), **row)
    return _saved(act, task, after, kind, body, message_id)


def _saved(act: Act, before: Task | None, task: Task, kind: str, body: str | None, message_id: int | None) -> Changed:
    _index(act.db, before, task)
    event_id = _log(act, before, task, kind, body, message_id)
    publish(act.db, TaskChanged(act, before, task, kind))
    return Changed(task, event_id, message_id)


def _row(task: Task, names: Sequence[str]) -> dict[str, Any]:
    row = {name: getattr(task, name) for name in names} | {"recency": -task.updated_at}
    return row | {name: json.dumps(row[name], ensure_ascii=False) for name in (*_LISTS, *_OBJECTS) if name in row}


def _index(db: Connection, before: Task | None, task: Task) -> None:
    if before:
        db.execute("DELETE FROM task_labels WHERE task_id = ?", (task.id,))
        db.execute("DELETE FROM ready_tasks WHERE number = ?", (task.number,))
    for label in task.labels:
        db.insert("task_labels", task_id=task.id, label=label, priority=task.priority, recency=-task.updated_at)
    for queue in () if is_archived(db, task) else queues(task):
        db.insert("ready_tasks", number=task.number, queue=queue, priority=task.priority)
    if task.depends_on != (before.depends_on if before else ()):
        db.execute("DELETE FROM task_dependencies WHERE task_id = ?", (task.id,))
        sql = "INSERT INTO task_dependencies (prerequisite_id, task_id) SELECT value, ? FROM json_each(?)"
        db.execute(sql, (task.id, json.dumps(task.depends_on)))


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


def count_unmet(db: Connection, task_id: str) -> int:
    sql = """SELECT count(*) FROM task_dependencies CROSS JOIN tasks ON id = prerequisite_id
             WHERE task_id = ? AND status != 'done'"""
    return int(db.value(sql, (task_id,)))


def release_dependent(act: Act, done_id: str, task_id: str) -> None:
    unmet = count_unmet(act.db, task_id)
    if not unmet and (task := get(act.db, task_id)).unmet and task.status not in ENDED:
        change(act, task, "ready", f"{done_id} is done.", unmet=0)
    else:
        act.db.execute("UPDATE tasks SET unmet = min(unmet, ?) WHERE id = ?", (unmet, task_id))


def last_note(db: Connection, task: Task, by: str | None = None) -> str:
    sql = """SELECT body FROM task_events WHERE task_id = ? AND body IS NOT NULL AND actor = coalesce(?, actor)
             ORDER BY revision DESC"""
    return str(db.value(sql, (task.id, by)) or "")


def submit_notes(db: Connection, task: Task) -> list[tuple[str, str]]:
    """Who said what on handing it in, oldest first. Only the first says what it is; the rest say what was mended."""
    sql = """SELECT actor, body FROM task_events WHERE task_id = ? AND body IS NOT NULL AND kind = 'update'
             AND json_extract(data, '$.after.status') = 'review' AND json_extract(data, '$.before.status') != 'review'
             ORDER BY revision"""
    return list(dict.fromkeys(db.execute(sql, (task.id,)).fetchall()))
