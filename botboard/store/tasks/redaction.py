"""Redacting a task's text and the notes in its history. Each is also in a message, so one takes the other with it."""

import json
from typing import NamedTuple

from botboard.core.errors import NotFound
from botboard.store.base import Act, Connection, admins, redactions
from botboard.store.base.redactions import REDACTED, Redacted
from botboard.store.messages import reading
from botboard.store.messages import redaction as messages
from botboard.store.tasks import moving, records

# What workboard keeps in a task's contract and result, and what it becomes.
_CLEARED: dict[str, object] = {
    **dict.fromkeys(("goal", "scope", "expected_output", "next_action", "summary", "blocker"), REDACTED),
    **dict.fromkeys(("inputs", "acceptance", "validation", "artifacts"), ()),
}


class Note(NamedTuple):
    task_id: str
    body: str
    message_id: int | None


def note(db: Connection, event_id: int) -> Note:
    row = db.execute("SELECT task_id, body, message_id FROM task_events WHERE id = ? AND body IS NOT NULL", (event_id,))
    if found := row.fetchone():
        return Note(*found)
    raise NotFound(f"No task has a note in an event {event_id}; a task's history has their ids.")


def redact_task(act: Act, task_id: str) -> None:
    """With every earlier title and description. Its id and its labels stay."""
    admins.require(act.actor)
    db, task = act.db, records.get(act.db, task_id)
    earlier = """SELECT atom FROM task_events, json_tree(data) WHERE task_id = ? AND key IN ('title', 'description')"""
    texts = {task.title, task.description, *db.column(earlier, (task.id,))} - {REDACTED, ""}
    contract, result = (
        {key: value and _CLEARED.get(key, value) for key, value in own.items()} for own in (task.contract, task.result)
    )
    if not texts and json.dumps((contract, result)) == json.dumps((task.contract, task.result)):
        return
    cleared = {"title": REDACTED, "description": "", "contract": json.dumps(contract), "result": json.dumps(result)}
    db.update("tasks", "id = ?", (task.id,), **cleared)
    for side in ("before", "after"):
        sql = f"""UPDATE task_events SET data = json_replace(data, '$.{side}.title', ?, '$.{side}.description', '')
                  WHERE task_id = ?"""
        db.execute(sql, (REDACTED, task.id))
    redactions.record(act, "task", task.number or 0, texts, id=task.id, task_id=task.name or "")
    quoting = "SELECT id FROM messages WHERE thread_id = ?1 AND (id = ?1 OR notice = 'assignment')"
    for thread_id in (task.thread_id, *moving.former_threads(db, task)):
        for message_id in db.column(quoting, (thread_id,)):
            messages.redact(act, message_id)


def redact_note(act: Act, event_id: int) -> None:
    admins.require(act.actor)
    db, found = act.db, note(act.db, event_id)
    if found.body == REDACTED:
        return
    task = records.get(db, found.task_id)
    result = {
        key: REDACTED if key in ("summary", "blocker") and value == found.body else value
        for key, value in task.result.items()
    }
    db.update("tasks", "id = ?", (task.id,), result=json.dumps(result))
    told = db.column("SELECT message_id FROM task_events WHERE task_id = ? AND body = ?", (task.id, found.body))
    db.update("task_events", "task_id = ? AND body = ?", (task.id, found.body), body=REDACTED)
    redactions.record(act, "note", event_id, [found.body], task_id=task.name or "")
    threads = json.dumps([task.thread_id, *moving.former_threads(db, task)])
    sql = "SELECT id FROM messages WHERE thread_id IN (SELECT value FROM json_each(?)) AND body = ?"
    same = db.column(sql, (threads, found.body))
    for message_id in filter(None, (*told, *same)):
        messages.redact(act, message_id)


def redact_notes(act: Act, condition: str, *parameters: object) -> None:
    for event_id in act.db.column(f"SELECT id FROM task_events WHERE body IS NOT NULL AND {condition}", parameters):
        redact_note(act, event_id)


def clear_copies(db: Connection, event: Redacted) -> None:
    if event.kind != "message":
        return
    redact_notes(event.act, "message_id = ?", event.id)
    thread_id = reading.get(db, event.id).thread_id
    if task := records.of_thread(db, thread_id) or moving.moved_from(db, thread_id):
        redact_notes(
            event.act, "task_id = ? AND body IN (SELECT value FROM json_each(?))", task.id, json.dumps(event.texts)
        )
        if thread_id == event.id:
            redact_task(event.act, task.id)
