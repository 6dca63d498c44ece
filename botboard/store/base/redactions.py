"""Taking words off the board for good. Whoever owns them clears them, and all who keep a copy hear of it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from botboard.store.base import Act, Connection, publish

REDACTED = "[redacted]"

Kind = Literal["message", "ask", "note", "task", "finding", "document", "context"]


class Redacted(NamedTuple):
    act: Act
    kind: Kind
    id: int
    # As they were. A message's first is its body.
    texts: list[str]
    # An object in a reply is about it if it has one of these fields.
    fields: Mapping[str, object]
    # The ids of a message's attachments.
    files: Sequence[str]


def record(
    act: Act, kind: Kind, subject_id: int, texts: Iterable[str], files: Sequence[str] = (), /, **fields: object
) -> None:
    named = {"message_id": subject_id} if kind == "message" else {"kind": kind, "subject_id": subject_id}
    act.db.insert("redactions", **named, redacted_by=act.actor.handle, redacted_at=int(act.now))
    publish(act.db, Redacted(act, kind, subject_id, list(filter(None, texts)), fields or {"id": subject_id}, files))


def latest(db: Connection) -> int:
    return int(db.value("SELECT coalesce(max(id), 0) FROM redactions"))
