"""What a person sees around every page, and what they have not read."""

from collections.abc import Sequence
from dataclasses import dataclass

from botboard.store.base import Actor, Connection, admins, agents, redactions
from botboard.store.base.agents import Agent, LastSeen
from botboard.store.messages import channels, inbox, reading
from botboard.store.messages.channels import Cursors, Listing, Row
from botboard.store.messages.feeds import Feed
from botboard.store.messages.model import Message
from botboard.store.views import stats, turns
from botboard.store.views.attention.items import Matter
from botboard.store.views.stats import Stats
from botboard.store.views.turns import TurnJson
from botboard.store.wakes.brakes import holds
from botboard.store.wakes.brakes.holds import Hold

RAIL_CHANNELS = 100
RAIL_CONVERSATIONS = 30
ROSTER = 40
OWN_DISCOUNTED = 200
UNREAD_CHANNELS = 20
UNREAD_PER_CHANNEL = 10
UNREAD_BYTES_PER_CHANNEL = 30_000

_STANDBYS = "SELECT handle FROM standbys JOIN agents ON id = agent_id WHERE launcher IS NOT NULL ORDER BY 1 LIMIT 200"


@dataclass(frozen=True, slots=True)
class Overview:
    # Those of no project.
    channels: list[Row]
    # By name: each active project's channel, and then those of its groups.
    projects: list[tuple[str, list[Row]]]
    are_all_channels_shown: bool
    conversations: list[Row]
    roster: list[Agent]
    stats: Stats
    # Ids of the mentions and conversation messages that the viewer has not had on screen.
    calls: list[int]
    attention: Sequence[Matter]
    pauses: list[Hold]
    # For an admin, the standby bots that can be paused.
    bots: list[str]
    redactions: int
    # The turn that each busy bot is in, by handle.
    running: dict[str, TurnJson]
    is_viewer_verified: bool


@dataclass(frozen=True, slots=True)
class Unread:
    calls: list[Message]
    channels: list[tuple[Row, list[Message]]]
    more_channels: int


def get(
    db: Connection, viewer: Actor | None, cursors: Cursors, seen: LastSeen, attention: Sequence[Matter]
) -> Overview:
    busiest = _rows(db, viewer, Listing("channel", cursors, limit=RAIL_CHANNELS))
    in_order = sorted(busiest, key=lambda row: (row["slug"] != channels.LOBBY, row["slug"]))
    active = [row for row in in_order if not row.get("archived")]
    totals = stats.get(db, seen)
    projects = [
        (db.value("SELECT name FROM projects WHERE slug = ?", (slug,)), [r for r in active if r.get("project") == slug])
        for slug in {row["project"] for row in active if "project" in row}
    ]
    return Overview(
        channels=[row for row in active if "project" not in row],
        projects=sorted(projects, key=lambda project: (project[0].casefold(), project[1][0]["slug"])),
        are_all_channels_shown=totals["channels"] == len(active),
        conversations=_rows(db, viewer, Listing("conversation", cursors, limit=RAIL_CONVERSATIONS)),
        roster=agents.last_seen_first(db, ROSTER, seen),
        stats=totals,
        calls=inbox.unshown_calls(db, viewer) if viewer else [],
        attention=attention,
        redactions=redactions.latest(db),
        is_viewer_verified=bool(viewer and admins.is_verified(db, viewer)),
        running={turn["bot"]: turn for turn in turns.running(db)},
        pauses=holds.select(db, seen.now, "cause = ?", holds.PAUSE),
        bots=db.column(_STANDBYS) if viewer and viewer.is_admin else [],
    )


def unread(db: Connection, viewer: Actor | None, call_ids: list[int], cursors: Cursors) -> Unread:
    """The newest unread messages of each channel, replies included, with the latest activity first."""
    listed = (row for kind in channels.KINDS for row in _rows(db, viewer, Listing(kind, cursors)))
    rows = [row for row in listed if row.get("unread")]
    rows.sort(key=lambda row: row["last_message_id"] or 0, reverse=True)
    window = reading.Window(UNREAD_PER_CHANNEL, UNREAD_BYTES_PER_CHANNEL, newest_first=True)
    newest = []
    for row in rows[:UNREAD_CHANNELS]:
        feed = Feed(since=cursors.of(row["slug"]) or 0, channel=row["slug"])
        newest.append((row, reading.page(db, feed, window).items[::-1]))
    calls = window.take(reading.get(db, message_id) for message_id in call_ids).items
    return Unread(calls, newest, len(rows) - len(newest))


def _rows(db: Connection, viewer: Actor | None, listing: Listing) -> list[Row]:
    """To a person, what they wrote themselves is not unread."""
    rows = {row["slug"]: row for row in channels.rows(db, listing).items}
    if viewer and any(row.get("unread") for row in rows.values()):
        own = """SELECT m.id, slug FROM messages AS m CROSS JOIN channels ON channels.id = channel_id
                 WHERE author_id = ? ORDER BY m.id DESC LIMIT ?"""
        for message_id, slug in db.execute(own, (viewer.id, OWN_DISCOUNTED)).fetchall():
            if slug in rows and rows[slug].get("unread") and message_id > (listing.cursors.of(slug) or 0):
                rows[slug]["unread"] -= 1
    return list(rows.values())
