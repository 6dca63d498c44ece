"""The runs and tasks in a file of the original workboard, with their history."""

import json
from collections import defaultdict
from typing import Any

from botboard.store.base import Act, Actor, Connection, agents
from botboard.store.base.old_file import OldFile, Row, decoded, seconds
from botboard.store.tasks import records
from botboard.store.tasks.model import Status, Task
from botboard.store.tasks.workboard import lifecycle, planning

_STATUSES: dict[str, Status] = {
    "pending": "open",
    "ready": "open",
    "launched": "assigned",
    "running": "in_progress",
    "stale": "in_progress",
    "blocked": "blocked",
    "completed": "done",
    "cancelled": "cancelled",
}
# Its kind in our history, and the status that it leads to, if it changes that.
_EVENTS: dict[str, tuple[str, Status | None]] = {
    "task_ready": ("ready", None),
    "task_bound": ("assign", "assigned"),
    "task_claimed": ("claim", "in_progress"),
    "task_heartbeat": ("renew", None),
    "task_stale": ("stale", None),
    "task_blocked": ("update", "blocked"),
    "task_completed": ("update", "done"),
    "task_cancelled": ("update", "cancelled"),
}
_CONTRACT = ("goal", "scope", "expected_output", "model", "effort", "worktree", "branch", "parent_task_id")
_RESULT = ("agent_type", "blocker", "next_action", "summary")


def import_workboard(old: OldFile, db: Connection, parent_handle: str, now: float) -> tuple[int, int]:
    """Into an empty database. Returns the numbers of runs and tasks. Our limits on texts are not applied."""
    db.execute("BEGIN")
    db.execute("PRAGMA defer_foreign_keys = ON")
    parent = agents.named_or_placeholder(db, parent_handle, now)
    for run in old.rows("runs", "rowid"):
        times = {"created_at": seconds(run["started_at"]), "updated_at": seconds(run["updated_at"])}
        kept = {name: run[name] for name in ("title", "session_id", "status")}
        db.insert("runs", id=run["run_id"], created_by=parent.handle, **kept, **times)
    prerequisites, artifacts, events = (_by_task(old, table) for table in ("dependencies", "artifacts", "events"))
    added: dict[str, Task] = {}
    # A task's prerequisites had to exist when it was added, so they come before it.
    for row in old.rows("tasks", "rowid"):
        name = row["task_id"]
        waits_for = [added[own["depends_on_task_id"]] for own in prerequisites[name]]
        task = _with_result(db, _planned(db, row, parent, waits_for), row, artifacts[name], events[name])
        added[name] = records.insert(Act(db, parent, task.created_at), task).task
        _write_history(db, task, parent, events[name])
    db.execute("COMMIT")
    return old.count("runs"), len(added)


def _by_task(old: OldFile, table: str) -> dict[str, list[Row]]:
    """Without the event that added each, which every task has here."""
    rows = defaultdict(list)
    for row in old.rows(table, "rowid"):
        if row.optional("event_type") != "task_added":
            rows[row["task_id"]].append(row)
    return rows


def _planned(db: Connection, row: Row, parent: Actor, waits_for: list[Task]) -> Task:
    lists = {name: _list(row[f"{name}_json"]) for name in ("inputs", "acceptance")}
    return Task(
        planning.engine_id_for(db, row["task_id"]),
        row["title"],
        parent.handle,
        seconds(row["created_at"]),
        seconds(row["updated_at"]),
        description=row["goal"],
        depends_on=tuple(sorted(other.id for other in waits_for)),
        unmet=sum(other.status != "done" for other in waits_for),
        run_id=row["run_id"],
        name=row["task_id"],
        contract={name: row[name] for name in _CONTRACT} | lists | {"dependencies": [own.name for own in waits_for]},
    )


def _with_result(db: Connection, task: Task, row: Row, artifacts: list[Row], events: list[Row]) -> Task:
    result = {name: row[name] for name in _RESULT} | {"validation": _list(row["validation_json"])}
    result["artifacts"] = [
        {name: own[name] for name in ("kind", "path", "sha256")} for own in artifacts if own["kind"] != "handoff"
    ]
    fields: dict[str, Any] = {"finished_at": row["completed_at"] and seconds(row["completed_at"])}
    if agent_id := row["assigned_agent_id"]:
        fields["assignee"] = _child(db, agent_id, task.created_at).handle
        result |= {"agent_id": agent_id, "is_only_named": True}
    if row["status"] in ("running", "stale", "blocked"):
        claims = (seconds(own["created_at"]) for own in events if own["event_type"] == "task_claimed")
        is_live = row["status"] == "running" and row["lease_expires_at"]
        fields["claimed_at"] = next(claims, None)
        fields["claim_expires_at"] = seconds(row["lease_expires_at"]) if is_live else task.updated_at
        fields["stale_at"] = task.updated_at if row["status"] == "stale" else None
    return task._replace(status=_STATUSES[row["status"]], result=result, revision=len(events) + 1, **fields)


def _write_history(db: Connection, task: Task, parent: Actor, events: list[Row]) -> None:
    """In place of the one event that says the task was created as it now is."""
    db.execute("DELETE FROM task_events WHERE task_id = ?", (task.id,))

    def log(kind: str, actor: Actor, body: str | None, at: float, before: Any, after: dict[str, Any]) -> None:
        said = {
            "kind": kind,
            "actor": actor.handle,
            "body": body,
            "data": json.dumps({"before": before, "after": after}),
        }
        db.insert("task_events", task_id=task.id, revision=after["revision"], created_at=at, **said)

    state: dict[str, Any] = {"status": "open", "assignee_id": None, "revision": 1}
    log("create", parent, None, task.created_at, None, state)
    for event in events:
        kind, status = _EVENTS.get(event["event_type"], ("note", None))
        at, payload = seconds(event["created_at"]), decoded(event["payload_json"], {})
        child = _child(db, event["agent_id"], at) if event["agent_id"] else None
        before, state = state, state | {"revision": state["revision"] + 1}
        # A parent may bind a child that has claimed already.
        if status and (kind, before["status"]) != ("assign", "in_progress"):
            state["status"] = status
        if child and kind in ("assign", "claim"):
            state["assignee_id"] = child.handle
        body = task.result["summary"] if status == "done" else payload.get("progress") or payload.get("reason")
        log(kind, child if child and kind != "assign" else parent, body, at, before, state)


def _child(db: Connection, agent_id: str, now: float) -> Actor:
    return agents.named_or_placeholder(db, lifecycle.handle_for(agent_id), now)


def _list(written: str) -> list[Any]:
    """What is no JSON array is kept as the one entry of one."""
    entries: list[Any] = decoded(written, [written])
    return entries
