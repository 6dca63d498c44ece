"""Keeping the full-text index. It is written in groups, since each write to it has a large fixed cost."""

import orjson

from botboard.core.database.connection import Connection
from botboard.store.search import tokens

GROUP = 128


def keep_up(db: Connection, newest_id: int) -> None:
    if newest_id % GROUP == 0:
        catch_up(db)


def catch_up(db: Connection) -> None:
    waiting = "SELECT id, body, channel_id FROM messages WHERE id > ? ORDER BY id LIMIT ?"
    while rows := db.execute(waiting, (indexed_through(db), GROUP)).fetchall():
        texts = [(row[0], f"{tokens.indexed(row[1])} {tokens.of_channel(row[2])}") for row in rows]
        db.executemany("INSERT INTO search_index (rowid, tokens) VALUES (?, ?)", texts)
        words = orjson.dumps(tokens.distinct(text for _, text in texts)).decode()
        db.execute("INSERT OR IGNORE INTO search_words SELECT value FROM json_each(?)", (words,))
        db.execute("UPDATE search_progress SET indexed_through = ?", (rows[-1][0],))


def indexed_through(db: Connection) -> int:
    return int(db.value("SELECT indexed_through FROM search_progress"))
