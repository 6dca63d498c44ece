"""Tasks as workboard sees them. It sees only those that belong to a run."""

import hashlib
from contextlib import closing
from typing import Any, Literal, TypedDict, cast

from botboard.core.clock import iso_or_none
from botboard.core.errors import NotFound, quoted
from botboard.core.paging import Listed
from botboard.store.base import Connection, names
from botboard.store.tasks import records
from botboard.store.tasks.model import Task

State = Literal["pending", "ready", "launched", "running", "blocked", "completed", "cancelled", "stale"]

# A handoff is written for these.
FINISHED = ("blocked", "completed", "cancelled")
VISIBLE = "run_id IS NOT NULL AND NOT is_hidden"

_ENDINGS: dict[str, State] = {"done": "completed", "cancelled": "cancelled", "blocked": "blocked"}


class WorkTask(TypedDict):
    task_id: str
    run_id: str
    parent_task_id: str | None
    title: str
    goal: str
    scope: str
    inputs: list[Any]
    expected_output: str
    acceptance: list[Any]
    model: str
    effort: str
    worktree: str | None
    branch: str | None
    assigned_agent_id: str | None
    agent_type: str | None
    status: State
    lease_expires_at: str | None
    blocker: str | None
    next_action: str | None
    summary: str | None
    validation: list[Any]
    dependencies: list[str]
    created_at: str
    updated_at: str
    completed_at: str | None


def slug_for(name: str) -> str:
    """For an id that may be any text: a safe task id, handle or file name, the same each time."""
    if names.ID.fullmatch(name):
        return name
    return hashed(name)


def hashed(name: str) -> str:
    return f"{names.slugged(name, 60) or 'id'}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def state(task: Task) -> State:
    if task.status in _ENDINGS:
        return _ENDINGS[task.status]
    if task.stale_at is not None:
        return "stale"
    if task.status == "open":
        return "pending" if task.unmet else "ready"
    return "launched" if task.status == "assigned" else "running"


def agent_of(task: Task) -> str | None:
    """As its parent named it, unless the task has since gone to someone else."""
    return task.assignee and task.result.get("agent_id", task.assignee)


def get(db: Connection, name: str) -> Task:
    found = records.select(db, f"name = ? AND {VISIBLE}", (name,))
    if not found:
        raise NotFound(f"There is no task {quoted(name)}; `status` lists them.")
    return found[0]


def described(task: Task) -> WorkTask:
    times = {
        "lease_expires_at": task.claim_expires_at if state(task) == "running" else None,
        "created_at": task.created_at,
        "updated_at": task.updated_at,
        "completed_at": task.finished_at,
    }
    fields = {
        "validation": [],
        **task.contract,
        **task.result,
        **{name: iso_or_none(None if at is None else int(at)) for name, at in times.items()},
        "task_id": task.name,
        "run_id": task.run_id,
        "title": task.title,
        "assigned_agent_id": agent_of(task),
        "status": state(task),
    }
    return cast(WorkTask, {key: fields.get(key) for key in WorkTask.__annotations__})


def listed(db: Connection, after: tuple[Any, ...], run_id: str | None, task_id: str | None, active: bool) -> Listed:
    """Oldest first."""
    conditions = {"run_id = :run": run_id, "name = :name": task_id, "status NOT IN ('done', 'cancelled')": active}
    where = " AND ".join([VISIBLE, "number > :after", *(sql for sql, value in conditions.items() if value)])
    parameters = {"run": run_id, "name": task_id, "after": after[0]}
    with closing(
        db.execute(f"SELECT {records.COLUMNS} FROM tasks AS t WHERE {where} ORDER BY number", parameters)
    ) as rows:
        for task in map(records.from_row, rows):
            yield described(task), (task.number,)
