"""Taking words off the board for good. Whoever owns them clears them, and all who keep a copy hear of it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from botboard.store.base import Act, Connection, full_text, publish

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


class RunRedacted(NamedTuple):
    pass


class Owed(NamedTuple):
    """A redaction whose copies in the bulky tables are still to be found. The rest is as in `Redacted`."""

    number: int
    redacted_by: str
    kind: Kind
    id: int
    texts: list[str]
    fields: Mapping[str, object]
    files: Sequence[str]


def record(
    act: Act, kind: Kind, subject_id: int, texts: Iterable[str], files: Sequence[str] = (), /, **fields: object
) -> None:
    named = {"message_id": subject_id} if kind == "message" else {"kind": kind, "subject_id": subject_id}
    act.db.insert("redactions", **named, redacted_by=act.actor.handle, redacted_at=int(act.now))
    event = Redacted(act, kind, subject_id, list(filter(None, texts)), fields or {"id": subject_id}, files)
    owe_copies(act.db, act.actor.handle, *event[1:])
    publish(act.db, event)


def record_run(db: Connection, turn_id: int, redacted_by: str, now: float) -> None:
    """Its events go later than what they repeat, so the pages that are open have to load once more."""
    db.insert("redactions", kind="run", subject_id=turn_id, redacted_by=redacted_by, redacted_at=int(now))
    publish(db, RunRedacted())


def latest(db: Connection) -> int:
    return int(db.value("SELECT coalesce(max(id), 0) FROM redactions"))


def owe_copies(db: Connection, redacted_by: str, *redacted: object) -> None:
    """`redacted` is the rest of an `Owed`."""
    db.insert("purges", copies=json.dumps([redacted_by, *redacted]))


def owe_rewrite(db: Connection, name: full_text.Name) -> None:
    db.insert("purges", full_text=name)


def are_owed(db: Connection) -> bool:
    return bool(db.value("SELECT 1 FROM purges"))


def with_copies(db: Connection) -> list[Owed]:
    rows = db.execute("SELECT id, copies FROM purges WHERE copies IS NOT NULL ORDER BY id").fetchall()
    return [Owed(number, *json.loads(copies)) for number, copies in rows]


def note_cleared(db: Connection, through: int) -> None:
    db.update("purges", "id <= ?", (through,), copies=None)


def in_files(db: Connection) -> dict[int, full_text.Name | None]:
    return dict(db.execute("SELECT id, full_text FROM purges WHERE copies IS NULL").fetchall())


def note_purged(db: Connection, numbers: list[int]) -> None:
    db.execute("DELETE FROM purges WHERE id IN (SELECT value FROM json_each(?))", (json.dumps(numbers),))
    if not are_owed(db):
        # This wipes the table's whole page, where a row that SQLite once moved may have left its bytes.
        db.execute("DELETE FROM purges")
