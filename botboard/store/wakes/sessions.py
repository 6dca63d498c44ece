"""A piece of work is a thread or a conversation. A bot has a session for each, and the model that its task asks for."""

from botboard.core import models
from botboard.store.base import Connection
from botboard.store.messages.model import Message
from botboard.store.tasks.model import Task
from botboard.store.wakes.standbys import Standby


def work_of(root: Message) -> str:
    """With its time, since a board that was restored from a backup gives an id out again."""
    return root.channel if root.participants else f"thread-{root.id}-{root.created_at}"


def last_in_thread(db: Connection, bot: Standby, thread_id: int) -> str | None:
    sql = """SELECT session FROM turn_items JOIN turns ON turns.id = turn_id
             WHERE thread_id = ? AND agent_id = ? AND session IS NOT NULL AND cause != 'review'
             ORDER BY turn_id DESC LIMIT 1"""
    session: str | None = db.value(sql, (thread_id, bot.agent_id))
    return session


def model_and_effort(bot: Standby, task: Task | None) -> tuple[str | None, str | None]:
    """A task's choice is passed over by a bot of another harness, and by a launcher too old to act on it."""
    harness, model = models.split(task.model if task else None)
    if task is None or bot.session_scope is None or harness not in (None, bot.harness):
        return bot.model, bot.effort
    return model or bot.model, task.effort or bot.effort
