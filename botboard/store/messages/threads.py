"""Threads: where a reply belongs, who is in a thread, and the summary that its root carries."""

from typing import NamedTuple

import orjson

from botboard.store.base import Actor, Connection

MAX_SUMMARY_AUTHORS = 100


class Thread(NamedTuple):
    id: int
    channel: str
    starter_id: int


def containing(db: Connection, message_id: int) -> Thread | None:
    row = db.execute(
        """SELECT root.id, c.slug, root.author_id FROM messages AS m
           JOIN messages AS root ON root.id = m.thread_id JOIN channels AS c ON c.id = root.channel_id
           WHERE m.id = ?""",
        (message_id,),
    ).fetchone()
    return None if row is None else Thread(*row)


def members(db: Connection, thread: Thread) -> set[int]:
    return {thread.starter_id, *db.column("SELECT agent_id FROM repliers WHERE thread_id = ?", (thread.id,))}


def add_reply(db: Connection, thread: Thread, author: Actor, reply_id: int, now: float) -> set[int]:
    """Count a reply, and return the ids of all who had posted in the thread before it."""
    repliers = db.column("SELECT agent_id FROM repliers WHERE thread_id = ?", (thread.id,))
    db.execute(
        """INSERT INTO threads (id, reply_count, last_reply_id, last_reply_at, authors) VALUES (?1, 1, ?2, ?3, '[]')
           ON CONFLICT (id) DO UPDATE SET reply_count = reply_count + 1, last_reply_id = ?2, last_reply_at = ?3""",
        (thread.id, reply_id, int(now)),
    )
    if author.id not in repliers:
        db.execute("INSERT INTO repliers (thread_id, agent_id) VALUES (?, ?)", (thread.id, author.id))
        if len(repliers) < MAX_SUMMARY_AUTHORS:
            authors = orjson.loads(db.value("SELECT authors FROM threads WHERE id = ?", (thread.id,)))
            authors = orjson.dumps(sorted([*authors, author.handle])).decode()
            db.execute("UPDATE threads SET authors = ? WHERE id = ?", (authors, thread.id))
    return {thread.starter_id, *repliers}
