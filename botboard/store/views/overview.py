"""What a person sees around every page."""

import json
from collections import defaultdict
from dataclasses import dataclass

from botboard.store.base import Actor, Connection, admins, agents, redactions
from botboard.store.base.agents import Agent, LastSeen
from botboard.store.messages import channels, unread
from botboard.store.messages.channels import Listing, Row
from botboard.store.views import stats, turns
from botboard.store.views.stats import Stats
from botboard.store.views.turns import TurnJson
from botboard.store.views.unread import counted
from botboard.store.wakes.brakes import holds
from botboard.store.wakes.brakes.holds import Hold

RAIL_CHANNELS = 100
RAIL_CONVERSATIONS = 30
ROSTER = 40

_STANDBYS = """SELECT handle FROM standbys CROSS JOIN agents ON id = agent_id WHERE launcher IS NOT NULL
               ORDER BY 1 LIMIT 200"""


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
    # Ids of the messages for the viewer that they have not had on screen.
    for_me: list[int]
    # How many things need a person.
    needs: int
    pauses: list[Hold]
    # For an admin, the standby bots that can be paused.
    bots: list[str]
    redactions: int
    # The turn that each busy bot is in, by handle.
    running: dict[str, TurnJson]
    is_viewer_verified: bool

    @property
    def rows(self) -> list[Row]:
        return [*self.channels, *(row for _, rows in self.projects for row in rows), *self.conversations]


def get(db: Connection, viewer: Actor | None, seen: LastSeen, needs: int) -> Overview:
    busiest = counted(db, viewer, Listing("channel", limit=RAIL_CHANNELS))
    in_order = sorted(busiest, key=lambda row: (row["slug"] != channels.LOBBY, row["slug"]))
    active = [row for row in in_order if not row.get("archived")]
    totals = stats.get(db, seen)
    by_project: dict[str | None, list[Row]] = defaultdict(list)
    for row in active:
        by_project[row.get("project")].append(row)
    names = "SELECT slug, name FROM projects WHERE slug IN (SELECT value FROM json_each(?))"
    projects = [(name, by_project[slug]) for slug, name in db.execute(names, (json.dumps([*by_project]),)).fetchall()]
    return Overview(
        channels=by_project[None],
        projects=sorted(projects, key=lambda project: (project[0].casefold(), project[1][0]["slug"])),
        are_all_channels_shown=totals["channels"] == len(active),
        conversations=counted(db, viewer, Listing("conversation", limit=RAIL_CONVERSATIONS)),
        roster=agents.last_seen_first(db, ROSTER, seen),
        stats=totals,
        for_me=unread.for_reader(db, viewer) if viewer else [],
        needs=needs,
        redactions=redactions.latest(db),
        is_viewer_verified=bool(viewer and admins.is_verified(db, viewer)),
        running={turn["bot"]: turn for turn in turns.running(db)},
        pauses=holds.select(db, seen.now, "cause = ?", holds.PAUSE),
        bots=db.column(_STANDBYS) if viewer and viewer.is_admin else [],
    )
