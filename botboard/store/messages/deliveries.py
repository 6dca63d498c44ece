"""A delivery is one message in one inbox: what its agent has seen (`state`), and whether a bot runs (`wake`)."""

from collections.abc import Container, Iterable, Mapping, Sequence
from enum import Enum
from typing import Literal, NamedTuple

from botboard.store.base import Actor, Connection, publish

Reason = Literal["mention", "conversation", "thread", "goal", "watch"]

OF_MESSAGE = "agent_id = ? AND message_id = ?"
OF_MESSAGES = "agent_id = ? AND message_id IN (SELECT value FROM json_each(?))"
# A bot is to run for it, and never has.
UNTRIED = "state = 'queued' AND wake IN ('due', 'held') AND tries = 0 AND turn_id IS NULL"


class Transition(Enum):
    """The column, the values that it may have, and the one that it gets. A delivery that is handled stays as it is."""

    SHOW = "state", ("queued", "shown"), "shown"
    REQUEUE = "state", ("shown",), "queued"
    HANDLE = "state", ("queued", "shown"), "handled"
    WAKE = "wake", (), "due"
    POSTPONE = "wake", ("due",), "due"
    SET_ASIDE = "wake", ("due",), "aside"
    STOP = "wake", ("due", "held"), "stopped"
    CALL_OFF = "wake", ("due", "held", "aside"), "called_off"
    RETRY = "wake", ("aside", "stopped"), "due"
    HOLD = "wake", ("due",), "held"
    RESUME = "wake", ("held",), "due"
    MUTE = "wake", ("due", "aside", "held", "stopped"), None


class DeliveriesChanged(NamedTuple):
    transition: Transition


def apply(db: Connection, transition: Transition, condition: str, *parameters: object, **columns: object) -> int:
    """To those that meet the condition and allow it. Returns how many did."""
    column, sources, target = transition.value
    allowed = f"{column} IN ({str(list(sources))[1:-1]}) AND {column} IS NOT NULL" if sources else f"{column} IS NULL"
    where = f"state != 'handled' AND {allowed} AND {condition}"
    if count := db.update("deliveries", where, parameters, **{column: target}, **columns):
        publish(db, DeliveriesChanged(transition))
    return count


def create(db: Connection, message_id: int, recipients: Mapping[int, Reason], woken: Container[int]) -> None:
    rows = [(agent, message_id, reason, "due" if agent in woken else None) for agent, reason in recipients.items()]
    db.executemany("INSERT INTO deliveries (agent_id, message_id, reason, wake) VALUES (?, ?, ?, ?)", rows)


def create_anew(db: Connection, message_id: int, recipients: Mapping[int, Reason], woken: Container[int]) -> None:
    """For a message that now asks more of them than it did when it came by, even if they have handled it."""
    db.executemany(f"DELETE FROM deliveries WHERE {OF_MESSAGE}", [(agent, message_id) for agent in recipients])
    create(db, message_id, recipients, woken)


def take_back(db: Connection, agent_id: int, message_id: int) -> bool:
    return db.execute(f"DELETE FROM deliveries WHERE {OF_MESSAGE} AND {UNTRIED}", (agent_id, message_id)).rowcount > 0


def reasons(db: Connection, message_id: int) -> dict[int, Reason]:
    return dict(db.execute("SELECT agent_id, reason FROM deliveries WHERE message_id = ?", (message_id,)).fetchall())


def acknowledge(db: Connection, actor: Actor, message_ids: Iterable[int], now: float) -> list[int]:
    """Returns those of them that are in the actor's inbox, whether handled before or not."""
    parameters = (actor.id, str(list(message_ids)))
    stamp = {"handled_at": now, "handled_model": actor.model, "handled_harness": actor.harness}
    apply(db, Transition.HANDLE, OF_MESSAGES, *parameters, **stamp)
    return db.column(f"SELECT message_id FROM deliveries WHERE {OF_MESSAGES} ORDER BY message_id", parameters)


def mark_shown(db: Connection, person: Actor, message_ids: Sequence[int]) -> None:
    apply(db, Transition.SHOW, f"state = 'queued' AND {OF_MESSAGES}", person.id, str(message_ids))


def show_in_turn(db: Connection, agent_id: int, message_id: int, turn_id: int | None, has_held: bool = False) -> bool:
    """Whether it was still to be handled. An answer to it is what comes after it was first shown."""
    sql = f"SELECT coalesce(shown_after, ?), has_held OR ? FROM deliveries WHERE {OF_MESSAGE}"
    row = db.execute(sql, (db.newest_message_id(), has_held, agent_id, message_id)).fetchone()
    stamp = {"turn_id": turn_id, "shown_after": row[0], "has_held": row[1]} if row else {}
    return bool(apply(db, Transition.SHOW, OF_MESSAGE, agent_id, message_id, **stamp))


def leave_turn(db: Connection, turn_id: int) -> None:
    """What the turn was shown and did not handle is queued again."""
    apply(db, Transition.REQUEUE, "turn_id = ?", turn_id, shown_after=None, has_held=False)
    db.update("deliveries", "turn_id = ?", (turn_id,), turn_id=None)


def transfer(db: Connection, message_id: int, sender: Actor, receiver: Actor) -> None:
    sql = "UPDATE OR REPLACE deliveries SET agent_id = ? WHERE agent_id = ? AND message_id = ?"
    db.execute(sql, (receiver.id, sender.id, message_id))


def follow_cursor(db: Connection, agent: Actor, seen: int, held: Sequence[int], since: float, now: float) -> None:
    """Bring an inbox into line with a reader that kept its own cursor, and had put off the messages in `held`.

    An import marks every message as handled, with no time. The recent ones that the reader never got to are queued.
    Only a reply to one counts as its answer: a later post in its thread may be the end of the run that it came during.
    """
    is_read = "message_id <= ? AND message_id NOT IN (SELECT value FROM json_each(?))"
    given = (agent.id, seen, str(list(held)))
    apply(db, Transition.HANDLE, f"agent_id = ? AND {is_read}", *given, handled_at=now)
    is_unanswered = """EXISTS (SELECT 1 FROM messages AS m WHERE id = message_id AND created_at > ? AND NOT EXISTS (
        SELECT 1 FROM messages WHERE thread_id = m.thread_id AND m.id IN (id, reply_to) AND author_id = agent_id))"""
    missed = f"agent_id = ? AND NOT ({is_read}) AND state = 'handled' AND handled_at IS NULL AND {is_unanswered}"
    db.update("deliveries", missed, (*given, since), state="queued")
