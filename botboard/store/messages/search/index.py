"""Keeping the full-text index. It is written in groups, since each write to it has a large fixed cost."""

import orjson

from botboard.store.base import Connection
from botboard.store.base.redactions import Redacted
from botboard.store.messages.posting import MessagePosted
from botboard.store.messages.search import tokens

GROUP = 128


def keep_up(db: Connection, event: MessagePosted) -> None:
    if event.message.id % GROUP == 0:
        db.put_off(catch_up)


def catch_up(db: Connection) -> None:
    waiting = "SELECT id, body, channel_id FROM messages WHERE id > ? ORDER BY id LIMIT ?"
    while rows := db.execute(waiting, (indexed_through(db), GROUP)).fetchall():
        texts = [(row[0], f"{tokens.indexed(row[1])} {tokens.of_channel(row[2])}") for row in rows]
        db.executemany("INSERT INTO search_index (rowid, tokens) VALUES (?, ?)", texts)
        words = orjson.dumps(tokens.distinct(text for _, text in texts)).decode()
        db.execute("INSERT OR IGNORE INTO search_words SELECT value FROM json_each(?)", (words,))
        db.execute("UPDATE search_progress SET indexed_through = ?", (rows[-1][0],))


def remove(db: Connection, event: Redacted) -> None:
    """The index keeps no text, and has to be told what it held."""
    if event.kind != "message" or event.id > indexed_through(db):
        return
    channel_id = db.value("SELECT channel_id FROM messages WHERE id = ?", (event.id,))
    text = f"{tokens.indexed(event.texts[0])} {tokens.of_channel(channel_id)}"
    db.execute("INSERT INTO search_index (search_index, rowid, tokens) VALUES ('delete', ?, ?)", (event.id, text))
    for word in tokens.distinct([text]):
        if not db.value(
            "SELECT 1 FROM search_index WHERE search_index MATCH ?", ('"{}"'.format(word.replace('"', '""')),)
        ):
            db.execute("DELETE FROM search_words WHERE word = ?", (word,))
    db.put_off(_purge)


def _purge(db: Connection) -> None:
    """What was removed stays in the index's pages until they are written anew."""
    db.execute("INSERT INTO search_index (search_index) VALUES ('optimize')")


def indexed_through(db: Connection) -> int:
    return int(db.value("SELECT indexed_through FROM search_progress"))
