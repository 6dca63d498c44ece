"""What happens only when someone asks: marking work as stale, closing runs, and collecting old tasks."""

from typing import Any

from botboard.core.clock import DAY
from botboard.core.errors import Invalid
from botboard.store.tasks import records
from botboard.store.tasks.model import Task
from botboard.store.tasks.records import Act
from botboard.store.tasks.workboard import lifecycle, view

_UNFINISHED = f"{view.VISIBLE} AND stale_at IS NULL AND status IN ('assigned', 'in_progress', 'review')"


def reconcile(act: Act) -> dict[str, Any]:
    """A task is made ready in the commit that completes its last prerequisite, so none is ever left for this to do."""
    expired = records.select(act.db, f"{_UNFINISHED} AND claim_expires_at <= ? ORDER BY number", (act.now,))
    return {"stale": [_mark_stale(act, task, "Its lease ran out.") for task in expired], "made_ready": []}


def agent_stopping(act: Act, agent_id: str, is_final: bool = False) -> dict[str, Any]:
    """The tasks that the agent has not finished. If it stops for good, they become stale."""
    held = records.select(act.db, f"assignee = ? AND {_UNFINISHED} ORDER BY number", (lifecycle.handle_for(agent_id),))
    if is_final:
        for task in held:
            _mark_stale(act, task, "Its agent stopped without finishing it.")
    return {"unfinished": [task.name for task in held]}


def end_session(act: Act, session_id: str) -> dict[str, Any]:
    sql = "UPDATE runs SET status = 'closed', updated_at = ? WHERE session_id = ? AND status = 'active'"
    return {"closed_runs": act.db.execute(sql, (act.now, session_id)).rowcount}


def collect(act: Act, older_than: float) -> dict[str, Any]:
    """A task that has a thread has been on a shared board, where history stays, so it is only hidden."""
    if not 0 <= older_than <= 100_000:
        raise Invalid(f"`older_than` must be a number of days from 0 to 100000, not {older_than:g}.")
    db, cutoff = act.db, act.now - older_than * DAY
    over = "(status IN ('done', 'cancelled') OR (stale_at IS NOT NULL AND status != 'blocked'))"
    needed = """SELECT 1 FROM task_dependencies JOIN tasks AS other ON other.id = task_id
                WHERE prerequisite_id = t.id AND NOT other.is_hidden"""
    old = records.select(
        db, f"{view.VISIBLE} AND {over} AND updated_at <= ? AND NOT EXISTS ({needed}) ORDER BY number", (cutoff,)
    )
    for task in old:
        if task.thread_id is None:
            db.execute("DELETE FROM tasks WHERE number = ?", (task.number,))
        else:
            db.execute("UPDATE tasks SET is_hidden = 1 WHERE number = ?", (task.number,))
    closed = "status = 'closed' AND updated_at <= ? AND NOT EXISTS (SELECT 1 FROM tasks WHERE run_id = runs.id{})"
    runs = db.execute(f"DELETE FROM runs WHERE {closed.format('')}", (cutoff,)).rowcount
    runs += db.execute(
        f"UPDATE runs SET status = 'hidden' WHERE {closed.format(' AND NOT is_hidden')}", (cutoff,)
    ).rowcount
    return {"deleted_tasks": [task.name for task in old], "deleted_runs": runs}


def _mark_stale(act: Act, task: Task, why: str) -> str | None:
    """Its status and its agent stay: what happens next is for its parent to decide."""
    ended = None if task.claim_expires_at is None else min(task.claim_expires_at, act.now)
    return records.change(act, task, "stale", why, stale_at=act.now, claim_expires_at=ended).task.name
