"""Deliveries: which messages are for an agent, and which of them it has dealt with."""

from collections.abc import Container, Iterable, Mapping
from typing import Literal, TypedDict, cast

import orjson

from botboard.core.clock import with_times
from botboard.core.database.connection import Connection
from botboard.store.base.agents import Actor

# Counting stops here, so that an old inbox is as quick as a new one.
COUNT_CAP = 500

# Signalled when anyone acknowledges a message, or a hook shows one.
HANDLED = "handled"

Reason = Literal["mention", "conversation", "thread", "goal", "watch"]


class Delivery(TypedDict):
    handle: str
    reason: Reason
    state: Literal["queued", "shown", "handled"]
    handled_at: str | None


def topic(agent_id: int) -> str:
    return f"inbox:{agent_id}"


def deliver(db: Connection, message_id: int, recipients: Mapping[int, Reason], woken: Container[int]) -> None:
    db.executemany(
        "INSERT INTO deliveries (agent_id, message_id, reason, wake) VALUES (?, ?, ?, ?)",
        [
            (agent_id, message_id, reason, "due" if agent_id in woken else None)
            for agent_id, reason in recipients.items()
        ],
    )


def acknowledge(db: Connection, actor: Actor, message_ids: Iterable[int], now: float) -> list[int]:
    """Mark messages as handled. Returns those of them that are in the actor's inbox, whether handled before or not."""
    among = "agent_id = ? AND message_id IN (SELECT value FROM json_each(?))"
    parameters = (actor.id, orjson.dumps(list(message_ids)).decode())
    stamp = "state = 'handled', handled_at = ?, handled_model = ?, handled_harness = ?"
    sql = f"UPDATE deliveries SET {stamp} WHERE state != 'handled' AND {among}"
    if db.execute(sql, (now, actor.model, actor.harness, *parameters)).rowcount:
        db.signal(HANDLED)
    return db.column(f"SELECT message_id FROM deliveries WHERE {among} ORDER BY message_id", parameters)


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


def mark_shown(db: Connection, actor: Actor, message_ids: Iterable[int]) -> None:
    changed = db.executemany(
        "UPDATE deliveries SET state = 'shown' WHERE agent_id = ? AND message_id = ? AND state = 'queued'",
        [(actor.id, message_id) for message_id in message_ids],
    )
    if changed.rowcount > 0:
        db.signal(topic(actor.id))


def of_message(db: Connection, message_id: int, limit: int) -> list[Delivery]:
    """Those whom it addresses come before those who are merely in its thread."""
    sql = """SELECT handle, reason, state, handled_at FROM deliveries CROSS JOIN agents ON id = agent_id
             WHERE message_id = ? ORDER BY reason IN ('thread', 'watch'), handle LIMIT ?"""
    with db.records(sql, (message_id, limit)) as rows:
        return [cast(Delivery, with_times(row, "handled_at")) for row in rows]


def addressed(db: Connection, message_ids: Iterable[int], limit: int) -> dict[int, list[Delivery]]:
    found = {message_id: of_message(db, message_id, limit) for message_id in message_ids}
    return {key: [own for own in rows if own["reason"] not in ("thread", "watch")] for key, rows in found.items()}
