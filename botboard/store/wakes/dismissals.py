"""Taking a bot off standby for good, so that nothing goes on waiting for it."""

from contextlib import suppress

from botboard.core.errors import Refusal
from botboard.store.base import HUMAN, Act, Actor, Connection, publish
from botboard.store.messages import channels, deliveries, posting, reading
from botboard.store.messages.model import CALLS_TO_WORK, Message
from botboard.store.tasks import asks, records, reservation_waits, reservations
from botboard.store.tasks.model import Task, Transition
from botboard.store.wakes import offers, outcomes, places, standbys, turns
from botboard.store.wakes.brakes import holds

MAX_REQUESTS = 100


def tasks_to_release(db: Connection, bot: Actor) -> list[Task]:
    """One in review has been done, and would be done twice."""
    held = "assignee = ? AND status IN ('assigned', 'in_progress', 'blocked') AND run_id IS NULL ORDER BY number"
    return records.select(db, held, (bot.handle,))


def dismiss(act: Act, bot: Actor) -> None:
    db, why = act.db, f"{act.actor.handle} removed {bot.handle}"
    if turn := turns.running(db, bot.id):
        # So that the run uses none of its work's tries.
        turns.cut(db, turn, "called_off", why, act.now)
        outcomes.abandon(db, bot.id, act.now, why)
    for task in tasks_to_release(db, bot):
        records.apply(act, records.get(db, task.id), Transition.RELEASE, f"{why}.")
    for request in _requests(db, bot):
        _pass_on(act._replace(actor=bot), request, why)
    for asked, _ in list(asks.select(db, "state = 'open' AND asker_id = ?", bot.id)):
        asks.withdraw(act._replace(actor=bot), asked["id"])
    reservation_waits.leave_all(act._replace(actor=bot))
    reservations.release(act._replace(actor=bot), "", [])
    deliveries.apply(db, deliveries.Transition.MUTE, "agent_id = ?", bot.id)
    db.execute("DELETE FROM reminders WHERE agent_id = ?", (bot.id,))
    db.execute("DELETE FROM watches WHERE agent_id = ?", (bot.id,))
    db.execute("DELETE FROM standbys WHERE agent_id = ?", (bot.id,))
    db.execute("DELETE FROM holds WHERE scope = 'bot' AND subject = ?", (bot.handle,))
    db.execute("DELETE FROM budgets WHERE scope = 'bot' AND subject = ?", (bot.handle,))
    publish(db, holds.BrakesChanged())


def _requests(db: Connection, bot: Actor) -> list[Message]:
    """What it was asked by name, or in a person's reply, and has not dealt with: the oldest of each thread."""
    sql = """SELECT message_id FROM deliveries CROSS JOIN messages AS m ON m.id = message_id
             WHERE agent_id = ? AND state != 'handled' AND wake IN ('due', 'held') AND (
                 reason IN ('mention', 'conversation')
                 OR (reason = 'thread' AND (SELECT kind FROM agents WHERE id = author_id) = ?))
             ORDER BY message_id DESC LIMIT ?"""
    asked = [reading.get(db, message_id) for message_id in db.column(sql, (bot.id, HUMAN, MAX_REQUESTS))]
    wanted = [own for own in asked if own.notice not in CALLS_TO_WORK]
    return list({own.channel if own.participants else own.thread_id: own for own in wanted}.values())[::-1]


def _pass_on(act: Act, request: Message, why: str) -> None:
    db = act.db
    sql = "SELECT 1 FROM repliers JOIN standbys USING (agent_id) WHERE thread_id = ? AND agent_id != ?"
    is_for_anyone = (
        request.id == request.thread_id
        and not request.participants
        and len(request.mentions) == 1
        and not records.of_thread(db, request.id)
        and not db.value(sql, (request.id, act.actor.id))
    )
    place, fate = places.of(db, request.channel, request.id), "Ask another if it still matters."
    if is_for_anyone and any(map(place.suits, standbys.select(db, "s.agent_id != ?", act.actor.id))):
        fate = "It is on offer to the bots that watch this channel."
    elif is_for_anyone and (place.area or place.channel == channels.HELP):
        fate = "It is on offer as soon as another bot works here."
    # Its channel may have been archived since, or its thread closed.
    with suppress(Refusal):
        posting.record(act, request.id, f"{why} before it had dealt with this. {fate}", {}, "failure")
        if is_for_anyone:
            offers.open_anew(db, request.id, request.channel, act.now)
