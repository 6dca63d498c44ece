"""Boxes and their bots as JSON, which the pages draw from too."""

import hashlib
import json
from typing import Any, TypedDict

from botboard.core.clock import iso, iso_or_none
from botboard.store.base import Actor, Connection
from botboard.store.base.agents import LastSeen
from botboard.store.fleet import boxes, desired_states, reported_bots, sandbox, secrets, upgrades
from botboard.store.fleet.boxes import Box
from botboard.store.fleet.desired_states import DesiredState, DesiredStateJson
from botboard.store.fleet.reported_bots import BotReport
from botboard.store.views import bot_states, standby_status
from botboard.store.views.bot_states import State
from botboard.store.wakes import standbys


class _Requested(TypedDict, total=False):
    want: str
    set_by: str
    set_at: str
    move_to: str | None
    fetch: str | None
    kill: str | None


class FleetBot(_Requested):
    handle: str
    status: str
    harness: str
    serves: str
    pool: bool
    last_run: str | None
    health: str
    problem: str | None
    # When its keeper first reported it in this state.
    since: str | None
    last_post: str | None
    project: str | None
    # As its launcher last said.
    confined: bool
    state: State


class Host(TypedDict):
    name: str
    keeper: str
    approved: bool
    reported_at: str
    reporting: bool
    cores: int | None
    load: float | None
    mem_total_mb: float | None
    mem_free_mb: float | None
    os: str
    version: str
    # Tells apart builds that have the same version. Empty from a keeper that is too old to say.
    build: str
    cannot_upgrade: str
    upgrade: upgrades.UpgradeJson | None
    is_ephemeral: bool
    phase: boxes.Phase
    unsaved: list[str]
    operators: list[str]
    harnesses: list[str]
    # Its `labels`, `memory_mb` and `max_runs`; null from a keeper that is too old to say.
    resources: dict[str, Any] | None
    # Its `max_bots`, and the `only_from` and `takes_steps` of a bot that the board starts there.
    new_bots: dict[str, Any] | None
    # Why it cannot run a bot in a sandbox; null if it can.
    sandbox_obstacle: str | None
    credentials: list[dict[str, Any]]
    problems: dict[str, str]
    bots: list[FleetBot]


class Orders(TypedDict):
    want: list[DesiredStateJson]
    # The version of the fleet's secrets; empty if there are none for this box.
    secrets: str
    approved: bool
    upgrade: upgrades.Order | None
    revision: str


_UNREPORTED: dict[str, object] = {
    **dict.fromkeys(("cores", "load", "mem_total_mb", "mem_free_mb", "resources", "new_bots")),
    **dict.fromkeys(("os", "version", "build", "cannot_upgrade"), ""),
    "phase": "up",
    "is_ephemeral": False,
}


def orders(db: Connection, keeper: Actor, name: str) -> Orders:
    box = boxes.own(db, keeper, name)
    wanted, is_approved = desired_states.of_box(db, box.name), box.approved_by is not None
    version = secrets.version(db) if is_approved else ""
    upgrade = upgrades.order_for(db, box.name)
    content = json.dumps([[desired | {"problem": None} for desired in wanted], version, is_approved, upgrade])
    revision = hashlib.sha256(content.encode()).hexdigest()[:16]
    return {"want": wanted, "secrets": version, "approved": is_approved, "upgrade": upgrade, "revision": revision}


def figures(db: Connection, box: Box, now: float) -> dict[str, Any]:
    """A host without its bots."""
    return {
        **_UNREPORTED,
        **{name: [] for name in ("operators", "harnesses", "credentials", "unsaved")},
        **box.report,
        "sandbox_obstacle": sandbox.obstacle(box),
        "name": box.name,
        "keeper": box.keeper,
        "approved": box.approved_by is not None,
        "reported_at": iso(int(box.reported_at)),
        "reporting": box.is_reporting(now),
        "upgrade": upgrades.latest(db, box.name),
    }


def host(db: Connection, box: Box, seen: LastSeen) -> dict[str, Any]:
    rows = {row.handle: row for row in reported_bots.select(db, "box = ?", box.name)}
    wanted = {desired.handle: desired for desired in desired_states.select(db, "box = ?", box.name)}
    return {
        **figures(db, box, seen.now),
        "problems": {handle: row.problem for handle, row in rows.items() if row.problem},
        "bots": [
            _bot(db, box, handle, rows.get(handle), wanted.get(handle), seen) for handle in sorted({*rows, *wanted})
        ],
    }


def bot_on(db: Connection, box: Box, handle: str, seen: LastSeen) -> dict[str, Any]:
    row = next(iter(reported_bots.select(db, "box = ? AND handle = ?", box.name, handle)), None)
    desired = next(iter(desired_states.select(db, "box = ? AND handle = ?", box.name, handle)), None)
    return _bot(db, box, handle, row, desired, seen)


def _bot(
    db: Connection, box: Box, handle: str, row: BotReport | None, desired: DesiredState | None, seen: LastSeen
) -> dict[str, Any]:
    standby = standbys.named(db, handle)
    standby = standby if standby and standby.host == box.name else None
    launched = standby_status.status_of(db, standby, seen) if standby else None
    last_post, project = db.execute(
        """SELECT (SELECT created_at FROM messages WHERE author_id = a.id ORDER BY id DESC LIMIT 1),
                  (SELECT project FROM pool_bots WHERE agent_id = a.id)
           FROM (SELECT 1) LEFT JOIN agents AS a ON handle = ?""",
        (handle,),
    ).fetchone()
    reported = (row or BotReport(box.name, handle))._asdict()
    bot = {key: reported[key] for key in ("handle", "status", "serves", "last_run", "health", "problem")} | {
        "harness": reported["harness"] or (desired.harness if desired else ""),
        "pool": bool(reported["pool"]),
        "since": iso(int(row.since)) if row else None,
        "last_post": iso_or_none(last_post),
        "project": project or (desired and desired.project) or (standby and standby.scaled_for),
        "confined": bool(standby and standby.is_confined),
        "state": bot_states.describe(row, desired, launched, box, seen.now),
    }
    if desired:
        asked = dict(desired.json())
        bot |= {key: asked[key] for key in ("set_by", "set_at", "move_to", "fetch", "kill")}
        bot["want"] = "running" if asked["run"] else "stopped"
    return bot
