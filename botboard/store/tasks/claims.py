"""Two ways to take work without naming a task: the most urgent one, or the thread that asks for it."""

import secrets
from collections.abc import Iterable
from contextlib import closing

from botboard.core.errors import Forbidden
from botboard.store.base import Act, Connection
from botboard.store.messages import reading
from botboard.store.messages.model import Message
from botboard.store.tasks import guards, lifecycle, records
from botboard.store.tasks.model import ACTIVE, DEFAULT_TTL, UNCLAIMED, Task
from botboard.store.tasks.records import Changed


def claim_next(act: Act, traits: list[str], ttl: float) -> Changed | None:
    """Of the tasks that are ready or assigned to the actor, with all these traits: the lowest priority, then oldest."""
    queues = (traits[0] if traits else "any", f"for:{act.actor.handle}".lower())
    firsts = list(filter(None, (_first_in(act, queue, traits) for queue in queues)))
    if not firsts:
        return None
    return lifecycle.claim(act, min(firsts, key=lambda task: (task.priority, task.number)).id, None, ttl)


def claim_thread(act: Act, message_id: int, ttl: float) -> Changed:
    root = reading.get(act.db, reading.get(act.db, message_id).thread_id)
    if root.participants and act.actor.handle not in root.participants:
        raise Forbidden(f"Only its participants can claim a thread in {root.channel}.")
    task = records.of_thread(act.db, root.id) or records.insert(act, task_for(act, root)).task
    return lifecycle.claim(act, task.id, None, ttl)


def become_worker(act: Act, message_id: int) -> Task:
    """A claim as bot_board has it: whoever had the thread may ask again, and nobody takes it over from them."""
    task = records.of_thread(act.db, reading.get(act.db, message_id).thread_id)
    if task is None or task.assignee != act.actor.handle or task.status in UNCLAIMED:
        return claim_thread(act, message_id, DEFAULT_TTL).task
    if task.is_expired(act.now):
        return lifecycle.reclaim(act, task.id, None, DEFAULT_TTL).task
    if task.status in ACTIVE:
        return task._replace(claim_expires_at=lifecycle.extend_lease(act.db, task, act.now))
    return task


def task_for(act: Act, root: Message) -> Task:
    """The task that a thread becomes, not yet stored."""
    task_id = f"thread-{root.id}"
    if records.find(act.db, task_id):
        task_id += f"-{secrets.token_hex(4)}"
    channel = None if root.participants else root.channel
    return Task(task_id, root.preview, act.actor.handle, act.now, act.now, channel=channel, thread_id=root.id)


def of_threads(db: Connection, root_ids: Iterable[int]) -> dict[int | None, Task]:
    tasks = records.select(db, "thread_id IN (SELECT value FROM json_each(?))", (str(list(root_ids)),))
    return {task.thread_id: task for task in tasks}


def _first_in(act: Act, queue: str, traits: list[str]) -> Task | None:
    sql = f"""
        SELECT {records.COLUMNS} FROM ready_tasks AS r INDEXED BY ready_tasks_in_order
        CROSS JOIN tasks AS t USING (number)
        WHERE queue = ? ORDER BY r.priority, r.number"""
    with closing(act.db.execute(sql, (queue,))) as rows:
        wanted = (task for task in map(records.from_row, rows) if set(traits) <= set(records.traits(task)))
        return next((task for task in wanted if not guards.reason_not_to_take(act, task)), None)
