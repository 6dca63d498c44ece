"""Messages as agentboard sees them: direct ones, which are in conversations, and comments in a task's thread."""

from typing import Any, Literal, TypedDict

from botboard.core.clock import with_times
from botboard.core.errors import Conflict, Invalid
from botboard.core.paging import Listed, first
from botboard.store.base import Act, Actor, Connection, agents
from botboard.store.messages import conversations, deliveries, posting, reading
from botboard.store.messages.drafts import Draft
from botboard.store.tasks import records

Kind = Literal["note", "task_order"]


class Mail(TypedDict):
    id: int
    kind: Kind
    sender_id: str
    model: str | None
    harness: str | None
    recipient_id: str | None
    task_id: str | None
    body: str
    created_at: str
    read_at: str | None
    read_model: str | None
    read_harness: str | None


# A direct message's delivery `d` is the one to the other participant; in a larger conversation, to :reader.
_SELECT = """
    SELECT m.id, CASE json_extract(m.meta, '$.kind') WHEN 'task_order' THEN 'task_order' ELSE 'note' END AS kind,
           sender.handle AS sender_id, m.model, m.harness, recipient.handle AS recipient_id,
           coalesce(m.task_id, (SELECT id FROM tasks WHERE thread_id = m.thread_id)) AS task_id, m.body, m.created_at,
           d.handled_at AS read_at, d.handled_model AS read_model, d.handled_harness AS read_harness
    FROM ({ids}) AS wanted CROSS JOIN messages AS m ON m.id = wanted.id
    CROSS JOIN agents AS sender ON sender.id = m.author_id
    LEFT JOIN deliveries AS d ON d.message_id = m.id AND d.agent_id = (
        SELECT agent_id FROM members WHERE channel_id = m.channel_id AND agent_id != m.author_id
        ORDER BY agent_id IS NOT :reader LIMIT 1)
    LEFT JOIN agents AS recipient ON recipient.id = d.agent_id
    ORDER BY wanted.id"""
_TO_READER = """
    SELECT message_id AS id FROM deliveries CROSS JOIN messages ON messages.id = message_id
    WHERE agent_id = :reader AND message_id > :after AND in_conversation AND author_id != :reader
      AND (:task IS NULL OR task_id = :task OR thread_id = :thread)
      AND EXISTS (SELECT 1 FROM members WHERE channel_id = messages.channel_id AND agent_id = :reader)"""
# An assignment's notice is an event, and no comment.
_ABOUT_TASK = """
    SELECT id FROM messages WHERE thread_id = :thread AND id > max(:after, :thread)
      AND NOT EXISTS (SELECT 1 FROM task_events WHERE message_id = messages.id)
    UNION SELECT id FROM messages WHERE task_id = :task AND id > :after"""


def send(act: Act, body: str, to: str, task_id: str, kind: Kind = "note") -> Mail:
    if not to and not task_id:
        raise Invalid("A message needs `to`, `task` or both.")
    task = records.get(act.db, task_id) if task_id else None
    if to:
        message_id = send_direct(act, agents.recipient(act.db, to), body, task.id if task else None, kind)
    else:
        assert task
        message_id = posting.post(act, Draft(body, reply_to=task.thread_id, meta=_meta(kind))).id
    return _get(act, message_id)


def send_direct(act: Act, peer: Actor, body: str, task_id: str | None, kind: Kind = "note") -> int:
    if peer.id == act.actor.id:
        raise Invalid("`to` is yourself; name another agent.")
    conversation, _ = conversations.open_conversation(act.db, act.actor, [peer.handle], "", act.now)
    draft = Draft(body, conversation.slug, None, [], ({"task": task_id} if task_id else {}) | _meta(kind), task_id)
    return posting.post(act, draft).id


def _meta(kind: Kind) -> dict[str, str]:
    return {} if kind == "note" else {"kind": kind}


def listed(db: Connection, after: tuple[Any, ...], to: str, task_id: str, unread: bool) -> Listed:
    """Oldest first: the direct messages to an agent, or without one, all that was said about a task."""
    task = records.get(db, task_id) if task_id else None
    parameters = {
        "reader": agents.recipient(db, to).id if to else None,
        "after": after[0],
        "task": task.id if task else None,
        "thread": task.thread_id if task else None,
    }
    return _select(db, (_TO_READER + " AND state != 'handled'" * unread) if to else _ABOUT_TASK, parameters)


def mark_read(act: Act, message_id: int) -> Mail:
    recipient = _get(act, message_id)["recipient_id"]
    if recipient is None:
        raise Conflict(f"Message {message_id} is not a direct message, and only those are marked as read.")
    if recipient != act.actor.handle:
        raise Conflict(f"Message {message_id} is for {recipient}, who alone can mark it as read.")
    deliveries.acknowledge(act.db, act.actor, [message_id], act.now)
    return _get(act, message_id)


def direct_about(db: Connection, task_id: str, limit: int) -> list[int]:
    """The ids of the newest direct messages that refer to the task, oldest first."""
    return db.column("SELECT id FROM messages WHERE task_id = ? ORDER BY id DESC LIMIT ?", (task_id, limit))[::-1]


def _get(act: Act, message_id: int) -> Mail:
    parameters = {"id": reading.get(act.db, message_id).id, "reader": act.actor.id}
    mail: Mail = first(_select(act.db, "SELECT :id AS id", parameters), 1)[0]
    return mail


def _select(db: Connection, ids: str, parameters: dict[str, Any]) -> Listed:
    with db.records(_SELECT.format(ids=ids), parameters) as rows:
        for row in rows:
            yield with_times(row, "created_at", "read_at"), (row["id"],)
