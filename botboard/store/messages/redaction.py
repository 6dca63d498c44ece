"""Redacting a message. Its id, author, time and place in its thread stay, and so do others' quotations of it."""

import json

from botboard.store.base import Act, admins, redactions
from botboard.store.messages import attachments, deliveries, editing, reading


def redact(act: Act, message_id: int) -> None:
    admins.require(act.actor)
    db, message = act.db, reading.get(act.db, message_id)
    if db.value("SELECT 1 FROM redactions WHERE message_id = ?", (message_id,)):
        return
    db.executemany("DELETE FROM tags WHERE tag = ? AND message_id = ?", [(tag, message_id) for tag in message.tags])
    meta = json.dumps({"redacted_by": act.actor.handle})
    db.update("messages", "id = ?", (message_id,), body=redactions.REDACTED, tags="[]", meta=meta, attachments=None)
    attachments.delete_of_message(db, message_id)
    earlier = editing.forget_wordings(db, message_id)
    deliveries.apply(db, deliveries.Transition.MUTE, "message_id = ?", message_id)
    redactions.record(act, "message", message_id, [message.body, message.preview, *earlier])
