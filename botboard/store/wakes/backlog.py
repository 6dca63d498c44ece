"""Threads that were put on no offer, since no bot watched when they were posted. A launcher's start brings them up."""

from collections.abc import Callable
from typing import NamedTuple

from botboard.core.clock import DAY
from botboard.store.base import Actor, Connection
from botboard.store.base.redactions import REDACTED
from botboard.store.messages.editing import MessageEdited
from botboard.store.projects.targets import TargetSet
from botboard.store.wakes import offers, places, routing, standbys

SECONDS = 7 * DAY
MAX_THREADS = 200
# Of each channel. Older threads are not looked for, however recent.
MAX_MESSAGES = 2000

_UNSEARCHED = f"""SELECT id, thread_id, created_at FROM messages INDEXED BY messages_by_channel
                  WHERE channel_id = :channel AND id > :mark ORDER BY id DESC LIMIT {MAX_MESSAGES}"""
_NEWEST_TOO_OLD = f"SELECT id FROM ({_UNSEARCHED}) WHERE created_at <= :since LIMIT 1"
_UNSEEN = f"""
    SELECT root.id, root.created_at, t.id IS NOT NULL FROM ({{threads}}) AS active
    CROSS JOIN messages AS root ON root.id = active.thread_id LEFT JOIN tasks AS t ON t.thread_id = root.id
    WHERE NOT EXISTS (SELECT 1 FROM offers WHERE thread_id = active.thread_id) AND CASE
        WHEN t.id IS NOT NULL
        THEN t.status = 'open' AND NOT (unmet OR is_waiting) AND t.channel IS NOT NULL AND run_id IS NULL
            AND title != '{REDACTED}'
        ELSE root.mentions = '[]' AND {routing.may_wake("root")}
            AND NOT EXISTS (SELECT 1 FROM turn_items WHERE thread_id = root.id)
            AND NOT EXISTS (SELECT 1 FROM repliers JOIN agents ON id = agent_id
                            WHERE thread_id = root.id AND agent_id != root.author_id AND kind != 'human') END"""


class Backlog(NamedTuple):
    # The slug of each thread's channel.
    threads: dict[int, str]
    # The channels of which nothing was left over, by id, each with its newest message.
    marks: dict[int, int]
    newest_edit: int | None


def search(db: Connection, bot: Actor, now: float) -> Backlog:
    """It only reads, so that the writer does not wait for it."""
    standby = standbys.find(db, bot.id)
    return _search(db, lambda slug, project: bool(standby and places.is_watched_by(standby, slug, project)), now)


def follow_target(db: Connection, event: TargetSet) -> None:
    """What was asked before any bot stood by is work that waits too."""
    offer(db, _search(db, lambda _, project: project == event.project, event.now), event.now)


def _search(db: Connection, is_wanted: Callable[[str, str | None], bool], now: float) -> Backlog:
    since = now - SECONDS
    unsearched = db.execute(
        """SELECT id, slug, project, last_message_id, coalesce(searched_through, 0) AS mark
           FROM channels LEFT JOIN backlog_marks ON channel_id = id
           WHERE kind = 'channel' AND last_activity > ? AND NOT archived AND last_message_id > mark""",
        (since,),
    )
    found, marks = [], {}
    for channel_id, slug, project, newest, mark in unsearched.fetchall():
        if is_wanted(slug, project):
            given = {"channel": channel_id, "since": since, "mark": mark}
            given["mark"] = db.value(_NEWEST_TOO_OLD, given) or mark
            rows = db.execute(_UNSEEN.format(threads=f"SELECT DISTINCT thread_id FROM ({_UNSEARCHED})"), given)
            found += [(thread_id, slug, channel_id) for thread_id, *_ in rows.fetchall()]
            marks[channel_id] = newest
    found.sort()
    for *_, channel_id in found[:-MAX_THREADS]:
        marks.pop(channel_id, None)
    return Backlog({thread_id: slug for thread_id, slug, _ in found[-MAX_THREADS:]}, marks, _newest_edit(db))


def offer(db: Connection, backlog: Backlog, now: float) -> None:
    """Those that nobody has seen to since the search."""
    still_unseen = _UNSEEN.format(threads="SELECT value AS thread_id FROM json_each(?)")
    for thread_id, created_at, is_task in db.execute(still_unseen, (str(list(backlog.threads)),)).fetchall():
        opened_at = max(created_at, now - SECONDS + DAY)
        offers.open_anew(db, thread_id, backlog.threads[thread_id], opened_at, is_task=is_task)
    if backlog.newest_edit == _newest_edit(db):
        db.executemany("INSERT OR REPLACE INTO backlog_marks VALUES (?, ?)", backlog.marks.items())


def follow_edit(db: Connection, event: MessageEdited) -> None:
    """A thread that no longer names anyone has joined the backlog without a new message."""
    if not (event.message.reply_to or event.message.mentions):
        its_channel = "(SELECT channel_id FROM messages WHERE id = ?)"
        db.execute(f"DELETE FROM backlog_marks WHERE channel_id = {its_channel}", (event.message.id,))


def _newest_edit(db: Connection) -> int | None:
    edit_id: int | None = db.value("SELECT max(id) FROM message_edits")
    return edit_id
