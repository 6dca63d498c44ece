"""The messages that a person has not read: those for them, and then each channel's."""

from dataclasses import dataclass

from botboard.core.paging import Page
from botboard.store.base import Actor, Connection
from botboard.store.messages import channels, reading, timelines, unread
from botboard.store.messages.channels import Listing, Row
from botboard.store.messages.model import Message

CHANNELS = 20
PER_CHANNEL = reading.Window(10, 30_000)


@dataclass(frozen=True, slots=True)
class Unread:
    for_reader: Page[Message]
    # With the latest activity first.
    channels: list[tuple[Row, list[Message]]]
    more_channels: int


def get(db: Connection, reader: Actor, before: int) -> Unread:
    own = unread.for_reader(db, reader)
    rows = [row for kind in channels.KINDS for row in counted(db, reader, Listing(kind)) if row.get("unread")]
    rows.sort(key=lambda row: row["last_message_id"] or 0, reverse=True)
    newest = []
    for row in rows[:CHANNELS]:
        ids = unread.newest_roots(db, reader, row["slug"], PER_CHANNEL.limit)
        if others := [message_id for message_id in ids if message_id not in own]:
            newest.append((row, PER_CHANNEL.take(reading.get(db, message_id) for message_id in others).items))
        elif row["unread"] > len(ids):
            newest.append((row, []))
    page = timelines.RESULTS.take(reading.get(db, message_id) for message_id in own if message_id < before)
    return Unread(page, newest, len(rows[CHANNELS:]))


def counted(db: Connection, reader: Actor | None, listing: Listing) -> list[Row]:
    rows = channels.rows(db, listing).items
    if reader:
        counts = unread.counts(db, reader, [row["slug"] for row in rows])
        for row in rows:
            row["unread"] = counts[row["slug"]]
    return rows
