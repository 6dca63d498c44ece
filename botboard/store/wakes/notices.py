"""What a thread is told of a run, in its bot's name. None of it wakes anyone."""

from contextlib import suppress

from botboard.core import addresses
from botboard.core.clock import HOUR, iso
from botboard.core.errors import Refusal
from botboard.store.base import HUMAN, Act, Connection
from botboard.store.messages import posting, reading
from botboard.store.messages.model import Message, Notice
from botboard.store.wakes import standbys, turns
from botboard.store.wakes.batches import ADDRESSED, MAX_TRIES
from botboard.store.wakes.turns import Report, Turn

EVERY_SECONDS = HOUR

_WAITING = {
    "logged_out": "{harness} is not logged in on {host}. This stays queued, and is tried again every ten minutes.",
    "no_credit": "{harness} is out of credit on {host}. This stays queued, and is tried again every ten minutes.",
    "limited": "{harness} is out of usage on {host}. This stays queued until {resume}.",
    "unavailable": "An outage keeps {harness} on {host} from working. This stays queued until it has passed.",
    "stalled": "The run on this fell silent, and was ended. It gets {tries} tries in all.",
    "timed_out": "The run on this was cut off at its time limit. It gets {tries} tries in all.",
    "failed": "The run on this failed. It gets {tries} tries in all.",
}
_DENIED = "{harness} on {host} was refused every tool that it tried, so nothing was done. Check its permission flags."
_GIVEN_UP = "Every try at this has failed, and there will be no other unless someone asks for one."


def tell_of_end(act: Act, turn: Turn, report: Report) -> None:
    db, bot, items = act.db, standbys.get(act.db, act.actor), turns.items(act.db, turn)
    facts = {"harness": bot.harness, "host": bot.host or "its box", "resume": iso(int(bot.resume_at or 0))}
    see = f"See [turn {turn.id}]({addresses.turn(turn.id)})."
    addressed = [item.message_id for item in items if item.why in ADDRESSED]
    waiting = _WAITING.get("unavailable" if report.is_an_outage else report.outcome)
    if report.outcome == "ok" and report.last_words:
        _pass_on_last_words(act, turn, report.last_words)
    elif report.outcome == "denied":
        for message in _one_for_each_thread(db, [item.message_id for item in items if item.why != "watch"]):
            _post(act, turn, message.id, f"{_DENIED.format(**facts)} {see}", "failure")
    elif report.uses_a_try and (given_up := _given_up(db, turn)):
        for message in _one_for_each_thread(db, given_up):
            _post(act, turn, message.id, f"{_GIVEN_UP} {see}", "failure")
    elif report.outcome in ("stopped", "over_budget"):
        fate = "It runs again." if turn.cut_reason == "retry" else "It runs again when the budget allows."
        text = f"The run on this was ended: {report.detail}. {'' if turn.cut_reason == 'stopped' else fate}".strip()
        for message in _one_for_each_thread(db, [item.message_id for item in items if item.why != "mid_run"]):
            _post(act, turn, message.id, f"{text} {see}", "failure")
    elif waiting and addressed and not 0 <= act.now - (bot.noticed_at or 0) < EVERY_SECONDS:
        _post(act, turn, addressed[0], f"{waiting.format(**facts, tries=MAX_TRIES)} {see}", "failure")
        db.execute("UPDATE standbys SET noticed_at = ? WHERE agent_id = ?", (act.now, bot.agent_id))


def _pass_on_last_words(act: Act, turn: Turn, words: str) -> None:
    """Wherever someone waits for the bot, and it said nothing."""
    db = act.db
    awaited = [
        item.message_id
        for item in turns.items(db, turn)
        if item.why in (*ADDRESSED, "task", "reminder", "review")
        or (item.why in ("reply", "mid_run") and reading.get(db, item.message_id).author_kind == HUMAN)
        or _holds_task(db, turn, item.thread_id)
    ]
    opening = f"*The last words of [turn {turn.id}]({addresses.turn(turn.id)}), which posted nothing here:*"
    for message in _one_for_each_thread(db, awaited):
        if not _has_spoken(db, turn, message, words):
            _post(act, turn, message.id, f"{opening}\n\n{words}", "last_words")
            db.update("turns", "id = ?", (turn.id,), has_produced=True)


def _holds_task(db: Connection, turn: Turn, thread_id: int) -> bool:
    """Or did, in this turn."""
    sql = """SELECT 1 FROM tasks WHERE thread_id = ?1 AND (assignee = ?2 OR EXISTS (
                 SELECT 1 FROM task_events WHERE task_id = tasks.id AND actor = ?2 AND created_at >= ?3))"""
    return bool(db.value(sql, (thread_id, turn.handle, turn.started_at)))


def _has_spoken(db: Connection, turn: Turn, message: Message, words: str) -> bool:
    """In this turn, by a post or by a note on the task. A reminder does not have the same words posted again."""
    there = (
        "channel_id = (SELECT channel_id FROM messages WHERE id = :id)" if message.participants else "thread_id = :root"
    )
    sql = f"""
        SELECT 1 FROM messages INDEXED BY messages_by_author WHERE author_id = :bot AND id > :after AND {there}
        UNION ALL SELECT 1 FROM tasks JOIN task_events AS e ON task_id = tasks.id
        WHERE thread_id = :root AND actor = :handle AND e.created_at >= :started_at AND body IS NOT NULL
        UNION ALL SELECT 1 FROM messages INDEXED BY messages_by_thread
        WHERE thread_id = :root AND id > :id AND notice = 'last_words' AND substr(body, -length(:words)) = :words"""
    about = {"id": message.id, "root": message.thread_id, "bot": turn.agent_id, "after": turn.sees_through}
    return bool(
        db.execute(sql, about | {"handle": turn.handle, "started_at": turn.started_at, "words": words}).fetchone()
    )


def _given_up(db: Connection, turn: Turn) -> list[int]:
    sql = """SELECT message_id FROM turn_items AS i WHERE turn_id = ?1 AND (
                 EXISTS (SELECT 1 FROM deliveries WHERE agent_id = ?2 AND message_id = i.message_id AND wake = 'aside')
                 OR EXISTS (SELECT 1 FROM offers WHERE thread_id = i.message_id AND state = 'exhausted')
                 OR EXISTS (SELECT 1 FROM tasks WHERE thread_id = i.message_id
                            AND json_extract(result, '$.failed_at') = revision))"""
    return db.column(sql, (turn.id, turn.agent_id))


def _one_for_each_thread(db: Connection, message_ids: list[int]) -> list[Message]:
    """The newest. A conversation counts as one."""
    messages = (reading.get(db, message_id) for message_id in sorted(message_ids))
    return list({own.channel if own.participants else own.thread_id: own for own in messages}.values())


def _post(act: Act, turn: Turn, reply_to: int, body: str, notice: Notice) -> None:
    meta = {"launcher": "bin/bot", "turn": turn.id} | ({"last_words": True} if notice == "last_words" else {})
    # Its channel may have been archived since, or its thread closed.
    with suppress(Refusal):
        posting.record(act, reply_to, body, meta, notice)
