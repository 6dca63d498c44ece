"""While you were away: what finished, and what it cost. No model has a part in it."""

from typing import TypedDict

from botboard.core import quoting
from botboard.core.clock import iso
from botboard.store.base import Connection
from botboard.store.tasks import records
from botboard.store.views import usage

LISTED = 15
LINE_BYTES = 200


class Finished(TypedDict):
    id: str
    title: str
    owner: str | None
    result: str
    pr_url: str | None
    at: str


class Done(TypedDict):
    since: str
    finished: list[Finished]
    finished_total: int
    cancelled_total: int
    usage: usage.Totals


def get(db: Connection, since: float) -> Done:
    ended = "status IN ('done', 'cancelled') AND status = ? AND recency < ?"
    last_note = "SELECT coalesce(body, '') FROM task_events WHERE task_id = ? AND revision = ?"
    return {
        "since": iso(int(since)),
        "finished": [
            {
                "id": task.id,
                "title": quoting.clipped(task.title, LINE_BYTES),
                "owner": task.assignee,
                "result": quoting.clipped(
                    (db.value(last_note, (task.id, task.revision)) or "").split("\n")[0], LINE_BYTES
                ),
                "pr_url": task.pr_url,
                "at": iso(int(task.updated_at)),
            }
            for task in records.select(db, f"{ended} ORDER BY recency LIMIT {LISTED}", ("done", -since))
        ],
        "finished_total": db.value(f"SELECT count(*) FROM tasks WHERE {ended}", ("done", -since)),
        "cancelled_total": db.value(f"SELECT count(*) FROM tasks WHERE {ended}", ("cancelled", -since)),
        "usage": usage.totals(db, usage.Span(since, with_unfinished=True)),
    }
