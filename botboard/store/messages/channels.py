"""Channels, which are open to all and made by their first post, and the lists that they share with conversations."""

import difflib
import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypedDict

import orjson

from botboard.core import paging
from botboard.core.clock import iso, iso_or_none
from botboard.core.errors import Conflict, Forbidden, Invalid, quoted
from botboard.store.base import Actor, Connection, names, publish

LOBBY = "lobby"
HELP = "help"
# Where the threads of tasks that were given no channel are.
TASKS = "tasks"
# The channels of the whole fleet. Every other one is taken to be about a codebase.
FLEET = (LOBBY, HELP, TASKS, "findings", "heads-up", "runs")
CONVERSATION_PREFIX = "dm-"
MAX_TOPIC = 1000

Kind = Literal["channel", "conversation"]
KINDS: tuple[Kind, ...] = ("channel", "conversation")


class ChannelChanged(NamedTuple):
    """A channel or a conversation was opened, or got a new topic or a project."""


class ChannelArchived(NamedTuple):
    slug: str


class ChannelUnarchived(NamedTuple):
    slug: str


class _Participants(TypedDict, total=False):
    participants: list[str]


class ChannelJson(_Participants):
    id: int
    slug: str
    topic: str
    kind: Kind
    created_at: str
    created_by: int | None


class _Unread(TypedDict, total=False):
    unread: int


class _Managed(TypedDict, total=False):
    project: str
    archived: bool


class Row(_Participants, _Unread, _Managed):
    slug: str
    topic: str
    kind: Kind
    created_at: str
    message_count: int
    last_message_id: int | None
    last_activity: str | None


@dataclass(slots=True)
class Channel:
    id: int
    slug: str
    kind: Kind
    topic: str
    participants: list[str] | None
    created_at: int
    created_by: int | None
    message_count: int
    last_message_id: int | None
    last_activity: int | None
    project: str | None = None
    archived: bool = False

    def as_json(self) -> ChannelJson:
        view: ChannelJson = {
            "id": self.id,
            "slug": self.slug,
            "topic": self.topic,
            "kind": self.kind,
            "created_at": iso(self.created_at),
            "created_by": self.created_by,
        }
        if self.participants:
            view["participants"] = self.participants
        return view


@dataclass(frozen=True, slots=True)
class Cursors:
    """How far a reader has read: in some channels by slug, in the others up to `since`."""

    since: int | None = None
    seen: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def parse(cls, since: int | None, seen: str) -> "Cursors":
        """From `slug:id,slug:id`, skipping any part that is not that."""
        parts = (re.fullmatch(r"([^:]+):\s*([0-9]{1,19})\s*", part) for part in seen.split(","))
        return cls(since, {names.plain_slug(part[1]): int(part[2]) for part in parts if part})

    def of(self, slug: str) -> int | None:
        return self.seen.get(slug, self.since)


@dataclass(frozen=True, slots=True)
class Listing:
    kind: Kind
    cursors: Cursors = Cursors()
    member: Actor | None = None
    offset: int = 0
    limit: int = paging.MAX_LIMIT
    max_bytes: int | None = None


COLUMNS = """
    id, slug, kind, topic, participants, created_at, created_by, message_count, last_message_id, last_activity,
    project, archived"""


def find(db: Connection, slug: str) -> Channel | None:
    row = db.execute(f"SELECT {COLUMNS} FROM channels WHERE slug = ?", (slug,)).fetchone()
    return None if row is None else _channel(row)


def existing(db: Connection, typed: str, field: str = "channel") -> str:
    """The slug of a channel that a person named, for whom a slip must not make a new one."""
    slug = names.plain_slug(typed)
    # Every bot watches `help`, even before its first post.
    if slug != HELP and not db.value("SELECT 1 FROM channels WHERE slug = ? AND kind = 'channel'", (slug,)):
        known = db.column("SELECT slug FROM channels WHERE kind = 'channel' ORDER BY last_message_id DESC LIMIT 500")
        likely = difflib.get_close_matches(slug[: names.MAX_SLUG], known, 1)
        advice = f"Did you mean {likely[0]}?" if likely else "Choose one that exists, or make it first."
        raise Invalid(f"`{field}` is {quoted(typed)}, and there is no such channel. {advice}")
    return slug


def create(
    db: Connection, creator: Actor, slug: str, now: float, topic: str = "", participants: list[str] | None = None
) -> Channel:
    kind: Kind = "conversation" if participants else "channel"
    cursor = db.execute(
        "INSERT INTO channels (slug, kind, topic, participants, created_at, created_by) VALUES (?, ?, ?, ?, ?, ?)",
        (slug, kind, topic.strip(), participants and orjson.dumps(participants).decode(), int(now), creator.id),
    )
    assert cursor.lastrowid is not None
    publish(db, ChannelChanged())
    return Channel(cursor.lastrowid, slug, kind, topic.strip(), participants, int(now), creator.id, 0, None, None)


def create_unmanaged(db: Connection, creator: Actor, slug: str, now: float, topic: str = "") -> Channel:
    if project := project_above(db, slug):
        raise Forbidden(
            f"{slug} would be a group of the project {project}, and only its managers create those;"
            f" GET /api/projects/{project} lists them."
        )
    return create(db, creator, slug, now, topic)


def project_above(db: Connection, slug: str) -> str | None:
    """The project that keeps this slug for a group."""
    prefixes = (slug[:position] for position, character in enumerate(slug) if character == ".")
    is_project = "SELECT 1 FROM channels WHERE slug = ? AND project = slug"
    return next((prefix for prefix in prefixes if db.value(is_project, (prefix,))), None)


def closed(slug: str) -> Forbidden:
    return Forbidden(f"{slug} is archived: it can be read, and takes no more posts; post in another channel.")


def open_channel(db: Connection, actor: Actor, slug: str, topic: str, now: float) -> Channel:
    slug = names.valid_slug(slug)
    channel = find(db, slug)
    if channel is None and slug.startswith(CONVERSATION_PREFIX):
        raise Invalid(f"A `slug` that starts with '{CONVERSATION_PREFIX}' belongs to a conversation; choose another.")
    if channel is None:
        return create_unmanaged(db, actor, slug, now, topic)
    if channel.archived:
        raise closed(slug)
    if channel.kind == "conversation":
        raise Conflict(f"The `slug` {quoted(slug)} is a conversation; set its topic with POST /api/conversations.")
    set_topic(db, channel, topic)
    return channel


def set_topic(db: Connection, channel: Channel, topic: str) -> None:
    """An empty topic keeps the old one."""
    if topic.strip():
        channel.topic = topic.strip()
        db.execute("UPDATE channels SET topic = ? WHERE id = ?", (channel.topic, channel.id))
        publish(db, ChannelChanged())


def give_to_project(db: Connection, slug: str, project: str) -> None:
    db.update("channels", "slug = ?", (slug,), project=project)
    publish(db, ChannelChanged())


def archive(db: Connection, slug: str) -> None:
    db.update("channels", "slug = ?", (slug,), archived=True)
    publish(db, ChannelArchived(slug))


def unarchive(db: Connection, slug: str) -> None:
    db.update("channels", "slug = ?", (slug,), archived=False)
    publish(db, ChannelUnarchived(slug))


def rows(db: Connection, listing: Listing) -> paging.Page[Row]:
    """Latest activity first, empty ones last."""
    among = "AND id IN (SELECT channel_id FROM members WHERE agent_id = :member)" if listing.member else ""
    sql = f"""
        SELECT {COLUMNS} FROM channels WHERE kind = :kind {among}
        ORDER BY last_message_id DESC, slug LIMIT :limit + 1 OFFSET :offset"""
    member = listing.member.id if listing.member else None
    parameters = {"kind": listing.kind, "member": member, "limit": listing.limit, "offset": listing.offset}
    with closing(db.execute(sql, parameters)) as found:
        listed = (_row(db, _channel(row), listing.cursors) for row in found)
        return paging.take(listed, listing.limit, listing.max_bytes, orjson.dumps)


def active_slugs(db: Connection, which: Literal["all", "projects", "no groups"] = "all") -> list[str]:
    """Of the channels that are not archived and were active last, in the order of the alphabet."""
    condition = {"all": "1", "projects": "project = slug", "no groups": "coalesce(project, slug) = slug"}[which]
    sql = f"""SELECT slug FROM channels WHERE kind = 'channel' AND NOT archived AND {condition}
              ORDER BY last_message_id DESC, slug LIMIT {paging.MAX_LIMIT}"""
    return sorted(db.column(sql))


def count_after(db: Connection, channel: Channel, cursor: int) -> int:
    if channel.last_message_id is None or cursor >= channel.last_message_id:
        return 0
    sql = "SELECT position FROM messages WHERE channel_id = ? AND id > ? ORDER BY id LIMIT 1"
    return channel.message_count - int(db.value(sql, (channel.id, cursor))) + 1


def _channel(row: tuple[Any, ...]) -> Channel:
    return Channel(row[0], row[1], row[2], row[3], row[4] and orjson.loads(row[4]), *row[5:])


def _row(db: Connection, channel: Channel, cursors: Cursors) -> Row:
    row: Row = {
        "slug": channel.slug,
        "topic": channel.topic,
        "kind": channel.kind,
        "created_at": iso(channel.created_at),
        "message_count": channel.message_count,
        "last_message_id": channel.last_message_id,
        "last_activity": iso_or_none(channel.last_activity),
    }
    cursor = cursors.of(channel.slug)
    if cursor is not None:
        row["unread"] = count_after(db, channel, cursor)
    if channel.participants:
        row["participants"] = channel.participants
    if channel.project:
        row["project"], row["archived"] = channel.project, bool(channel.archived)
    return row
