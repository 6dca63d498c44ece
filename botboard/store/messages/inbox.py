"""Reading deliveries: which messages are for an agent, and who has dealt with a message."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, TypedDict, cast

from botboard.core.clock import with_times
from botboard.store.base import Actor, Connection
from botboard.store.messages import mentions
from botboard.store.messages.deliveries import Reason

# Counting stops here, so that an old inbox is as quick as a new one.
COUNT_CAP = 500
# A reply is looked for among this many of the messages that follow.
REPLY_WITHIN = 500

_UNSETTLED = ("queued", "shown")


class Delivery(TypedDict):
    handle: str
    reason: Reason
    state: Literal["queued", "shown", "handled", "failed", "stopped"]
    handled_at: str | None
    # While it is not handled: the message in which its recipient replied.
    reply_id: int | None


def count(db: Connection, actor: Actor, *, unread: bool = False) -> int:
    source = "INDEXED BY unhandled_deliveries WHERE state != 'handled' AND" if unread else "WHERE"
    sql = f"SELECT count(*) FROM (SELECT 1 FROM deliveries {source} agent_id = ? LIMIT {COUNT_CAP})"
    return int(db.value(sql, (actor.id,)))


def unshown_calls(db: Connection, actor: Actor) -> list[int]:
    """The newest mentions and conversation messages that were not yet put in front of the actor."""
    return db.column(
        f"""SELECT message_id FROM deliveries INDEXED BY unshown_calls
            WHERE state = 'queued' AND reason != 'thread' AND agent_id = ?
            ORDER BY message_id DESC LIMIT {COUNT_CAP}""",
        (actor.id,),
    )


def of_message(db: Connection, message_id: int, limit: int) -> list[Delivery]:
    """Those whom it addresses come before those who are merely in its thread."""
    sql = """SELECT agent_id, handle, reason, handled_at, CASE WHEN state = 'handled' THEN state
                    WHEN wake = 'aside' THEN 'failed' WHEN wake IN ('stopped', 'called_off') THEN 'stopped'
                    ELSE state END AS state
             FROM deliveries CROSS JOIN agents ON id = agent_id
             WHERE message_id = ? ORDER BY reason IN ('thread', 'watch'), handle LIMIT ?"""
    with db.records(sql, (message_id, limit)) as rows:
        found = rows.fetchall()
    replies = _replies(db, message_id) if any(row["state"] in _UNSETTLED for row in found) else {}
    named_since = _named_by_edits(db, message_id) if replies else {}
    for row in found:
        agent_id = row.pop("agent_id")
        own = (reply for reply in replies.get(agent_id, ()) if reply > named_since.get(agent_id, 0))
        row["reply_id"] = min(own, default=None) if row["state"] in _UNSETTLED else None
    return [cast(Delivery, with_times(row, "handled_at")) for row in found]


def _named_by_edits(db: Connection, message_id: int) -> dict[int, int]:
    """For each agent that an edit first mentioned, the newest message then. What it said before is no reply to that."""
    sql = "SELECT after_id, old_body FROM message_edits WHERE message_id = ? ORDER BY id"
    edits = db.execute(sql, (message_id,)).fetchall()
    named = mentions.resolve(db, db.value("SELECT body FROM messages WHERE id = ?", (message_id,))) if edits else {}
    return {agent_id: after_id for after_id, body in edits for agent_id in named.keys() - mentions.resolve(db, body)}


def _replies(db: Connection, message_id: int) -> dict[int, list[int]]:
    """Their ids, by author. They are not stored, so no inbox or wake changes.

    A reply is in its thread or conversation, or in its channel and mentions its author. A session speaks for its
    parent too. What the board notes in an agent's name is no reply, but for a question that the agent asked.
    """
    columns = "id, thread_id, channel_id, author_id, in_conversation"
    message = db.record(f"SELECT {columns} FROM messages WHERE id = ?", (message_id,))
    place = "channel_id" if message["in_conversation"] else "thread_id"
    sql = f"""
        WITH later (id) AS (
            SELECT * FROM (
                SELECT id FROM messages WHERE {place} = :{place} AND id > :id ORDER BY id LIMIT {REPLY_WITHIN})
            UNION SELECT m.id FROM (
                SELECT message_id, reason FROM deliveries WHERE agent_id = :author_id AND message_id > :id
                ORDER BY message_id LIMIT {REPLY_WITHIN}
            ) CROSS JOIN messages AS m ON m.id = message_id
            WHERE reason = 'mention' AND channel_id = :channel_id AND reply_to IS NULL)
        SELECT author_id, parent_id, id
        FROM later CROSS JOIN messages USING (id) LEFT JOIN cli_sessions ON agent_id = author_id
        WHERE notice IS NULL OR meta = '{{"kind":"ask"}}'"""
    replies = defaultdict(list)
    for author_id, parent_id, reply_id in db.execute(sql, message).fetchall():
        for speaker in {author_id, parent_id or author_id}:
            replies[speaker].append(reply_id)
    return replies


def addressed(db: Connection, message_ids: Iterable[int], limit: int) -> dict[int, list[Delivery]]:
    found = {message_id: of_message(db, message_id, limit) for message_id in message_ids}
    return {key: [own for own in rows if own["reason"] not in ("thread", "watch")] for key, rows in found.items()}
