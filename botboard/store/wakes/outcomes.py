"""Ending a turn. Its batch is done only if the run succeeded."""

from typing import NamedTuple

from botboard.core.errors import Conflict
from botboard.store.base import Act, Connection, agents, publish
from botboard.store.messages import deliveries, reading
from botboard.store.tasks import lifecycle
from botboard.store.tasks.model import Task
from botboard.store.wakes import health, leases, notices, offers, standbys, stops, turns
from botboard.store.wakes.batches import MAX_TRIES
from botboard.store.wakes.standbys import Standby
from botboard.store.wakes.turns import Report, Transition, Turn

# After the first failure, and after later ones.
RETRY_SECONDS = (2, 10)
# After one of these it runs again at once, so a second in a row has to count.
NEW_SESSION = ("session_lost", "context_full")


class TurnReported(NamedTuple):
    """It has ended, and this is how. One that is reported late was abandoned before."""

    turn: Turn
    report: Report
    now: float


def hear_from(act: Act, turn_id: int) -> float:
    """Returns the seconds for which the turn is now its launcher's."""
    turn = turns.own(act.db, act.actor, turn_id)
    if turn.outcome:
        raise Conflict(f"Turn {turn_id} has ended ({turn.outcome}), and its work may be another's now; stop the run.")
    if turn.is_cut:
        raise Conflict(
            f"Turn {turn_id} is to end, as {turn.cut_detail or 'it was paused'}; stop the run, and report it as killed."
        )
    act.db.execute("UPDATE turns SET silent_at = ? WHERE id = ?", (act.now + turn.lease, turn_id))
    return turn.lease


def finish(act: Act, turn_id: int, report: Report) -> None:
    """A repeat changes nothing. A report on a turn that was given up for lost is still taken."""
    turn = turns.own(act.db, act.actor, turn_id)
    if turn.outcome is None:
        _end(act.db, turn, report, act.now)
    elif turn.outcome == "abandoned":
        turns.apply(act.db, turn, Transition.REPORT_LATE, act.now, **report.columns())
        if report.outcome == "ok" and not turn.is_step and turn.cause != "review":
            _accept_late(act, turn)
            notices.tell_of_end(act, turn, report)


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
        _end(db, turn, Report("abandoned", why), now)


def abandon_silent(db: Connection, limit: int, now: float) -> bool:
    """Returns whether there are more."""
    silent = turns.select(db, "ended_at IS NULL AND silent_at <= ? LIMIT ?", now, limit + 1)
    for turn in silent[:limit]:
        _end(db, turn, Report("abandoned", f"its launcher was silent for {turn.lease:g} seconds"), now)
    return len(silent) > limit


def take_back(db: Connection, agent_id: int, turn_id: int | None = None) -> None:
    """Forget an open turn that never reached its launcher, unless it was stopped meanwhile."""
    for turn in turns.select(db, "agent_id = ? AND ended_at IS NULL AND id = coalesce(?, id)", agent_id, turn_id):
        if turn.cut_reason == "stopped":
            _end(db, turn, Report("killed"), turn.started_at)
        else:
            _queue_again(db, turn, Report("paused"), 0)
            turns.apply(db, turn, Transition.TAKE_BACK, turn.started_at)


def _end(db: Connection, turn: Turn, report: Report, now: float) -> None:
    if turn.is_cut and report.outcome != "ok":
        reason = turn.cut_reason or "paused"
        report = report._replace(outcome="stopped" if reason == "retry" else reason, detail=turn.cut_detail or "")
    if report.outcome in NEW_SESSION and _outcome_before(db, turn) in NEW_SESSION:
        report = report._replace(outcome="failed")
    (bot,) = standbys.among(db, [turn.agent_id])
    transition = Transition.ABANDON if report.outcome == "abandoned" else Transition.END
    turns.apply(db, turn, transition, now, **report.columns())
    publish(db, TurnReported(turn, report, now))
    if turn.is_step:
        return
    held = [] if turn.cause == "review" else leases.worked_on(db, bot.handle, turn.id, turn.started_at)
    for task in held:
        _bring_back(db, turn, task, report, now)
    if report.outcome == "stopped" and turn.cut_reason == "stopped":
        stops.leave_undone(db, turn, held, now)
    if report.outcome == "ok":
        _settle(db, bot, turn, now)
    else:
        _queue_again(db, turn, report, now)
    health.note(db, bot, report, now)
    notices.tell_of_end(Act(db, agents.actor_named(db, bot.handle), now), turn, report)


def _outcome_before(db: Connection, turn: Turn) -> str | None:
    sql = "SELECT iif(message_id = ?, outcome, NULL) FROM turns WHERE agent_id = ? AND id < ? ORDER BY id DESC"
    outcome: str | None = db.value(sql, (turn.message_id, turn.agent_id, turn.id))
    return outcome


def _bring_back(db: Connection, turn: Turn, task: Task, report: Report, now: float) -> None:
    """A task that the bot still holds."""
    was_reminded = (task.thread_id, task.thread_id, "reminder") in turns.items(db, turn)
    turns.add_item(db, turn, task.thread_id or 0, "task")
    counts = report.outcome == "ok" or report.uses_a_try
    sent = leases.reminders_sent(db, task, turn.agent_id) + counts if was_reminded else 0
    if report.outcome == "ok":
        expires_at = lifecycle.extend_lease(db, task, now) if sent < leases.MAX_REMINDERS else now
        leases.remind(db, task, turn.agent_id, sent, leases.reminder_time(expires_at, sent, now))
    elif report.uses_a_try and sent >= leases.MAX_REMINDERS and task.status == "in_progress" and not task.is_waiting:
        leases.remind(db, task, turn.agent_id, sent, now)
        leases.give_up(db, task, f"Every run of {turn.handle} on it failed, the last being turn {turn.id}.", now)
    elif report.outcome == "denied":
        leases.remind(db, task, turn.agent_id, sent, now + leases.FIRST_REMINDER_SECONDS)
    else:
        leases.remind(db, task, turn.agent_id, sent, _retry_at(report, sent, now) or now)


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


def _queue_again(db: Connection, turn: Turn, report: Report, now: float) -> None:
    """A bot that may use no tool would do no better on another try."""
    is_denied = report.outcome == "denied"
    rows = db.execute("SELECT message_id, tries FROM deliveries WHERE turn_id = ?", (turn.id,)).fetchall()
    for message_id, tries in rows if report.uses_a_try else ():
        is_last = is_denied or tries + 1 >= MAX_TRIES
        transition = deliveries.Transition.SET_ASIDE if is_last else deliveries.Transition.POSTPONE
        tried = {"tries": tries + 1, "retry_at": _retry_at(report, tries, now)}
        deliveries.apply(db, transition, deliveries.OF_MESSAGE, turn.agent_id, message_id, **tried)
    deliveries.leave_turn(db, turn.id)
    for offer in _offers_in(db, turn):
        if offer.state == "offered" and offer.offered_to == turn.agent_id:
            if report.uses_a_try:
                offers.move_on(db, offer, is_passed=is_denied, retry_at=_retry_at(report, offer.moves, now))
            else:
                offers.apply(db, offer.thread_id, offers.Transition.REQUEUE)


def _retry_at(report: Report, earlier_tries: int, now: float) -> float | None:
    return now + RETRY_SECONDS[min(earlier_tries, 1)] if report.is_a_failure else None


def _after_reply(db: Connection, turn: Turn, offer: offers.Offer) -> offers.Transition | None:
    """None if the bot has not replied. Words do not get a task done."""
    sql = """SELECT 1 FROM messages INDEXED BY messages_by_thread
             WHERE thread_id = ? AND id > ? AND author_id = ? AND notice IS NOT 'failure'"""
    if db.value(sql, (offer.thread_id, turn.sees_through, turn.agent_id)):
        return offers.Transition.LET_BE if offer.is_task else offers.Transition.ANSWER
    return None


def _offers_in(db: Connection, turn: Turn) -> list[offers.Offer]:
    among = "SELECT thread_id FROM turn_items WHERE turn_id = ? AND why IN ('offer', 'backlog')"
    return offers.select(db, f"thread_id IN ({among})", turn.id)
