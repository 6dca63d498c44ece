"""Moving a task to another channel. A message never changes its channel, so the task gets a new thread there."""

from botboard.core import addresses
from botboard.core.errors import Forbidden
from botboard.store.base import Act, Connection
from botboard.store.messages import channels, drafts, posting, reading
from botboard.store.tasks import fan_outs, guards, notices, records, subtasks
from botboard.store.tasks.model import Task
from botboard.store.tasks.records import Changed


def move(act: Act, task_id: str, revision: int | None, channel: str) -> Changed:
    """With those of its subtasks that are in the same place and could move by themselves. Empty is no channel."""
    task = guards.current(act, task_id, revision)
    slug = channels.existing(act.db, channel) if channel.strip() else None
    require_may_move(act, task)
    if slug == task.channel:
        raise guards.refusal(act, task, f"it is in {slug or 'no channel'} already")
    children = [subtask.id for subtask in subtasks.unfinished_below(act.db, task) if subtask.channel == task.channel]
    changed = _move(act, task, slug)
    for subtask_id in fan_outs.begin(act, "parent_moved", task.id, children):
        move_subtask(act, task.id, subtask_id)
    return changed


def move_subtask(act: Act, parent_id: str, task_id: str) -> None:
    subtask, slug = records.get(act.db, task_id), records.get(act.db, parent_id).channel
    if subtask.channel != slug and not _hindrance(act.db, subtask):
        _move(act, subtask, slug)


def require_may_move(act: Act, task: Task) -> None:
    if why := _hindrance(act.db, task):
        raise guards.refusal(act, task, why)
    if records.is_archived(act.db, task) and not guards.oversees(act, task):
        raise Forbidden(f"Only an admin, or an operator of its project, can move a task out of {task.channel}.")
    guards.require_say(act, task)


def former_threads(db: Connection, task: Task) -> list[int]:
    sql = "SELECT json_extract(data, '$.before.thread_id') FROM task_events WHERE task_id = ? AND kind = 'move'"
    return db.column(sql, (task.id,))


def moved_from(db: Connection, thread_id: int) -> Task | None:
    left = "SELECT task_id FROM task_events WHERE kind = 'move' AND json_extract(data, '$.before.thread_id') = ?"
    return next(iter(records.select(db, f"id IN ({left})", (thread_id,))), None)


def _hindrance(db: Connection, task: Task) -> str | None:
    if task.status != "open":
        return "only a task that nobody has can be moved, so release it first"
    if task.run_id or not task.thread_id:
        return "a task of a workboard run is in no channel"
    if task.change:
        return "it has a change in its project's repository, so it stays there"
    if bot := subtasks.BOT_LOOKING_AT(db, task.thread_id):
        return f"{bot} is looking at it, so wait for that run to end"
    is_seed = reading.get(db, task.thread_id).meta.get("kind") == drafts.SEED_KIND
    return "a request for a group's context stays where it is" if is_seed else None


def _move(act: Act, task: Task, slug: str | None) -> Changed:
    thread_id, meta = notices.open_thread(act, task._replace(channel=slug)), {"task": task.id}
    posting.record(act, thread_id, f"Moved here. Its earlier thread is #{task.thread_id}.", meta)
    if not records.is_archived(act.db, task):
        went_on = f"[This task]({addresses.task(task.id)}) was moved, and goes on in #{thread_id}."
        posting.record(act, task.thread_id, went_on, meta)
    act.db.update("tasks", "origin = ?", (task.thread_id,), origin=thread_id)
    return records.change(act, task, "move", channel=slug, thread_id=thread_id)
