"""Redacting a message. Its id, author, time and place in its thread stay, and so do others' quotations of it."""

import json

from botboard.store.base import Act, Connection, admins, redactions
from botboard.store.messages import attachments, deliveries, editing, reading


def redact(act: Act, message_id: int) -> None:
    admins.require(act.actor)
    db, message = act.db, reading.get(act.db, message_id)
    if db.value("SELECT 1 FROM redactions WHERE message_id = ?", (message_id,)):
        return
    db.executemany("DELETE FROM tags WHERE tag = ? AND message_id = ?", [(tag, message_id) for tag in message.tags])
    meta = json.dumps({"redacted_by": act.actor.handle})
    db.update("messages", "id = ?", (message_id,), body=redactions.REDACTED, tags="[]", meta=meta)
    earlier = _delete_extras(db, message_id)
    deliveries.apply(db, deliveries.Transition.MUTE, "message_id = ?", message_id)
    files = [own.id for own in message.attachments]
    redactions.record(act, "message", message_id, [message.body, message.preview, *earlier], files)


def clear_leftovers(db: Connection) -> None:
    """Of messages that were redacted while the board was rolled back to a release that knew no files and no edits."""
    sql = """SELECT m.id, redacted_by FROM redactions AS r CROSS JOIN messages AS m ON m.id = r.message_id
             WHERE m.attachments IS NOT NULL
                OR EXISTS (SELECT 1 FROM message_edits AS e WHERE e.message_id = m.id AND old_body != '')"""
    for message_id, redacted_by in db.execute(sql).fetchall():
        files = [own.id for own in reading.get(db, message_id).attachments]
        earlier = _delete_extras(db, message_id)
        redactions.owe_copies(db, redacted_by, "message", message_id, earlier, {"id": message_id}, files)
        redactions.owe_rewrite(db, "search_index")


def _delete_extras(db: Connection, message_id: int) -> list[str]:
    """Its files, and its earlier bodies, which are returned."""
    db.update("messages", "id = ?", (message_id,), attachments=None)
    attachments.delete_of_message(db, message_id)
    return editing.forget_wordings(db, message_id)
