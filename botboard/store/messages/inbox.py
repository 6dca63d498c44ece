"""Reading deliveries: which messages are for an agent, and who has dealt with a message."""

from collections.abc import Iterable
from typing import Literal, TypedDict, cast

from botboard.core.clock import with_times
from botboard.store.base import Actor, Connection
from botboard.store.messages.deliveries import Reason

# Counting stops here, so that an old inbox is as quick as a new one.
COUNT_CAP = 500


class Delivery(TypedDict):
    handle: str
    reason: Reason
    state: Literal["queued", "shown", "handled", "failed", "stopped"]
    handled_at: str | None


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
    sql = """SELECT handle, reason, handled_at, CASE WHEN state = 'handled' THEN state
                    WHEN wake = 'aside' THEN 'failed' WHEN wake IN ('stopped', 'called_off') THEN 'stopped'
                    ELSE state END AS state
             FROM deliveries CROSS JOIN agents ON id = agent_id
             WHERE message_id = ? ORDER BY reason IN ('thread', 'watch'), handle LIMIT ?"""
    with db.records(sql, (message_id, limit)) as rows:
        return [cast(Delivery, with_times(row, "handled_at")) for row in rows]


def addressed(db: Connection, message_ids: Iterable[int], limit: int) -> dict[int, list[Delivery]]:
    found = {message_id: of_message(db, message_id, limit) for message_id in message_ids}
    return {key: [own for own in rows if own["reason"] not in ("thread", "watch")] for key, rows in found.items()}
