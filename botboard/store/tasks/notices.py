"""The messages that tasks give rise to."""

from botboard.core.database.connection import Connection
from botboard.store.base import agents
from botboard.store.base.agents import Actor
from botboard.store.messages import channels, posting
from botboard.store.messages.drafts import Draft
from botboard.store.tasks import records
from botboard.store.tasks.model import Task
from botboard.store.tasks.records import Act

QUOTED_CHARS = 1000


def open_thread(act: Act, task: Task) -> int:
    """Its text mentions nobody: a task reaches an agent by being assigned."""
    description = task.description if len(task.description) <= QUOTED_CHARS else task.description[:QUOTED_CHARS] + "…"
    body = f"Task: {task.title}\n\n{description}".strip()
    draft = Draft(body, task.channel or channels.TASKS, None, [], {"task": task.id}, notifies={})
    return posting.post(act.db, act.actor, draft, act.now).id


def open_missing_threads(db: Connection, now: float) -> None:
    """workboard writes no messages into a file of its own, so they are added when such a file is served."""
    for task in records.select(db, "thread_id IS NULL ORDER BY number"):
        thread_id = open_thread(Act(db, agents.actor_named(db, task.created_by), now), task)
        db.execute("UPDATE tasks SET thread_id = ? WHERE number = ?", (thread_id, task.number))


def tell_assignee(act: Act, task: Task, assignee: Actor) -> int | None:
    if assignee.id == act.actor.id:
        return None
    body = f"@{assignee.handle} task `{task.id}` is assigned to you; claim it to start: {task.title}"
    meta = {"task": task.id, "event": "assign"}
    draft = Draft(body, None, task.thread_id, [], meta, notifies={assignee.id: assignee.handle})
    return posting.post(act.db, act.actor, draft, act.now).id
