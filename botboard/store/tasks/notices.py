"""The messages that tasks give rise to."""

from botboard.core import addresses
from botboard.store.base import HUMAN, Act, Actor, Connection, agents
from botboard.store.base.redactions import Redacted
from botboard.store.messages import channels, editing, mentions, posting, reading, redaction
from botboard.store.messages.drafts import Draft
from botboard.store.messages.editing import MessageEdited
from botboard.store.messages.posting import MessagePosted
from botboard.store.tasks import records, subtasks
from botboard.store.tasks.model import ACTIVE, HELD, Task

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


def tell_owner_of_edit(act: Act, task: Task, reworded: list[str]) -> None:
    """When a person changes what is asked for under the hands of whoever is doing it."""
    is_anothers = task.status in ACTIVE and task.assignee != act.actor.handle and not task.run_id
    if reworded and is_anothers and act.actor.kind == HUMAN and not records.is_archived(act.db, task):
        owner = agents.actor_named(act.db, task.assignee or "")
        body = f"@{owner.handle} I changed the {' and '.join(reworded)} of the task `{task.id}`; read it again."
        posting.tell(act, owner, task.thread_id, body, {"task": task.id, "event": "edit"})


def pass_mentions_on(act: Act, task: Task, note: str) -> int | None:
    """A note that mentions someone is also posted in the task's thread, so that it reaches them."""
    if task.thread_id and (mentioned := mentions.resolve(act.db, note)) and not records.is_archived(act.db, task):
        return posting.post(act, Draft(note, None, task.thread_id, [], {"task": task.id}, notifies=mentioned)).id
    return None


def pass_reply_down(db: Connection, event: MessagePosted) -> None:
    """What a person says on a parent goes to the owners of its unfinished subtasks. The rest get it in a prompt."""
    act, reply = event.act, event.message
    if not (event.thread and event.is_typed and act.actor.kind == HUMAN) or reply.mentions:
        return
    parent = records.of_thread(db, reply.thread_id)
    for _, subtask in subtasks.descendants(db, parent) if parent else ():
        handle = subtask.assignee if subtask.status in HELD else subtasks.BOT_LOOKING_AT(db, subtask.thread_id or 0)
        if parent and handle and not subtask.is_waiting and not records.is_archived(db, subtask):
            body = f"{reply.body}\n\n*Said on the parent task, [{parent.id}]({addresses.task(parent.id)}).*"
            posting.tell(act, agents.actor_named(db, handle), subtask.thread_id, body, {"copy_of": reply.id})


def edit_copies(db: Connection, event: MessageEdited) -> None:
    for copy in (reading.get(db, copy_id) for copy_id in _copies_of(db, event.message.id)):
        if copy.body.startswith(event.old_body):
            editing.edit_copy(
                event.act, copy, event.message, event.message.body + copy.body.removeprefix(event.old_body)
            )


def redact_copies(db: Connection, event: Redacted) -> None:
    for copy_id in _copies_of(db, event.id) if event.kind == "message" else ():
        redaction.redact(event.act, copy_id)


def _copies_of(db: Connection, message_id: int) -> list[int]:
    sql = """SELECT id FROM messages WHERE id > ?1 AND id <= ?1 + ?2 AND json_extract(meta, '$.copy_of') = ?1
             AND author_id = (SELECT author_id FROM messages WHERE id = ?1)"""
    return db.column(sql, (message_id, subtasks.MAX_DESCENDANTS))


def report_result(act: Act, task: Task) -> None:
    """To the person who asked, in their thread, unless its note is there already."""
    note, root = records.last_note(act.db, task), reading.get(act.db, task.thread_id or 0)
    if note and not mentions.resolve(act.db, note) and not records.is_archived(act.db, task):
        asker = agents.actor_named(act.db, root.author)
        notifies = {asker.id: asker.handle} if asker.kind == HUMAN and asker.id != act.actor.id else {}
        meta = {"task": task.id, "is_result": True}
        posting.post(act, Draft(note, None, root.id, [], meta, notifies=notifies, notice="record"))
