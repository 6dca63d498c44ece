"""The loop guard. Each turn notes the turn whose message woke it, so a streak is followed across threads and bots.

A streak is a run of turns that bots caused. It ends at a turn that a person caused or that made progress on a task.
"""

import json
from typing import Literal, NamedTuple, TypedDict

from botboard.core.clock import HOUR, iso
from botboard.core.errors import Forbidden, NotFound
from botboard.store.base import HUMAN, Actor, Connection, publish
from botboard.store.base.agents import RESERVED_HANDLES
from botboard.store.messages import deliveries
from botboard.store.messages.model import Message
from botboard.store.messages.posting import MessagePosted
from botboard.store.wakes import offers
from botboard.store.wakes.brakes import holds
from botboard.store.wakes.standbys import Standby

LONGEST_STREAK = 1000
MAX_LISTED = 100

_HELD = "wake = 'held' AND wake IS NOT NULL AND state != 'handled'"
_MEMBERS = "(SELECT agent_id FROM loop_members WHERE loop_id = ?)"


class Loop(TypedDict):
    id: int
    bots: list[str]
    turns: int
    # The first that was kept from waking anyone, and how many wait now.
    message_id: int
    held: int
    tripped_at: str


class Link(NamedTuple):
    turn_id: int
    agent_id: int
    # Of the message that woke it.
    author_id: int


class Cause(NamedTuple):
    is_a_bot: bool
    # Newest first.
    streak: list[Link]


def cause_of(db: Connection, message: Message) -> Cause:
    if message.author_kind == HUMAN or message.author in RESERVED_HANDLES:
        return Cause(False, [])
    turn = _turn_that_posted(db, message.id) or _turn_that_it_answers(db, message)
    if turn is None or _person_wrote(db, message.thread_id, turn[1]):
        return Cause(True, [])
    return Cause(True, _streak_up_to(db, turn[0]))


def cause_of_reminder(db: Connection, thread_id: int) -> Cause:
    """It carries on the streak of the last turn on its task, or asking a colleague for news would never end."""
    streak = _streak_up_to(db, db.value("SELECT max(turn_id) FROM turn_items WHERE thread_id = ?", (thread_id,)))
    return Cause(bool(streak), streak)


def _streak_up_to(db: Connection, turn_id: int | None) -> list[Link]:
    rows = db.execute(
        f"""WITH RECURSIVE streak AS (
                SELECT id, agent_id, message_id, caused_by FROM turns WHERE id = ? AND is_in_streak
                UNION ALL SELECT t.id, t.agent_id, t.message_id, t.caused_by
                FROM streak JOIN turns AS t ON t.id = streak.caused_by WHERE t.is_in_streak LIMIT {LONGEST_STREAK})
            SELECT streak.id, agent_id, author_id FROM streak CROSS JOIN messages AS m ON m.id = message_id""",
        (turn_id,),
    )
    return [Link(*row) for row in rows.fetchall()]


def _turn_that_posted(db: Connection, message_id: int) -> tuple[int, int] | None:
    """Its id, and the newest message when it began."""
    row: tuple[int, int] | None = db.execute(
        """SELECT t.id, sees_through FROM messages AS m CROSS JOIN turns AS t ON t.id = (
               SELECT id FROM turns INDEXED BY turns_by_bot_and_start
               WHERE agent_id = m.author_id AND started_at < m.created_at + 1 AND sees_through < m.id
               ORDER BY started_at DESC, id DESC LIMIT 1)
           WHERE m.id = ? AND coalesce(ended_at, m.created_at) >= m.created_at""",
        (message_id,),
    ).fetchone()
    return row


def _turn_that_it_answers(db: Connection, message: Message) -> tuple[int, int] | None:
    """An agent with no launcher has no turns, and is still half of a loop if it keeps answering a bot."""
    where = "channel_id = (SELECT channel_id FROM messages WHERE id = ?1)" if message.participants else "thread_id = ?2"
    previous = db.value(
        f"""SELECT id FROM (SELECT id, created_at FROM messages WHERE {where} AND id < ?1 AND ?2
                            ORDER BY id DESC LIMIT 1) WHERE created_at > ?3""",
        (message.id, message.thread_id, message.created_at - HOUR),
    )
    return _turn_that_posted(db, previous) if previous else None


def _person_wrote(db: Connection, thread_id: int, after: int) -> bool:
    sql = """SELECT 1 FROM messages AS m INDEXED BY messages_by_thread CROSS JOIN agents ON agents.id = author_id
             WHERE thread_id = ? AND m.id > ? AND kind = ?"""
    return bool(db.value(sql, (thread_id, after, HUMAN)))


def stops(db: Connection, bot: Standby, message: Message, cause: Cause, limit: int, now: float) -> bool:
    """Whether the message may not wake this bot. A bot that had no part in the streak is a bystander, and is woken."""
    if message.author in bot.loop_mates:
        return True
    if not limit or len(cause.streak) < limit:
        return False
    # The author of the message that set it off may have had no other part in it.
    members = {link.agent_id for link in cause.streak} | {link.author_id for link in cause.streak[:-1]}
    members.add(db.value("SELECT author_id FROM messages WHERE id = ?", (message.id,)))
    if bot.agent_id not in members:
        return False
    _trip(db, members, message, cause, now)
    return True


def _trip(db: Connection, members: set[int], message: Message, cause: Cause, now: float) -> None:
    """Loops that share a bot are one, so that a person is told once."""
    among = "agent_id IN (SELECT value FROM json_each(?))"
    known = db.column(f"SELECT DISTINCT loop_id FROM loop_members WHERE {among} ORDER BY 1", (str(list(members)),))
    row = {"first_turn": cause.streak[-1].turn_id, "message_id": message.id, "turns": len(cause.streak)}
    loop_id = known[0] if known else db.insert("loops", **row, tripped_at=now)
    for other in known[1:]:
        db.execute("UPDATE loop_members SET loop_id = ? WHERE loop_id = ?", (loop_id, other))
        db.execute("DELETE FROM loops WHERE id = ?", (other,))
    # A reminder's message may be a person's or the board's, and neither is ever held.
    sql = """INSERT OR IGNORE INTO loop_members SELECT id, ?2 FROM agents WHERE id = ?1 AND kind != ?3
             AND handle NOT IN (SELECT value FROM json_each(?4))"""
    db.executemany(sql, [(member, loop_id, HUMAN, json.dumps(list(RESERVED_HANDLES))) for member in members])
    publish(db, holds.BrakesChanged())


def hear_person(db: Connection, event: MessagePosted) -> None:
    """A person's message resumes a loop whose bots woke each other in that thread or conversation, or wait to."""
    if event.act.actor.kind == HUMAN and event.message.participants:
        _resume_in(db, event.act.actor, "channel", event.channel_id)
    if event.act.actor.kind == HUMAN and event.thread:
        _resume_in(db, event.act.actor, "thread", event.thread.id)


def _resume_in(db: Connection, person: Actor, place: Literal["thread", "channel"], place_id: int) -> None:
    sql = f"""
        WITH members AS (SELECT agent_id FROM loop_members WHERE loop_id = ?1)
        SELECT 1 FROM (
            SELECT message_id, 1 AS is_its_own FROM loops WHERE id = ?1
            UNION ALL SELECT i.message_id, why = 'reminder' FROM turns AS t CROSS JOIN turn_items AS i ON turn_id = t.id
            WHERE t.id >= (SELECT first_turn FROM loops WHERE id = ?1) AND is_in_streak AND agent_id IN members
            UNION ALL SELECT message_id, 0 FROM members CROSS JOIN deliveries INDEXED BY waking_deliveries
            USING (agent_id) WHERE {_HELD}
        ) CROSS JOIN messages AS m ON m.id = message_id
        WHERE m.{place}_id = ?2 AND (is_its_own OR author_id IN members)"""
    for loop_id in db.column("SELECT id FROM loops"):
        if db.value(sql, (loop_id, place_id)):
            resume(db, person, loop_id, drop_held=False)


def resume(db: Connection, person: Actor, loop_id: int, *, drop_held: bool) -> None:
    """With `drop_held`, what waited stays in the inboxes and wakes nobody."""
    if person.kind != HUMAN:
        raise Forbidden("Only a person can let bots wake each other again.")
    first_turn = db.value("SELECT first_turn FROM loops WHERE id = ?", (loop_id,))
    if first_turn is None:
        raise NotFound(f"There is no loop {loop_id}; it may have been resumed.")
    db.update("turns", f"id >= ? AND agent_id IN {_MEMBERS}", (first_turn, loop_id), is_in_streak=False)
    transition = deliveries.Transition.MUTE if drop_held else deliveries.Transition.RESUME
    deliveries.apply(db, transition, f"wake = 'held' AND agent_id IN {_MEMBERS}", loop_id)
    theirs = f"""state = 'waiting' AND NOT is_task AND thread_id > (SELECT sees_through FROM turns WHERE id = ?)
                 AND (SELECT author_id FROM messages WHERE id = offers.thread_id) IN {_MEMBERS}"""
    for offer in offers.select(db, theirs, first_turn, loop_id) if drop_held else ():
        offers.apply(db, offer.thread_id, offers.Transition.DISMISS)
    db.execute("DELETE FROM loops WHERE id = ?", (loop_id,))
    publish(db, holds.BrakesChanged())


def listed(db: Connection) -> list[Loop]:
    sql = f"""SELECT id, turns, message_id, tripped_at,
                     (SELECT json_group_array(handle) FROM loop_members JOIN agents ON agents.id = agent_id
                      WHERE loop_id = loops.id) AS bots,
                     (SELECT count(*) FROM loop_members CROSS JOIN deliveries INDEXED BY waking_deliveries
                      USING (agent_id) WHERE loop_id = loops.id AND {_HELD}) AS held
              FROM loops ORDER BY id LIMIT {MAX_LISTED}"""
    with db.records(sql) as rows:
        return [
            row | {"bots": sorted(json.loads(row["bots"])), "tripped_at": iso(int(row["tripped_at"]))} for row in rows
        ]
