"""While you were away: what finished, and what it cost. No model has a part in it."""

from typing import TypedDict

from botboard.core import quoting
from botboard.core.clock import iso
from botboard.store.base import HUMAN, Actor, Connection
from botboard.store.messages import reading
from botboard.store.tasks import records
from botboard.store.views import turns, usage

LISTED = 15
LINE_BYTES = 200
MESSAGES_LOOKED_AT = 2000


class Finished(TypedDict):
    id: str
    title: str
    owner: str | None
    result: str
    pr_url: str | None
    at: str


class Failure(TypedDict):
    turn: int
    bot: str
    outcome: str
    detail: str
    message_id: int
    request: str
    # Runs for that request that ended badly.
    count: int


class Answer(TypedDict):
    message_id: int
    author: str
    answer: str
    question: str


class Done(TypedDict):
    since: str
    finished: list[Finished]
    finished_total: int
    cancelled_total: int
    # Requests whose last run did not end well.
    failures: list[Failure]
    failures_total: int
    # The latest in each thread that the reader began or asked in.
    answers: list[Answer]
    answers_total: int
    usage: usage.Totals


def get(db: Connection, since: float, reader: Actor | None) -> Done:
    failures, answers = _failed_turns(db, since), _answer_ids(db, since, reader) if reader else []
    ended = "status IN ('done', 'cancelled') AND status = ? AND recency < ?"
    last_note = "SELECT coalesce(body, '') FROM task_events WHERE task_id = ? AND revision = ?"
    return {
        "since": iso(int(since)),
        "finished": [
            {
                "id": task.id,
                "title": quoting.clipped(task.title, LINE_BYTES),
                "owner": task.assignee,
                "result": quoting.clipped(
                    (db.value(last_note, (task.id, task.revision)) or "").split("\n")[0], LINE_BYTES
                ),
                "pr_url": task.pr_url,
                "at": iso(int(task.updated_at)),
            }
            for task in records.select(db, f"{ended} ORDER BY recency LIMIT {LISTED}", ("done", -since))
        ],
        "finished_total": db.value(f"SELECT count(*) FROM tasks WHERE {ended}", ("done", -since)),
        "cancelled_total": db.value(f"SELECT count(*) FROM tasks WHERE {ended}", ("cancelled", -since)),
        "failures": [_failure(db, *row) for row in failures[:LISTED]],
        "failures_total": len(failures),
        "answers": [_answer(db, message_id) for message_id in answers[:LISTED]],
        "answers_total": len(answers),
        "usage": usage.totals(db, usage.Span(since, with_unfinished=True)),
    }


def _failed_turns(db: Connection, since: float) -> list[tuple[int, int]]:
    """Newest first, each with how many there were. What a person ended, or a later run made good, is no failure."""
    sql = """SELECT max(id), count(*) FROM turns AS t INDEXED BY turns_by_end
             WHERE ended_at >= ? AND outcome NOT IN ('ok', 'paused', 'stopped', 'called_off') AND NOT EXISTS (
                 SELECT 1 FROM turn_items AS i CROSS JOIN turns AS later ON later.id = turn_id
                 WHERE i.thread_id = (SELECT thread_id FROM messages WHERE id = t.message_id) AND turn_id > t.id
                   AND i.message_id = t.message_id AND later.outcome = 'ok')
             GROUP BY message_id ORDER BY 1 DESC"""
    return db.execute(sql, (since,)).fetchall()


def _failure(db: Connection, turn_id: int, count: int) -> Failure:
    turn = turns.get(db, turn_id)
    return {
        "turn": turn_id,
        "bot": turn["bot"],
        "outcome": turn["outcome"] or "",
        "detail": quoting.clipped(turn["detail"] or "", LINE_BYTES),
        "message_id": turn["message_id"],
        "request": reading.get(db, turn["message_id"]).preview,
        "count": count,
    }


def _answer_ids(db: Connection, since: float, reader: Actor) -> list[int]:
    sql = f"""
        SELECT max(m.id) FROM (SELECT message_id FROM deliveries WHERE agent_id = ?1
                               ORDER BY message_id DESC LIMIT {MESSAGES_LOOKED_AT})
        CROSS JOIN messages AS m ON m.id = message_id CROSS JOIN agents ON agents.id = m.author_id
        WHERE m.created_at >= ?2 AND kind != '{HUMAN}' AND coalesce(notice, 'last_words') = 'last_words'
          AND (in_conversation OR ?1 IN (SELECT author_id FROM messages WHERE id IN (m.reply_to, m.thread_id)))
        GROUP BY iif(in_conversation, -channel_id, thread_id) ORDER BY 1 DESC"""
    return db.column(sql, (reader.id, int(since)))


def _answer(db: Connection, message_id: int) -> Answer:
    message = reading.get(db, message_id)
    words = message.body.partition("\n\n")[2] if message.notice == "last_words" else message.body
    return {
        "message_id": message_id,
        "author": message.author,
        "answer": quoting.clipped(" ".join(words.split()), LINE_BYTES),
        "question": reading.get(db, message.reply_to).preview if message.reply_to else "",
    }
