"""Recording that the remote has a task's work, which alone makes such a task done."""

from contextlib import suppress

from botboard.core.errors import Refusal
from botboard.store.base import Act
from botboard.store.delivery import changes
from botboard.store.delivery.changes import Change
from botboard.store.messages import posting
from botboard.store.tasks import model, records
from botboard.store.tasks.model import Task


def record(act: Act, task: Task, change: Change | None, head: str | None, commit: str, more: str) -> None:
    """`more` is a sentence for its thread."""
    if change and change.stage != "merged":
        changes.apply(act.db, change, changes.Transition.MERGE, act.now, head=head, merged_commit=commit, holder=None)
    note = f"Merged as {commit[:12]}."
    # Its channel may be archived.
    with suppress(Refusal):
        posting.record(act, task.thread_id, f"{note} {more}", {"task": task.id})
    if task.status != "done":
        records.apply(act, records.get(act.db, task.id), model.Transition.MERGE, note)
