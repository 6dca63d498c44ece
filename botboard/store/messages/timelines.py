"""Messages as a person reads them: a channel's roots or a thread's replies, oldest at the top."""

from dataclasses import dataclass

from botboard.store.base import Connection
from botboard.store.messages import reading
from botboard.store.messages.feeds import Feed
from botboard.store.messages.model import Message
from botboard.store.messages.reading import Window

SCREENFUL = 50
AFTER_FOCUS = 10
CHANGES_AT_ONCE = 100
EDITS_AT_ONCE = 20
MAX_BYTES = 200_000

# For lists that are not a timeline, such as a search's.
RESULTS = Window(25, MAX_BYTES, newest_first=True)


@dataclass(frozen=True, slots=True)
class Timeline:
    messages: list[Message]
    has_older: bool
    # `changes` goes on from here.
    cursor: int


@dataclass(frozen=True, slots=True)
class Changes:
    added: list[Message]
    # Older roots whose reply summary is no longer what it was.
    replied_to: list[Message]
    cursor: int
    has_more: bool


@dataclass(frozen=True, slots=True)
class Edits:
    edited: list[Message]
    # An edit's id, which `edits` goes on from.
    cursor: int
    has_more: bool


@dataclass(frozen=True, slots=True)
class Subject:
    """A thread if it has a root's id, else a channel."""

    channel: str = ""
    thread: int | None = None

    def feed(self, since: int = 0, before: int | None = None) -> Feed:
        if self.thread is None:
            return Feed(since, before, channel=self.channel, roots=True)
        return Feed(max(since, self.thread), before, thread=self.thread)


def latest(db: Connection, subject: Subject, before: int | None = None) -> Timeline:
    page = reading.page(db, subject.feed(before=before), Window(SCREENFUL, MAX_BYTES, newest_first=True))
    cursor = db.newest_message_id() if before is None else min(max(before - 1, 0), db.newest_message_id())
    return Timeline(page.items[::-1], page.has_more, cursor)


def around(db: Connection, subject: Subject, focus: int) -> Timeline:
    older = latest(db, subject, before=focus + 1)
    newer = reading.page(db, subject.feed(since=focus), Window(AFTER_FOCUS, MAX_BYTES))
    cursor = newer.items[-1].id if newer.has_more else db.newest_message_id()
    return Timeline(older.messages + newer.items, older.has_older, cursor)


def changes(db: Connection, subject: Subject, since: int) -> Changes:
    feed = subject.feed(since)
    feed.roots = False
    page = reading.page(db, feed, Window(CHANGES_AT_ONCE, MAX_BYTES))
    shown = [message for message in page.items if subject.thread is not None or message.reply_to is None]
    older_roots = {message.thread_id for message in page.items} - {message.id for message in page.items}
    cursor = page.items[-1].id if page.has_more else db.newest_message_id()
    return Changes(shown, [reading.get(db, root) for root in sorted(older_roots)], cursor, page.has_more)


def edits(db: Connection, subject: Subject, cursor: int | None, since: int) -> Edits:
    """A page that has no cursor yet gets those that were made since its newest message was."""
    newest = int(db.value("SELECT coalesce(max(id), 0) FROM message_edits"))
    if cursor is None:
        first = db.value("SELECT id FROM message_edits WHERE after_id >= ? ORDER BY after_id, id LIMIT 1", (since,))
        cursor = first - 1 if first else newest
    is_there = "m.thread_id = ?" if subject.thread is not None else "c.slug = ? AND m.reply_to IS NULL"
    rows = db.execute(
        f"""SELECT e.id, m.id FROM message_edits AS e CROSS JOIN messages AS m ON m.id = message_id
            CROSS JOIN channels AS c ON c.id = m.channel_id WHERE e.id > ? AND {is_there} ORDER BY e.id LIMIT ?""",
        (cursor, subject.channel if subject.thread is None else subject.thread, EDITS_AT_ONCE),
    ).fetchall()
    has_more = len(rows) == EDITS_AT_ONCE
    edited = [reading.get(db, message_id) for message_id in sorted({row[1] for row in rows})]
    return Edits(edited, rows[-1][0] if has_more else newest, has_more)
