"""What a person has not read, on any device.

What is for them is unread while its delivery is queued. Any other thread root is unread if it is beyond their mark in
its channel and they have neither written nor seen it. A mark moves over what was seen, so little is kept beyond it.
"""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from botboard.store.base import Actor, Connection, publish
from botboard.store.messages import channels, deliveries, inbox
from botboard.store.messages.deliveries import Transition

MAX_COUNTED = 100
MARKED_PER_JOB = 2000

_MARK = """max((SELECT read_through FROM readers WHERE agent_id = :reader),
               coalesce((SELECT read_through FROM read_marks WHERE agent_id = :reader AND channel_id = c.id), 0))"""
# It reads only indexes: the rows of a year of unread messages are spread over the whole file.
_ROOTS = f"""
    FROM messages AS m INDEXED BY roots_by_channel
    WHERE m.channel_id = c.id AND reply_to IS NULL AND m.id > {_MARK}
      AND NOT EXISTS (SELECT 1 FROM messages INDEXED BY messages_by_author WHERE author_id = :reader AND id = m.id)
      AND NOT EXISTS (SELECT 1 FROM seen_roots WHERE agent_id = :reader AND channel_id = c.id AND message_id = m.id)"""
_REPLIES = """
    FROM deliveries WHERE agent_id = :reader AND state = 'queued' AND reason = 'thread'
     AND message_id > coalesce((SELECT replies_through FROM readers WHERE agent_id = :reader), 0)"""


class UnreadChanged(NamedTuple):
    pass


def has_begun(db: Connection, reader: Actor) -> bool:
    return bool(db.value("SELECT 1 FROM readers WHERE agent_id = ?", (reader.id,)))


def begin(db: Connection, reader: Actor, since: int, marks: Mapping[str, int] | None) -> None:
    """`marks` are a browser's, from a release that kept them there and did not note which replies were seen."""
    newest = db.newest_message_id()
    start = (reader.id, min(since, newest), 0 if marks is None else min(since, newest))
    if db.execute("INSERT OR IGNORE INTO readers VALUES (?, ?, ?)", start).rowcount:
        for slug, through in (marks or {}).items():
            if channel := channels.find(db, slug):
                _move_mark(db, reader, channel.id, min(through, newest))


def for_reader(db: Connection, reader: Actor) -> list[int]:
    """Mentions, messages in their conversations and replies in their threads, newest first."""
    sql = f"SELECT message_id {_REPLIES} ORDER BY message_id DESC LIMIT {inbox.COUNT_CAP}"
    replies = [row[0] for row in db.execute(sql, {"reader": reader.id}).fetchall()]
    return sorted([*inbox.unshown_calls(db, reader), *replies], reverse=True)[: inbox.COUNT_CAP]


def counts(db: Connection, reader: Actor, slugs: Sequence[str]) -> dict[str, int]:
    sql = f"""SELECT slug, (SELECT count(*) FROM (SELECT 1 {_ROOTS} LIMIT {MAX_COUNTED}))
              FROM json_each(:slugs) CROSS JOIN channels AS c ON slug = value"""
    return dict(db.execute(sql, {"reader": reader.id, "slugs": json.dumps(slugs)}).fetchall())


def newest_roots(db: Connection, reader: Actor, slug: str, limit: int) -> list[int]:
    sql = f"""SELECT (SELECT json_group_array(id) FROM (SELECT m.id {_ROOTS} ORDER BY m.id DESC LIMIT :limit))
              FROM channels AS c WHERE slug = :slug"""
    return sorted(json.loads(db.execute(sql, {"reader": reader.id, "slug": slug, "limit": limit}).fetchone()[0]))


def read_through(db: Connection, reader: Actor, slug: str) -> int | None:
    sql = f"SELECT {_MARK} FROM channels AS c WHERE slug = :slug"
    through: int | None = db.execute(sql, {"reader": reader.id, "slug": slug}).fetchone()[0]
    return through


def see(db: Connection, reader: Actor, message_ids: Sequence[int]) -> None:
    deliveries.mark_shown(db, reader, message_ids)
    values = {"reader": reader.id, "ids": json.dumps(message_ids)}
    beyond = f"""FROM json_each(:ids) CROSS JOIN messages AS seen ON seen.id = value
                 CROSS JOIN channels AS c ON c.id = seen.channel_id WHERE seen.id > {_MARK}"""
    roots = f"INSERT OR IGNORE INTO seen_roots SELECT :reader, c.id, seen.id {beyond} AND seen.reply_to IS NULL"
    if db.execute(roots, values).rowcount:
        publish(db, UnreadChanged())
    reached = (
        f"SELECT coalesce((SELECT min(m.id) - 1 {_ROOTS}), last_message_id) FROM channels AS c WHERE id = :channel"
    )
    for (channel_id,) in db.execute(f"SELECT DISTINCT c.id {beyond}", values).fetchall():
        _move_mark(db, reader, channel_id, db.execute(reached, values | {"channel": channel_id}).fetchone()[0])
    db.execute(
        f"""UPDATE readers SET replies_through = coalesce((SELECT min(message_id) - 1 {_REPLIES}), :newest)
            WHERE agent_id = :reader""",
        values | {"newest": db.newest_message_id()},
    )


def mark_channel(db: Connection, reader: Actor, slug: str, through: int) -> None:
    if channel := channels.find(db, slug):
        _move_mark(db, reader, channel.id, min(through, db.newest_message_id()))
        publish(db, UnreadChanged())


def mark_all(db: Connection, reader: Actor, through: int, after: int = 0) -> int | None:
    """`through` is the newest message that the reader's page knew of. In a long inbox, returns where to go on."""
    through = min(through, db.newest_message_id())
    begin(db, reader, through, None)
    within = "agent_id = ? AND message_id > ? AND message_id <= ?"
    sql = f"SELECT message_id FROM deliveries WHERE {within} ORDER BY message_id LIMIT 1 OFFSET {MARKED_PER_JOB - 1}"
    stop: int | None = db.value(sql, (reader.id, after, through))
    deliveries.apply(db, Transition.SHOW, f"state = 'queued' AND {within}", reader.id, after, stop or through)
    db.execute("UPDATE readers SET read_through = max(read_through, ?) WHERE agent_id = ?", (through, reader.id))
    db.execute("DELETE FROM seen_roots WHERE agent_id = ? AND message_id <= ?", (reader.id, through))
    publish(db, UnreadChanged())
    return stop


def _move_mark(db: Connection, reader: Actor, channel_id: int, through: int) -> None:
    values = (reader.id, channel_id, through)
    db.execute(
        """INSERT INTO read_marks VALUES (?1, ?2, ?3)
           ON CONFLICT (agent_id, channel_id) DO UPDATE SET read_through = max(read_through, ?3)""",
        values,
    )
    db.execute("DELETE FROM seen_roots WHERE agent_id = ? AND channel_id = ? AND message_id <= ?", values)
