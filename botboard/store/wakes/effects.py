"""What a turn came to: whether it produced anything, which tasks it worked on, and whether one of them moved on."""

from typing import TYPE_CHECKING

from botboard.core.database.connection import Connection
from botboard.store.tasks.model import Task

if TYPE_CHECKING:
    from botboard.store.base.agents import Actor


def note_task_change(db: Connection, actor: "Actor", before: Task | None, task: Task, kind: str) -> None:
    turn_id = db.value("SELECT id FROM turns WHERE agent_id = ? AND ended_at IS NULL", (actor.id,))
    if turn_id and kind != "renew":
        db.execute("UPDATE turns SET has_produced = 1 WHERE id = ?", (turn_id,))
    if turn_id and task.thread_id and task.assignee == actor.handle:
        db.execute("INSERT OR IGNORE INTO turn_items VALUES (?1, ?2, ?2, 'task')", (turn_id, task.thread_id))
    if before and _is_progress(before, task):
        note_progress(db, actor, task)


def _is_progress(before: Task, task: Task) -> bool:
    has_new_link = task.pr_url not in (None, before.pr_url) or task.issue_url not in (None, before.issue_url)
    return has_new_link or (task.status != before.status and task.status in ("review", "done"))


def note_progress(db: Connection, actor: "Actor", task: Task) -> None:
    """It ends the streak at the actor's own turn, and at the last one that was about the task."""
    db.execute(
        """UPDATE turns SET is_in_streak = 0 WHERE id IN (
               SELECT id FROM turns WHERE agent_id = ? AND ended_at IS NULL
               UNION ALL SELECT max(turn_id) FROM turn_items WHERE thread_id = ?)""",
        (actor.id, task.thread_id),
    )


def conclude(db: Connection, turn_id: int) -> None:
    """Task changes were noted as they came. This adds posts and findings."""
    db.execute(
        """UPDATE turns SET has_produced = coalesce(has_produced, 0)
               OR EXISTS (SELECT 1 FROM messages INDEXED BY messages_by_author
                          WHERE author_id = agent_id AND id > sees_through AND json_extract(meta, '$.launcher') IS NULL)
               OR EXISTS (SELECT 1 FROM (SELECT author, created_at AS found_at FROM findings ORDER BY id DESC LIMIT 200)
                          JOIN agents ON handle = author WHERE agents.id = agent_id AND found_at >= started_at)
           WHERE id = ?""",
        (turn_id,),
    )
