"""The workers of bot_board's threads. Here a thread that someone has taken is a task."""

from collections.abc import Container, Iterator

from botboard.core.clock import DAY
from botboard.store.base import Act, Connection, agents
from botboard.store.base.old_file import OldFile, seconds
from botboard.store.messages import reading, threads
from botboard.store.tasks import claims, records
from botboard.store.tasks.model import DEFAULT_TTL, Status, Task

# A claim there never ended. Were an old one a live task here, it would expire and wait for a person.
QUIET_DAYS = 7


def workers(old: OldFile) -> dict[int, tuple[int, int]]:
    """By thread: its worker's id, and since when."""
    rows = old.rows("thread_workers")
    return {row["thread_id"]: (row["agent_id"], seconds(row["claimed_at"])) for row in rows}


def import_workers(old: OldFile, db: Connection, seed_threads: Container[int], now: float) -> Iterator[str]:
    """After the channels were archived. The requests to seed a group are made into tasks with their groups."""
    taken, completed, closed = workers(old), set(), 0
    for row in old.rows("thread_completions"):
        if row.optional("thread_id") in taken:
            completed.add(row["thread_id"])
        else:
            old.leave("thread_completions")
    newest = old.db.value("SELECT max(created_at) FROM messages")
    for thread_id, (agent_id, since) in taken.items():
        if thread_id in seed_threads:
            continue
        thread, handle = (
            threads.containing(db, thread_id),
            db.value("SELECT handle FROM agents WHERE id = ?", (agent_id,)),
        )
        if not (thread and handle) or records.of_thread(db, thread.id):
            old.leave("thread_workers")
            continue
        act = Act(db, agents.actor_named(db, handle), since)
        task = claims.task_for(act, reading.get(db, thread.id))
        last_post = db.value("SELECT max(created_at) FROM messages WHERE thread_id = ?", (thread.id,))
        is_over = records.is_archived(db, task) or max(last_post, since) < seconds(newest) - QUIET_DAYS * DAY
        status: Status = "done" if thread_id in completed else "cancelled" if is_over else "in_progress"
        records.insert(act, held_by(task, handle, status, now))
        closed += status == "cancelled"
    if closed:
        yield (
            f"Threads that had a worker and no recorded end, and were archived or quiet for {QUIET_DAYS} days,"
            f" are cancelled tasks that an admin can reopen: {closed:,}."
        )


def held_by(task: Task, handle: str, status: Status, now: float) -> Task:
    """A claim that is still live starts its lease anew."""
    if status != "in_progress":
        return task._replace(status=status, assignee=handle, finished_at=now)
    lease = task._replace(claimed_at=now, claim_expires_at=now + DEFAULT_TTL, ttl=DEFAULT_TTL)
    return lease._replace(status=status, assignee=handle)
