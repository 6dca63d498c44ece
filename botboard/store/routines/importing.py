"""bot_board's routines. None is approved: the old board never asked."""

from collections.abc import Iterator

from botboard.core.errors import Refusal
from botboard.store.base import Connection
from botboard.store.base.old_file import OldFile, decoded, seconds
from botboard.store.messages import channels
from botboard.store.routines import definitions, editing, records

_BEGUN_ANEW = ("defined_at", "approved_by", "failure", "test_asked", "last_test")


def import_routines(old: OldFile, db: Connection, now: float) -> Iterator[str]:
    brought = []
    for row in old.rows("routines", needless=_BEGUN_ANEW):
        if row["state"] == "deleted":
            old.leave("routines")
            continue
        given = decoded(row["definition"], {})
        given |= {"check": None, "prompt": None} if given.get("recipe") else {}
        try:
            definition = definitions.tidy(db, definitions.DEFAULTS, given, now)
        except (Refusal, KeyError) as error:
            old.leave("routines")
            yield f"The routine {row['id']} was not brought over: {error}"
            continue
        times = {name: seconds(row[name]) for name in ("created_at", "updated_at")}
        db.insert("routines", id=row["id"], state="paused", version=row["version"], **times)
        is_open = (
            "SELECT m.id FROM messages AS m JOIN channels AS c ON c.id = channel_id WHERE m.id = ? AND NOT archived"
        )
        act, thread_id = records.as_routines(db, now), db.value(is_open, (row["thread_id"],))
        thread_id = editing.add_version(act, row["id"], row["version"], definition, thread_id, channels.LOBBY)
        db.execute("UPDATE routines SET thread_id = ? WHERE id = ?", (thread_id, row["id"]))
        brought.append(definition["name"])
    if brought:
        yield f"Approve and enable these on /routines; they start with no watermark: {', '.join(brought)}."
