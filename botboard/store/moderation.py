"""What an admin does after a leak: take an agent's token away, or the words of a message or a task's note."""

import json
from typing import NamedTuple

from botboard.core.database.connection import Connection
from botboard.core.errors import Conflict, NotFound
from botboard.store.base import admins, agents, tokens
from botboard.store.messages import reading
from botboard.store.messages.model import Message
from botboard.store.messages.search import index
from botboard.store.tasks import claims, records
from botboard.store.tasks.records import Act
from botboard.store.wakes import offers, outcomes

REDACTED = "[redacted]"


class Note(NamedTuple):
    task_id: str
    body: str
    message_id: int | None


def replace_token(act: Act, handle: str, *, revoke: bool) -> tuple[int, str | None]:
    """The agent's id, and its new token unless it is to have none. Its sessions and browsers go with the old one."""
    admins.require(act.actor)
    db, agent = act.db, agents.actor_named(act.db, handle)
    if agent.id == act.actor.id:
        raise Conflict("That would lock you out; replace your own token on /account, or with POST /api/me/rotate.")
    if not db.value("SELECT token_hash FROM agents WHERE id = ?", (agent.id,)):
        parent = db.value(
            "SELECT handle FROM cli_sessions JOIN agents ON id = parent_id WHERE agent_id = ?", (agent.id,)
        )
        raise Conflict(
            f"{agent.handle} has no token of its own" + (f"; it goes by that of {parent}." if parent else ".")
        )
    # To revoke is to give it one that nobody is told, so that its handle cannot be registered anew.
    token = agents.rotate_token(db, agent)
    outcomes.abandon(db, agent.id, act.now, f"{act.actor.handle} took its token away")
    db.execute("UPDATE standbys SET launcher = NULL WHERE agent_id = ?", (agent.id,))
    db.signal(tokens.CHANGED)
    return agent.id, None if revoke else token


def redact(act: Act, message_id: int) -> None:
    """Its id, author, time and place in its thread stay. So do others' quotations of it."""
    admins.require(act.actor)
    db, message = act.db, reading.get(act.db, message_id)
    if db.value("SELECT 1 FROM redactions WHERE message_id = ?", (message_id,)):
        return
    task = claims.of_threads(db, [message.thread_id]).get(message.thread_id)
    repeats: list[Message] = []
    if task:
        said = "UPDATE task_events SET body = ? WHERE task_id = ? AND body IN (?, ?)"
        db.execute(said, (REDACTED, task.id, message.body, message.preview))
    if task and message.reply_to is None:
        _redact_task(db, task.id)
        # Each of these quotes the title.
        told = "SELECT message_id FROM task_events WHERE task_id = ? AND kind = 'assign' AND message_id IS NOT NULL"
        repeats = [reading.get(db, own) for own in db.column(told, (task.id,))]
    for own in (message, *repeats):
        _redact_message(act, own)
    index.purge(db)
    db.signal(records.CHANGED)


def note(db: Connection, event_id: int) -> Note:
    row = db.execute("SELECT task_id, body, message_id FROM task_events WHERE id = ? AND body IS NOT NULL", (event_id,))
    if found := row.fetchone():
        return Note(*found)
    raise NotFound(f"No task has a note in an event {event_id}; a task's history has their ids.")


def redact_note(act: Act, event_id: int) -> None:
    """What someone wrote in a task's history, which need not be any message."""
    admins.require(act.actor)
    db, found = act.db, note(act.db, event_id)
    if found.body == REDACTED:
        return
    db.execute("UPDATE task_events SET body = ? WHERE task_id = ? AND body = ?", (REDACTED, found.task_id, found.body))
    # workboard keeps the note in the task's result too.
    for key in ("summary", "blocker"):
        sql = "UPDATE tasks SET result = json_replace(result, ?1, ?2) WHERE id = ?3 AND json_extract(result, ?1) = ?4"
        db.execute(sql, (f"$.{key}", REDACTED, found.task_id, found.body))
    _redact_handoffs(db, found.task_id)
    db.insert("redactions", event_id=event_id, redacted_by=act.actor.handle, redacted_at=int(act.now))
    db.signal(records.CHANGED)
    if found.message_id:
        redact(act, found.message_id)


def count_redactions(db: Connection) -> int:
    return int(db.value("SELECT coalesce(max(id), 0) FROM redactions"))


def _redact_message(act: Act, message: Message) -> None:
    db = act.db
    index.remove(db, message.id)
    db.executemany("DELETE FROM tags WHERE tag = ? AND message_id = ?", [(tag, message.id) for tag in message.tags])
    sql = "UPDATE messages SET body = ?, tags = '[]', meta = ? WHERE id = ?"
    db.execute(sql, (REDACTED, json.dumps({"redacted_by": act.actor.handle}), message.id))
    db.execute("UPDATE task_events SET body = ? WHERE message_id = ? AND body IS NOT NULL", (REDACTED, message.id))
    db.execute("UPDATE asks SET question = ?, options = '[]' WHERE message_id = ?", (REDACTED, message.id))
    db.execute("UPDATE asks SET answer = ? WHERE answer_id = ?", (REDACTED, message.id))
    _replace_in_answers(db, "$.ask.message_id", message.id, {"$.ask.body": REDACTED, "$.ask.options": []})
    # No model should be run for it now.
    db.execute("UPDATE deliveries SET wake = NULL WHERE message_id = ? AND turn_id IS NULL", (message.id,))
    offer = offers.find(db, message.id)
    if offer and not offer.is_task and offer.state in ("waiting", "let_be", "exhausted"):
        offers.set_state(db, message.id, "withdrawn")
    sql = "INSERT OR IGNORE INTO redactions (message_id, redacted_by, redacted_at) VALUES (?, ?, ?)"
    db.execute(sql, (message.id, act.actor.handle, int(act.now)))


def _redact_task(db: Connection, task_id: str) -> None:
    """A task's title and description are what its thread began with."""
    sql = "UPDATE tasks SET title = ?1, description = '', contract = json_replace(contract, '$.goal', ?1) WHERE id = ?2"
    db.execute(sql, (REDACTED, task_id))
    _redact_handoffs(db, task_id)
    for side in ("before", "after"):
        sql = f"""UPDATE task_events SET data = json_replace(data, '$.{side}.title', ?, '$.{side}.description', '')
                  WHERE task_id = ?"""
        db.execute(sql, (REDACTED, task_id))
    _replace_in_answers(db, "$.task.id", task_id, {"$.task.title": REDACTED, "$.task.description": ""})


def _redact_handoffs(db: Connection, task_id: str) -> None:
    """workboard answers with the whole task as Markdown."""
    _replace_in_answers(db, "$.task_id", records.get(db, task_id).name, {"$.markdown": REDACTED})


def _replace_in_answers(db: Connection, path: str, value: object, replacements: dict[str, object]) -> None:
    """In those that are kept for a write's repeat."""
    for at, replacement in replacements.items():
        sql = "UPDATE idempotency_keys SET result = json_replace(result, ?, json(?)) WHERE json_extract(result, ?) = ?"
        db.execute(sql, (at, json.dumps(replacement), path, value))
