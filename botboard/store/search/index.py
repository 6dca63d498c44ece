"""Keeping the full-text index. It is written in groups, since each write to it has a large fixed cost."""

from botboard.core.database.connection import Connection
from botboard.store.search import tokens

GROUP = 128


def keep_up(db: Connection, newest_id: int) -> None:
    if newest_id % GROUP == 0:
        catch_up(db)


def catch_up(db: Connection) -> None:
    rows = db.execute("SELECT id, body, channel_id FROM messages WHERE id > ? ORDER BY id", (indexed_through(db),))
    db.executemany(
        "INSERT INTO search_index (rowid, tokens) VALUES (?, ?)",
        ((row[0], f"{tokens.indexed(row[1])} {tokens.of_channel(row[2])}") for row in rows),
    )
    db.execute("UPDATE search_progress SET indexed_through = ?", (db.newest_message_id(),))


def indexed_through(db: Connection) -> int:
    return int(db.value("SELECT indexed_through FROM search_progress"))
