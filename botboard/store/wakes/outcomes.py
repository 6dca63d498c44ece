"""Ending a turn. Its batch is done only if the run succeeded."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from botboard.core import addresses
from botboard.core.clock import DAY, HOUR, MINUTE, iso
from botboard.core.errors import Conflict, Forbidden, NotFound
from botboard.store.base import Act, Connection, agents
from botboard.store.messages import deliveries, posting, reading
from botboard.store.tasks import lifecycle
from botboard.store.wakes import leases, offers, standbys, turns
from botboard.store.wakes.batches import ADDRESSED, MAX_TRIES
from botboard.store.wakes.standbys import Standby
from botboard.store.wakes.turns import SILENCE_SECONDS, Outcome, Transition, Turn

# These say nothing about the batch, so they use up none of its tries.
BLAMELESS = ("logged_out", "limited", "session_lost", "context_full", "paused")
# After the first failure, and after later ones.
RETRY_SECONDS = (2, 10)
BLOCKED_SECONDS = 10 * MINUTE
LONGEST_LIMIT_SECONDS = 31 * DAY
NOTICE_EVERY_SECONDS = HOUR

_NOTICES = {
    "logged_out": "{harness} is not logged in on {host}. This stays queued, and is tried again every ten minutes.",
    "limited": "{harness} is out of usage on {host}. This stays queued until {resume}.",
    "timed_out": "The run on this was cut off at its time limit. It gets {tries} tries in all.",
    "failed": "The run on this failed. It gets {tries} tries in all.",
}


class Report(NamedTuple):
    outcome: Outcome
    detail: str = ""
    resets_at: float | None = None
    session: str | None = None
    usage: Mapping[str, float | None] = {}

    def columns(self) -> dict[str, object]:
        return {"outcome": self.outcome, "detail": self.detail or None, "session": self.session, **self.usage}


def hear_from(act: Act, turn_id: int) -> None:
    turn = _own(act, turn_id)
    if turn.outcome:
        raise Conflict(f"Turn {turn_id} has ended ({turn.outcome}), and its work may be another's now; stop the run.")
    if turn.is_cut:
        raise Conflict(f"An admin has paused the work of turn {turn_id}; stop the run, and report it as killed.")
    act.db.execute("UPDATE turns SET silent_at = ? WHERE id = ?", (act.now + SILENCE_SECONDS, turn_id))


def finish(act: Act, turn_id: int, report: Report) -> None:
    """A repeat changes nothing. A report on a turn that was given up for lost is still taken."""
    turn = _own(act, turn_id)
    if turn.outcome is None:
        if turn.is_cut and report.outcome != "ok":
            report = report._replace(outcome="paused", detail="an admin paused it, and ended the run")
        _end(act.db, turn, Transition.END, report, act.now)
        _post_notice(act, turn, report)
    elif turn.outcome == "abandoned":
        turns.apply(act.db, turn, Transition.REPORT_LATE, act.now, **report.columns())
        if report.outcome == "ok":
            _accept_late(act, turn)


def pass_on(act: Act, message_id: int) -> offers.State:
    thread_id = reading.get(act.db, message_id).thread_id
    offer = offers.find(act.db, thread_id)
    if offer and offer.state == "offered" and offer.offered_to == act.actor.id:
        offers.move_on(act.db, offer, is_passed=True)
        offer = offers.find(act.db, thread_id)
    if offer is None or act.actor.id not in offer.passed_by:
        raise Conflict(f"Thread {thread_id} is not on offer to you. If it is your task, release it instead.")
    return offer.state


def abandon(db: Connection, agent_id: int, now: float, why: str) -> None:
    for turn in turns.select(db, "agent_id = ? AND ended_at IS NULL", agent_id):
        _end(db, turn, Transition.ABANDON, Report("abandoned", why), now)


def abandon_silent(db: Connection, now: float) -> None:
    for turn in turns.select(db, "ended_at IS NULL AND silent_at <= ?", now):
        _end(
            db,
            turn,
            Transition.ABANDON,
            Report("abandoned", f"its launcher was silent for {SILENCE_SECONDS} seconds"),
            now,
        )


def forgive_silence(db: Connection, now: float) -> None:
    """No launcher can be heard while the board is down or asleep."""
    db.execute("UPDATE turns SET silent_at = ? WHERE ended_at IS NULL", (now + SILENCE_SECONDS,))


def take_back(db: Connection, agent_id: int, turn_id: int | None = None) -> None:
    """Forget an open turn that never reached its launcher."""
    for turn in turns.select(db, "agent_id = ? AND ended_at IS NULL AND id = coalesce(?, id)", agent_id, turn_id):
        _queue_again(db, turn, None, 0)
        turns.apply(db, turn, Transition.TAKE_BACK, turn.started_at)


def _end(db: Connection, turn: Turn, transition: Transition, report: Report, now: float) -> None:
    (bot,) = standbys.among(db, [turn.agent_id])
    turns.apply(db, turn, transition, now, **report.columns())
    held = leases.worked_on(db, bot.handle, turn.id, turn.started_at)
    reminded_of = db.column("SELECT thread_id FROM turn_items WHERE turn_id = ? AND why = 'reminder'", (turn.id,))
    if report.outcome == "ok":
        _settle(db, bot, turn, now)
    else:
        _queue_again(db, turn, report.outcome, now)
    for task in held:
        turns.add_item(db, turn, task.thread_id or 0, "task")
        was_reminded = task.thread_id in reminded_of
        sent = leases.reminders_sent(db, task, bot.agent_id) + (report.outcome not in BLAMELESS) if was_reminded else 0
        if report.outcome == "ok":
            expires_at = lifecycle.extend_lease(db, task, now) if sent < leases.MAX_REMINDERS else now
            leases.remind(db, task, bot.agent_id, sent, leases.reminder_time(expires_at, sent, now))
        else:
            leases.remind(db, task, bot.agent_id, sent, _retry_at(report.outcome, sent, now) or now)
    _note_health(db, bot, report, now)


def _settle(db: Connection, bot: Standby, turn: Turn, now: float) -> None:
    shown = db.column("SELECT message_id FROM deliveries WHERE turn_id = ?", (turn.id,))
    deliveries.acknowledge(db, agents.actor_named(db, bot.handle), shown, now)
    deliveries.leave_turn(db, turn.id)
    db.execute("UPDATE standbys SET told_through = ? WHERE agent_id = ?", (turn.sees_through, bot.agent_id))
    offered = _offers_in(db, turn)
    # A bot that was busy with one of several has not turned the others down.
    took_one = any(offer.state == "claimed" and offer.offered_to == bot.agent_id for offer in offered)
    for offer in offered:
        if offer.state == "offered" and offer.offered_to == bot.agent_id:
            unanswered = offers.Transition.REQUEUE if took_one else offers.Transition.LET_BE
            offers.apply(db, offer.thread_id, _after_reply(db, turn, offer) or unanswered)


def _accept_late(act: Act, turn: Turn) -> None:
    shown = act.db.column("SELECT message_id FROM turn_items WHERE turn_id = ?", (turn.id,))
    deliveries.acknowledge(act.db, act.actor, shown, act.now)
    for offer in _offers_in(act.db, turn):
        if offer.state in ("waiting", "exhausted") and offer.offered_to == turn.agent_id not in offer.passed_by:
            offers.apply(act.db, offer.thread_id, _after_reply(act.db, turn, offer) or offers.Transition.LET_BE)


def _queue_again(db: Connection, turn: Turn, outcome: Outcome | None, now: float) -> None:
    counts = outcome is not None and outcome not in BLAMELESS
    rows = db.execute("SELECT message_id, tries FROM deliveries WHERE turn_id = ?", (turn.id,)).fetchall()
    for message_id, tries in rows if counts else ():
        transition = deliveries.Transition.POSTPONE if tries + 1 < MAX_TRIES else deliveries.Transition.SET_ASIDE
        tried = {"tries": tries + 1, "retry_at": _retry_at(outcome, tries, now)}
        deliveries.apply(db, transition, deliveries.OF_MESSAGE, turn.agent_id, message_id, **tried)
    deliveries.leave_turn(db, turn.id)
    for offer in _offers_in(db, turn):
        if offer.state == "offered" and offer.offered_to == turn.agent_id:
            if counts:
                offers.move_on(db, offer, retry_at=_retry_at(outcome, offer.moves, now))
            else:
                offers.apply(db, offer.thread_id, offers.Transition.REQUEUE)


def _retry_at(outcome: Outcome | None, earlier_tries: int, now: float) -> float | None:
    return now + RETRY_SECONDS[min(earlier_tries, 1)] if outcome in ("failed", "timed_out") else None


def _note_health(db: Connection, bot: Standby, report: Report, now: float) -> None:
    """Why a bot cannot work stays until a run succeeds, and a lesser failure does not hide it."""
    knows_reset = report.outcome == "limited" and now < (report.resets_at or 0) < now + LONGEST_LIMIT_SECONDS
    values: tuple[object, ...]
    if report.outcome == "ok":
        values = None, None, None
    elif report.outcome in ("limited", "logged_out"):
        values = report.outcome, report.detail, report.resets_at if knows_reset else now + BLOCKED_SECONDS
    elif report.outcome in ("failed", "timed_out") and bot.trouble not in ("limited", "logged_out"):
        values = report.outcome, report.detail, None
    else:
        return
    sql = "UPDATE standbys SET trouble = ?, trouble_detail = ?, resume_at = ?, knows_reset = ? WHERE agent_id = ?"
    db.execute(sql, (*values, knows_reset, bot.agent_id))


def _post_notice(act: Act, turn: Turn, report: Report) -> None:
    db, bot = act.db, standbys.get(act.db, act.actor)
    items = db.execute("SELECT message_id, why FROM turn_items WHERE turn_id = ?", (turn.id,)).fetchall()
    addressed = [message_id for message_id, why in items if why in ADDRESSED]
    if report.outcome not in _NOTICES or not addressed or act.now - (bot.noticed_at or 0) < NOTICE_EVERY_SECONDS:
        return
    facts = {"harness": bot.harness, "host": bot.host or "its box", "resume": iso(int(bot.resume_at or 0))}
    text = _NOTICES[report.outcome].format(**facts, tries=MAX_TRIES)
    body = f"{text} See [turn {turn.id}]({addresses.turn(turn.id)})."
    # Its channel may have been archived since.
    with suppress(Forbidden):
        posting.record(act, addressed[0], body, {"launcher": "bin/bot", "turn": turn.id}, "failure")
        db.execute("UPDATE standbys SET noticed_at = ? WHERE agent_id = ?", (act.now, bot.agent_id))


def _after_reply(db: Connection, turn: Turn, offer: offers.Offer) -> offers.Transition | None:
    """None if the bot has not replied. Words do not get a task done."""
    sql = "SELECT 1 FROM messages INDEXED BY messages_by_thread WHERE thread_id = ? AND id > ? AND author_id = ?"
    if db.value(sql, (offer.thread_id, turn.sees_through, turn.agent_id)):
        return offers.Transition.LET_BE if offer.is_task else offers.Transition.ANSWER
    return None


def _offers_in(db: Connection, turn: Turn) -> list[offers.Offer]:
    among = "SELECT thread_id FROM turn_items WHERE turn_id = ? AND why IN ('offer', 'backlog')"
    return offers.select(db, f"thread_id IN ({among})", turn.id)


def _own(act: Act, turn_id: int) -> Turn:
    found = turns.select(act.db, "id = ? AND agent_id = ?", turn_id, act.actor.id)
    if not found:
        raise NotFound(f"You have no turn {turn_id}.")
    return found[0]
