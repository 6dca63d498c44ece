"""What a turn came to: whether it produced anything, which tasks it worked on, and whether one of them moved on."""

from botboard.store.base import Actor, Connection
from botboard.store.tasks.documents import DocumentAdded
from botboard.store.tasks.model import Task
from botboard.store.tasks.records import TaskChanged
from botboard.store.wakes import turns
from botboard.store.wakes.turns import TurnEnded


def note_task_change(db: Connection, event: TaskChanged) -> None:
    (_, actor, _), before, task, kind = event
    turn = turns.running(db, actor.id)
    if turn and kind != "renew":
        db.update("turns", "id = ?", (turn.id,), has_produced=True)
    if turn and task.thread_id and task.assignee == actor.handle:
        turns.add_item(db, turn, task.thread_id, "task")
    if before and _is_progress(before, task):
        _end_streak(db, actor, task)


def note_document(db: Connection, event: DocumentAdded) -> None:
    _end_streak(db, event.actor, event.task)


def _is_progress(before: Task, task: Task) -> bool:
    has_new_link = task.pr_url not in (None, before.pr_url) or task.issue_url not in (None, before.issue_url)
    return has_new_link or (task.status != before.status and task.status in ("review", "done"))


def _end_streak(db: Connection, actor: Actor, task: Task) -> None:
    """At the actor's own turn, and at the last one that was about the task."""
    db.execute(
        """UPDATE turns SET is_in_streak = 0 WHERE id IN (
               SELECT id FROM turns WHERE agent_id = ? AND ended_at IS NULL
               UNION ALL SELECT max(turn_id) FROM turn_items WHERE thread_id = ?)""",
        (actor.id, task.thread_id),
    )


def conclude(db: Connection, event: TurnEnded) -> None:
    """Task changes were noted as they came. This adds posts and findings."""
    db.execute(
        """UPDATE turns SET has_produced = coalesce(has_produced, 0) OR is_step
               OR EXISTS (SELECT 1 FROM messages INDEXED BY messages_by_author
                          WHERE author_id = agent_id AND id > sees_through AND notice IS NOT 'failure')
               OR EXISTS (SELECT 1 FROM (SELECT author, created_at AS found_at FROM findings ORDER BY id DESC LIMIT 200)
                          JOIN agents ON handle = author WHERE agents.id = agent_id AND found_at >= started_at)
           WHERE id = ?""",
        (event.turn.id,),
    )
