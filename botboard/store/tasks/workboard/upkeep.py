"""What happens only when someone asks: marking work as stale, closing runs, and collecting old tasks."""

import json
from typing import Any

from botboard.core.clock import DAY
from botboard.core.errors import Invalid
from botboard.store.base import Act
from botboard.store.tasks import guards, records
from botboard.store.tasks.model import Task
from botboard.store.tasks.workboard import lifecycle, states

_AMONG = "id IN (SELECT value FROM json_each(?))"
_UNFINISHED = f"{states.VISIBLE} AND stale_at IS NULL AND status IN ('assigned', 'in_progress', 'review')"


def reconcile(act: Act) -> dict[str, Any]:
    """Completing its last prerequisite makes a task ready, so none is ever left for this to do."""
    expired = records.select(act.db, f"{_UNFINISHED} AND claim_expires_at <= ? ORDER BY number", (act.now,))
    return {"stale": [_mark_stale(act, task, "Its lease ran out.") for task in expired], "made_ready": []}


def agent_stopping(act: Act, agent_id: str, is_final: bool = False) -> dict[str, Any]:
    """The tasks that the agent has not finished. If it stops for good, they become stale."""
    held = records.select(act.db, f"assignee = ? AND {_UNFINISHED} ORDER BY number", (lifecycle.handle_for(agent_id),))
    if is_final:
        for task in held:
            guards.require_part_in_run(act, task)
            _mark_stale(act, task, "Its agent stopped without finishing it.")
    return {"unfinished": [task.name for task in held]}


def end_session(act: Act, session_id: str) -> dict[str, Any]:
    runs = _own_runs(act, "session_id = ? AND status = 'active'", session_id)
    return {"closed_runs": act.db.update("runs", _AMONG, (runs,), status="closed", updated_at=act.now)}


def collect(act: Act, older_than: float) -> dict[str, Any]:
    """A task that has a thread has been on a shared board, where history stays, so it is only hidden."""
    if not 0 <= older_than <= 100_000:
        raise Invalid(f"`older_than` must be a number of days from 0 to 100000, not {older_than:g}.")
    db, cutoff = act.db, act.now - older_than * DAY
    over = "(status IN ('done', 'cancelled') OR (stale_at IS NOT NULL AND status != 'blocked'))"
    needed = """SELECT 1 FROM task_dependencies JOIN tasks AS other ON other.id = task_id
                WHERE prerequisite_id = t.id AND NOT other.is_hidden"""
    due = f"{states.VISIBLE} AND {over} AND updated_at <= ? AND NOT EXISTS ({needed}) ORDER BY number"
    old = [task for task in records.select(db, due, (cutoff,)) if guards.directs_run(act, task.run_id or "")]
    for task in old:
        if task.thread_id is None:
            db.execute("DELETE FROM tasks WHERE number = ?", (task.number,))
        else:
            db.execute("UPDATE tasks SET is_hidden = 1 WHERE number = ?", (task.number,))
    closed = _own_runs(act, "status = 'closed' AND updated_at <= ?", cutoff)
    empty = f"{_AMONG} AND NOT EXISTS (SELECT 1 FROM tasks WHERE run_id = runs.id{{}})"
    runs = db.execute(f"DELETE FROM runs WHERE {empty.format('')}", (closed,)).rowcount
    runs += db.update("runs", empty.format(" AND NOT is_hidden"), (closed,), status="hidden")
    return {"deleted_tasks": [task.name for task in old], "deleted_runs": runs}


def _own_runs(act: Act, condition: str, *parameters: object) -> str:
    """Their ids, as JSON."""
    found = act.db.column(f"SELECT id FROM runs WHERE {condition}", parameters)
    return json.dumps([run_id for run_id in found if guards.directs_run(act, run_id)])


def _mark_stale(act: Act, task: Task, why: str) -> str | None:
    """Its status and its agent stay: what happens next is for its parent to decide."""
    ended = None if task.claim_expires_at is None else min(task.claim_expires_at, act.now)
    return records.change(act, task, "stale", why, stale_at=act.now, claim_expires_at=ended).task.name
