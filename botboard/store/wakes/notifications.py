"""What a hook tells an agent in mid-turn. A message is only marked as shown once the hook says that it printed it."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from botboard.core.clock import HOUR
from botboard.store.base import HUMAN, Act, cli_sessions
from botboard.store.messages import deliveries, reading
from botboard.store.messages.model import CALLS_TO_WORK, SILENT, Message
from botboard.store.tasks import asks, reservations
from botboard.store.wakes import leases, places, standbys, turns
from botboard.store.wakes.brakes import holds

LOOKED_AT = 50
# A hook reads the newest of an inbox and one older stretch, so one that was never acknowledged costs no more.
STRETCH = 500
# After this many, what other bots send waits for a turn, where the loop guard and the budgets count it.
MAX_IN_MID_RUN = 5
# A lease is renewed once this share of it is used, so that most tool calls write nothing.
RENEW_AFTER = 0.1

# `stop` asks whether to hold the agent, and `end` is a stop that will not be held. `aside` only renews.
Moment = Literal["work", "stop", "end", "aside"]

_UNHANDLED = "deliveries AS d INDEXED BY unhandled_deliveries CROSS JOIN messages AS m ON m.id = d.message_id"
_OWN = "d.agent_id = :me AND d.state != 'handled'"
_INBOX = f"SELECT message_id FROM deliveries AS d INDEXED BY unhandled_deliveries WHERE {_OWN}"
_FROM_START = f"{_INBOX} AND message_id >= :start ORDER BY message_id LIMIT {STRETCH}"
_NEWEST = f"{_INBOX} ORDER BY message_id DESC LIMIT {STRETCH}"
# What was posted before the agent saw the message, or before it was edited, is no answer to it.
_IS_OWN = "own.author_id = :me AND own.created_at >= coalesce(m.edited_at, 0)"
_IS_LATER = f"{_IS_OWN} AND own.id > max(m.id, coalesce(d.shown_after, 0))"
_IS_ANSWERED = f"""(
    EXISTS (SELECT 1 FROM messages AS own INDEXED BY replies_by_message WHERE own.reply_to = m.id AND {_IS_OWN})
    OR (d.state = 'shown' AND EXISTS (
        SELECT 1 FROM messages AS own INDEXED BY messages_by_thread WHERE own.thread_id = m.thread_id AND {_IS_LATER}))
    OR (d.state = 'shown' AND m.in_conversation AND EXISTS (
        SELECT 1 FROM messages AS own INDEXED BY messages_by_channel
        WHERE own.channel_id = m.channel_id AND {_IS_LATER}))
    OR (d.state = 'shown' AND EXISTS (
        SELECT 1 FROM tasks WHERE thread_id = m.thread_id AND assignee = :handle AND status != 'assigned'
        AND updated_at >= m.created_at AND (reply_to IS NULL OR m.notice = 'assignment'))))"""


class Notification(NamedTuple):
    message: Message
    # It asks for an answer: a mention, a conversation message, or a person's reply.
    is_call: bool
    was_shown: bool
    is_answered: bool
    has_held: bool
    wake: str | None
    question: asks.Question | None


def next_stretch(act: Act, start: int) -> int:
    """Where to look now, given where the last hook did. It moves on when all there was shown, and at the end wraps."""
    given = {"me": act.actor.id, "start": start}
    following = f"{_INBOX} AND message_id >= :start ORDER BY message_id LIMIT 1 OFFSET {STRETCH}"
    (after,) = act.db.execute(following, given).fetchone() or (0,)
    if not (after or start):
        return 0
    unshown = f"""SELECT 1 FROM {_UNHANDLED} WHERE {_OWN} AND d.message_id IN ({_FROM_START})
                  AND d.state = 'queued' AND m.author_id != :me LIMIT 1"""
    return start if act.db.execute(unshown, given).fetchone() else int(after)


def gather(act: Act, moment: Moment, start: int) -> list[Notification]:
    """Oldest first. At a stop there is either nothing, or a reason to hold the agent."""
    _renew_leases(act)
    if moment == "aside":
        return []
    bot = standbys.find(act.db, act.actor.id)
    if bot and bot.launcher:
        items = list(_for_its_turn(act, bot))
    else:
        if moment != "end":
            take_over_from_parent(act)
        settle(act, start, is_over=moment != "work")
        items = _items(act, "d.state = 'queued' OR NOT d.has_held" if moment == "stop" else "d.state = 'queued'", start)
    if moment == "work":
        return [item for item in items if not item.was_shown]
    unanswered = [item for item in items if item.is_call and not item.is_answered and not item.has_held]
    if moment == "end" or not unanswered:
        return []
    return [*unanswered, *(item for item in items if not item.was_shown and item not in unanswered)]


def mark_shown(act: Act, message_ids: Iterable[int], has_held: bool = False) -> None:
    """What a launched bot is shown belongs to its turn, and so comes back if that fails."""
    db, turn = act.db, turns.running(act.db, act.actor.id)
    bot = standbys.find(db, act.actor.id)
    if bot and bot.launcher and not turn:
        return
    for message_id in message_ids:
        if deliveries.show_in_turn(db, act.actor.id, message_id, turn.id if turn else None, has_held) and turn:
            turns.add_item(db, turn, message_id, "mid_run")
            if reading.get(db, message_id).author_kind == HUMAN:
                db.execute("UPDATE turns SET is_in_streak = 0 WHERE id = ?", (turn.id,))


def settle(act: Act, start: int = 0, *, is_over: bool = False) -> None:
    """Acknowledge what was answered, and at the end of a turn also what was shown and asked for nothing."""
    if not turns.running(act.db, act.actor.id):
        items = _items(act, f"{_IS_ANSWERED} OR (d.state = 'shown' AND NOT d.has_held AND {int(is_over)})", start)
        if done := [item.message.id for item in items if item.is_answered or not item.is_call]:
            deliveries.acknowledge(act.db, act.actor, done, act.now)


def _items(act: Act, condition: str, start: int) -> list[Notification]:
    rows = act.db.execute(
        f"""SELECT m.id, reason, d.state, {_IS_ANSWERED}, has_held, wake FROM {_UNHANDLED}
            WHERE {_OWN} AND ({condition}) AND m.author_id != :me
            AND d.message_id IN (SELECT * FROM ({_FROM_START}) UNION ALL SELECT * FROM ({_NEWEST}))
            ORDER BY d.message_id LIMIT {LOOKED_AT}""",
        {"me": act.actor.id, "handle": act.actor.handle, "start": start},
    )
    items = []
    for message_id, reason, state, is_answered, has_held, wake in rows.fetchall():
        message = reading.get(act.db, message_id)
        is_call = reason in ("mention", "conversation") or message.author_kind == HUMAN
        is_call = is_call and message.notice not in SILENT
        was_shown, question = state == "shown", asks.question_behind(act.db, message_id, act.actor.id)
        items.append(Notification(message, is_call, was_shown, bool(is_answered), bool(has_held), wake, question))
    return items


def _for_its_turn(act: Act, bot: standbys.Standby) -> Iterator[Notification]:
    """Only what would wake it next, and can be dealt with where it is. The rest gets a turn of its own."""
    turn = turns.running(act.db, bot.agent_id)
    if turn is None:
        return
    from_bots = act.db.value("SELECT count(*) FROM turn_items WHERE turn_id = ? AND why = 'mid_run'", (turn.id,))
    is_new = f"d.state = 'queued' AND d.message_id > {turn.sees_through}"
    start = act.db.value("SELECT min(message_id) FROM deliveries WHERE turn_id = ?", (turn.id,)) or turn.sees_through
    for item in _items(act, f"wake = 'due' AND reason != 'watch' AND (d.turn_id = {turn.id} OR ({is_new}))", start):
        message = item.message
        place = places.of(act.db, message.channel, message.thread_id)
        is_elsewhere = (bot.is_pool and place.key not in ("", turn.place)) or turn.cause == "review"
        is_elsewhere = is_elsewhere or (place.delivers and turn not in turns.on_thread(act.db, message.thread_id))
        if message.id <= turn.sees_through:
            # Its prompt said to answer only what needs it, and bots that are made to answer each other never stop.
            yield item._replace(is_call=message.author_kind == HUMAN)
        elif item.was_shown:
            yield item
        elif not (is_elsewhere or place.is_archived or message.notice in CALLS_TO_WORK):
            from_bots += message.author_kind != HUMAN
            is_braked = holds.on(act.db, act.now, bot=bot.handle, project=place.key) or message.author in bot.loop_mates
            if message.author_kind == HUMAN or not (is_braked or from_bots > MAX_IN_MID_RUN):
                yield item


def take_over_from_parent(act: Act) -> None:
    """What is sent to a connection goes to the session that last spoke there, or else to whichever looks first."""
    parent = cli_sessions.parent_of(act.db, act.actor)
    if parent is None:
        return
    waiting = act.db.execute(
        """SELECT m.id, in_conversation, channel_id, thread_id FROM deliveries INDEXED BY unshown_calls
           CROSS JOIN messages AS m ON m.id = message_id
           WHERE agent_id = ?1 AND state = 'queued' AND reason != 'thread' AND author_id NOT IN (?1, ?2)
           ORDER BY message_id LIMIT ?3""",
        (parent.id, act.actor.id, LOOKED_AT),
    )
    for message_id, in_conversation, channel_id, thread_id in waiting.fetchall():
        speaker = act.db.value(
            f"""SELECT author_id FROM (SELECT id, author_id, created_at FROM messages
                    WHERE {"channel_id" if in_conversation else "thread_id"} = ? AND id < ? ORDER BY id DESC LIMIT ?)
                CROSS JOIN cli_sessions ON agent_id = author_id
                WHERE parent_id = ? AND created_at > ? ORDER BY id DESC""",
            (channel_id if in_conversation else thread_id, message_id, LOOKED_AT, parent.id, act.now - HOUR),
        )
        if speaker in (None, act.actor.id):
            deliveries.transfer(act.db, message_id, parent, act.actor)


def _renew_leases(act: Act) -> None:
    # The board renews a launched bot's claims, in short steps so that a failed run holds nothing for long.
    if not turns.running(act.db, act.actor.id):
        leases.renew_own(act, RENEW_AFTER)
    reservations.renew(act, RENEW_AFTER)
