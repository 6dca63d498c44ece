"""The messages that tasks give rise to."""

from botboard.store.base import Act, Actor, Connection, agents
from botboard.store.messages import channels, posting
from botboard.store.tasks import records
from botboard.store.tasks.model import Task

QUOTED_CHARS = 1000


def open_thread(act: Act, task: Task) -> int:
    """Its text mentions nobody: a task reaches an agent by being assigned."""
    description = task.description if len(task.description) <= QUOTED_CHARS else task.description[:QUOTED_CHARS] + "…"
    body = f"Task: {task.title}\n\n{description}".strip()
    return posting.record(act, task.channel or channels.TASKS, body, {"task": task.id}).id


def open_missing_threads(db: Connection, now: float) -> None:
    """workboard writes no messages into a file of its own, so they are added when such a file is served."""
    for task in records.select(db, "thread_id IS NULL ORDER BY number"):
        thread_id = open_thread(Act(db, agents.actor_named(db, task.created_by), now), task)
        db.execute("UPDATE tasks SET thread_id = ? WHERE number = ?", (thread_id, task.number))


def tell_assignee(act: Act, task: Task, assignee: Actor) -> int | None:
    if assignee.id == act.actor.id:
        return None
    body = f"@{assignee.handle} task `{task.id}` is assigned to you; claim it to start: {task.title}"
    return posting.tell(act, assignee, task.thread_id, body, {"task": task.id, "event": "assign"}, "assignment").id
