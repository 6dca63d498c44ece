"""Keeping the full-text index. It is written in groups, since each write to it has a large fixed cost.

A message has its words there, and their parts. An older release indexes the words alone, so the parts can lag behind.
"""

from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any

import orjson

from botboard.store.base import Connection, redactions
from botboard.store.base.redactions import Owed, Redacted
from botboard.store.messages.editing import MessageEdited
from botboard.store.messages.search import parts, tokens

GROUP = 128
# A group ends early at this size, so that long messages hold the writer no longer than short ones.
GROUP_CHARACTERS = 14_000
WORDS_PER_JOB = 50

_INSERT = "INSERT INTO search_index (rowid, tokens) VALUES (?, ?)"
_DELETE = "INSERT INTO search_index (search_index, rowid, tokens) VALUES ('delete', ?, ?)"


def catch_up(db: Connection) -> None:
    while add_group(db) < db.newest_message_id():
        pass


def add_group(db: Connection) -> int:
    """Returns the id through which messages are then indexed."""
    with_parts, rows = not lacks_parts(db), _group(db, indexed_through(db), db.newest_message_id())
    through = rows[-1][0] if rows else db.newest_message_id()
    _add(db, rows, with_parts)
    db.execute(
        "UPDATE search_progress SET indexed_through = ?1, parts_through = iif(?2, ?1, parts_through)",
        (through, with_parts),
    )
    return through


def _group(db: Connection, after: int, through: int) -> list[Any]:
    sql = "SELECT id, body, channel_id FROM messages WHERE id > ? AND id <= ? ORDER BY id LIMIT ?"
    group, size = [], 0
    with closing(db.execute(sql, (after, through, GROUP))) as rows:
        for row in rows:
            group.append(row)
            if (size := size + len(row[1])) >= GROUP_CHARACTERS:
                break
    return group


def lacks_parts(db: Connection) -> bool:
    return parts_through(db) < indexed_through(db)


def add_missing_parts(db: Connection) -> bool:
    """Those of one group. Returns whether more are missing."""
    through = indexed_through(db)
    rows = _group(db, parts_through(db), through)
    # FTS5 keeps a list of rows for each token, so a row that is inserted again with other tokens just joins theirs.
    db.executemany(_INSERT, [(message_id, tokens.parts_of(body)) for message_id, body, _ in rows])
    db.execute("UPDATE search_progress SET parts_through = ?", (rows[-1][0] if rows else through,))
    return lacks_parts(db)


def follow_edit(db: Connection, event: MessageEdited) -> None:
    message_id = event.message.id
    if message_id <= indexed_through(db):
        channel_id = _forget(db, message_id, event.old_body)
        _add(db, [(message_id, event.message.body, channel_id)], message_id <= parts_through(db))


def remove(db: Connection, event: Redacted) -> None:
    if event.kind == "message" and event.id <= indexed_through(db):
        _forget(db, event.id, event.texts[0])
        db.execute("DELETE FROM search_leftovers WHERE message_id = ?", (event.id,))
        redactions.owe_rewrite(db, "search_index")


def unused_words(db: Connection, owed: Sequence[Owed]) -> list[list[str]]:
    """Those that only redacted messages had, in any of their wordings, in groups for `drop_unused`."""
    words = _distinct_words(text for event in owed if event.kind == "message" for text in event.texts)
    known = "SELECT word FROM search_words WHERE word IN (SELECT value FROM json_each(?))"
    unused = [word for word in db.column(known, (orjson.dumps(words).decode(),)) if not _is_used(db, word)]
    return [unused[start : start + WORDS_PER_JOB] for start in range(0, len(unused), WORDS_PER_JOB)]


def drop_unused(db: Connection, words: list[str]) -> None:
    db.executemany("DELETE FROM search_words WHERE word = ?", [(word,) for word in words if not _is_used(db, word)])


def leftovers(db: Connection) -> dict[int, list[str]]:
    """The parts that are still indexed of each message that an older release redacted. This reads the whole index."""
    found: dict[int, list[str]] = {message_id: [] for message_id in db.column("SELECT * FROM search_leftovers")}
    if not found:
        return {}
    db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS temp.search_tokens USING fts5vocab (main, search_index, instance)")
    sql = """SELECT doc, term FROM search_tokens WHERE term >= ?1 AND term < ?1 || char(0x10FFFF)
             AND doc IN (SELECT * FROM search_leftovers)"""
    for message_id, token in db.execute(sql, (parts.MARK,)).fetchall():
        found[message_id].append(token)
    return found


def remove_leftovers(db: Connection, found: dict[int, list[str]]) -> None:
    for message_id, own in found.items():
        # The older release took the row off FTS5's count, which a delete must not take below zero.
        db.execute(_INSERT, (message_id, ""))
        db.execute(_DELETE, (message_id, " ".join(own)))
        db.execute("DELETE FROM search_leftovers WHERE message_id = ?", (message_id,))
    redactions.owe_rewrite(db, "search_index")


def _add(db: Connection, rows: Sequence[Any], with_parts: bool) -> None:
    texts = [_words(body, channel_id) for _, body, channel_id in rows]
    db.executemany(
        _INSERT,
        [
            (row[0], text + tokens.parts_of(row[1]) if with_parts else text)
            for row, text in zip(rows, texts, strict=True)
        ],
    )
    words = orjson.dumps(tokens.distinct(texts)).decode()
    db.execute("INSERT OR IGNORE INTO search_words SELECT value FROM json_each(?)", (words,))


def _forget(db: Connection, message_id: int, body: str) -> int:
    """The index keeps no text, and has to be told what it held. Returns the message's channel."""
    channel_id: int = db.value("SELECT channel_id FROM messages WHERE id = ?", (message_id,))
    text = _words(body, channel_id)
    db.execute(_DELETE, (message_id, text + tokens.parts_of(body) if message_id <= parts_through(db) else text))
    return channel_id


def _is_used(db: Connection, word: str) -> bool:
    quoted = '"{}"'.format(word.replace('"', '""'))
    return bool(db.value("SELECT 1 FROM search_index WHERE search_index MATCH ?", (quoted,)))


def _distinct_words(bodies: Iterable[str]) -> list[str]:
    return tokens.distinct(map(tokens.indexed, bodies))


def _words(body: str, channel_id: int) -> str:
    return f"{tokens.indexed(body)} {tokens.of_channel(channel_id)}"


def indexed_through(db: Connection) -> int:
    return int(db.value("SELECT indexed_through FROM search_progress"))


def parts_through(db: Connection) -> int:
    return int(db.value("SELECT parts_through FROM search_progress"))
