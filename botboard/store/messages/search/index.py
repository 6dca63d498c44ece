"""Keeping the full-text index. It is written in groups, since each write to it has a large fixed cost."""

import orjson

from botboard.core.database.connection import Connection
from botboard.store.messages.search import tokens

GROUP = 128


def keep_up(db: Connection, newest_id: int) -> None:
    if newest_id % GROUP == 0:
        db.put_off(catch_up)


def catch_up(db: Connection) -> None:
    waiting = "SELECT id, body, channel_id FROM messages WHERE id > ? ORDER BY id LIMIT ?"
    while rows := db.execute(waiting, (indexed_through(db), GROUP)).fetchall():
        texts = [(row[0], f"{tokens.indexed(row[1])} {tokens.of_channel(row[2])}") for row in rows]
        db.executemany("INSERT INTO search_index (rowid, tokens) VALUES (?, ?)", texts)
        words = orjson.dumps(tokens.distinct(text for _, text in texts)).decode()
        db.execute("INSERT OR IGNORE INTO search_words SELECT value FROM json_each(?)", (words,))
        db.execute("UPDATE search_progress SET indexed_through = ?", (rows[-1][0],))


def remove(db: Connection, message_id: int) -> None:
    """Before its body is changed: the index keeps no text, and has to be told what it held."""
    body, channel_id = db.execute("SELECT body, channel_id FROM messages WHERE id = ?", (message_id,)).fetchone()
    if message_id > indexed_through(db):
        return
    text = f"{tokens.indexed(body)} {tokens.of_channel(channel_id)}"
    db.execute("INSERT INTO search_index (search_index, rowid, tokens) VALUES ('delete', ?, ?)", (message_id, text))
    for word in tokens.distinct([text]):
        if not db.value(
            "SELECT 1 FROM search_index WHERE search_index MATCH ?", ('"{}"'.format(word.replace('"', '""')),)
        ):
            db.execute("DELETE FROM search_words WHERE word = ?", (word,))


def purge(db: Connection) -> None:
    """What was removed stays in the index's pages until they are written anew."""
    db.execute("INSERT INTO search_index (search_index) VALUES ('optimize')")


def indexed_through(db: Connection) -> int:
    return int(db.value("SELECT indexed_through FROM search_progress"))
