"""What the planner looks at: the projects with a target, their bots, and the boxes."""

import json
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from botboard.core.clock import MINUTE
from botboard.core.models import HARNESSES
from botboard.store.base import Connection
from botboard.store.base.agents import LastSeen
from botboard.store.delivery import changes
from botboard.store.fleet import boxes, desired_states, reported_bots, resources
from botboard.store.fleet.boxes import Box
from botboard.store.fleet.desired_states import DesiredState
from botboard.store.fleet.reported_bots import BotReport
from botboard.store.fleet.scaling import demand, limits, records
from botboard.store.fleet.scaling.records import ScaledBot, State
from botboard.store.projects import areas, pools, targets
from botboard.store.projects.areas import Project
from botboard.store.projects.targets import Target
from botboard.store.tasks.model import ENDED
from botboard.store.wakes import batches, standbys
from botboard.store.wakes.brakes import holds
from botboard.store.wakes.brakes.holds import Hold
from botboard.store.wakes.resources import Resources
from botboard.store.wakes.standbys import Standby

# After a bot could not be started on a box, no other with that harness is for this long.
COOL_DOWN_SECONDS = 10 * MINUTE
# So that a large target is met in many short writes.
MAX_STARTS_IN_A_PLAN = 10


@dataclass(eq=False)
class Host:
    box: Box
    max_bots: int
    # All that run there or are about to, whoever started them.
    up: int
    is_silent: bool
    # Why it gets no new bots, whatever its limit.
    closed: str
    # By harness, why a new bot could not work.
    troubles: dict[str, str] = field(default_factory=dict)
    _new_bots: dict[tuple["Pool", str], Standby] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.box.name

    @property
    def is_open(self) -> bool:
        return not self.closed

    @cached_property
    def harnesses(self) -> list[str]:
        return [own for own in HARNESSES if own in self.box.report.get("harnesses", ())]

    def new_bot(self, pool: "Pool", harness: str) -> Standby:
        """As it would stand by."""
        if (pool, harness) not in self._new_bots:
            self._new_bots[pool, harness] = self._imagine(pool, harness)
        return self._new_bots[pool, harness]

    def _imagine(self, pool: "Pool", harness: str) -> Standby:
        told = self.box.report.get("new_bots") or {}
        return standbys.imagined(
            host=self.name,
            harness=harness,
            pool_project=pool.slug,
            is_confined=pool.project.requires_sandbox,
            only_from=[handle.lower() for handle in told.get("only_from", ())],
            takes_steps=told.get("takes_steps", True),
            **(resources.of_box(self.box) or Resources()).json(),
        )


@dataclass(eq=False)
class Member:
    """A bot that the board started."""

    handle: str
    pool: "Pool"
    host: Host
    state: State
    since: float
    bot: Standby
    # Its launcher runs or is about to, on a box that is not lost.
    is_up: bool = True
    is_lost: bool = False
    is_moving: bool = False
    is_running: bool = False
    # Something waits that only this bot can do.
    is_called: bool = False
    # A pause or a budget of its own.
    is_braked: bool = False
    # It has told the board, since its last run, what its checkouts hold.
    has_reported: bool = True
    # The work that it would leave behind, in words.
    holding: str = ""
    problem: str = ""
    has_failed: bool = False
    # This plan has work in mind for it, or for the room that it leaves.
    is_spoken_for: bool = False

    @property
    def is_staying(self) -> bool:
        return self.is_up and self.state in ("starting", "serving")

    @property
    def awaits_upgrade(self) -> bool:
        """Its keeper stops it until the last run on its box has ended, which can take hours."""
        return self.host.box.phase == "upgrading"

    @property
    def is_shut_out(self) -> bool:
        return bool(self.pool.project.requires_sandbox and not self.bot.is_confined)

    @property
    def can_stop(self) -> bool:
        is_engaged = self.is_running or self.is_called or self.is_moving or self.holding
        return self.has_reported and not is_engaged and self.state != "starting"


@dataclass(eq=False)
class Pool:
    """A project, and the bots that count towards its target."""

    project: Project
    target: Target | None
    hold: Hold | None
    # Why it is to have no bots at all.
    closed: str
    # People put these in its dedicated pool, and they stand by.
    dedicated: list[Standby]
    members: list[Member] = field(default_factory=list)

    @property
    def slug(self) -> str:
        return self.project.slug

    @property
    def least(self) -> int:
        return self.target.min_bots if self.target and not self.closed else 0

    @property
    def most(self) -> int:
        return self.target.max_bots if self.target and not self.closed else 0

    @property
    def idle_seconds(self) -> int:
        return self.target.idle_seconds if self.target else 0

    @property
    def up(self) -> int:
        return len(self.dedicated) + sum(member.is_up for member in self.members)

    @property
    def staying(self) -> int:
        return len(self.dedicated) + sum(member.is_staying for member in self.members)


class Survey:
    """A box or a launcher counts as silent only for the time since `listening_since`, in which it could be heard."""

    def __init__(self, db: Connection, seen: LastSeen, listening_since: float = 0) -> None:
        self.db, self.seen, self.now, self.listening_since = db, seen, seen.now, listening_since
        self.running: set[int] = set(db.column("SELECT agent_id FROM turns WHERE ended_at IS NULL"))
        self.braked = {own.subject.lower() for own in holds.select(db, self.now, "scope = 'bot'")}
        self._targets = {target.project: target for target in targets.select(db)}
        self.pools = {slug: self._pool(slug) for slug in self._targets}
        self.hosts = self._hosts()
        # Those that a person has taken over, each with its box and how.
        self.strays: list[tuple[ScaledBot, str, str]] = []
        self._add_members()

    @property
    def members(self) -> list[Member]:
        return [member for pool in self.pools.values() for member in pool.members]

    def _pool(self, slug: str) -> Pool:
        db, target = self.db, self._targets.get(slug)
        project = areas.get(db, slug).project
        chosen = standbys.select(db, "s.agent_id IN (SELECT agent_id FROM pool_bots WHERE project = ?)", slug)
        closed = "" if target else "the project has no target"
        if project.archived:
            closed = "the project is archived"
        elif project.has_pool and not pools.membership(db, project)["bots"]:
            closed = "the project's dedicated pool is empty, which pauses it"
        return Pool(project, target, holds.on(db, self.now, project=slug), closed, list(filter(self.is_alive, chosen)))

    def _hosts(self) -> dict[str, Host]:
        db, now, set_here = self.db, self.now, limits.on_the_board(self.db)
        up = Counter(
            db.column(
                """SELECT box FROM (
                       SELECT box, handle FROM reported_bots WHERE state IN ('waiting', 'running')
                       UNION SELECT box, handle FROM wants AS w WHERE (run OR is_pending) AND NOT EXISTS (
                           SELECT 1 FROM reported_bots WHERE box = w.box AND handle = w.handle
                           AND problem_kind IN ('down', 'stopped_by_hand')))"""
            )
        )
        hosts, orders = {}, Counter(db.column("SELECT box FROM wants"))
        for box in boxes.select(db, "1 ORDER BY name"):
            is_silent = now - max(box.reported_at, self.listening_since) >= boxes.SILENT_SECONDS
            closed = _why_closed(box, orders[box.name], now)
            host = hosts[box.name] = Host(
                box, limits.in_force(box, set_here.get(box.name)), up[box.name], is_silent, closed
            )
            for login in box.report.get("credentials", ()):
                if (login["kind"], login["state"]) == ("login", "missing"):
                    host.troubles[login["name"]] = f"{login['name']} is not logged in"
        for bot in standbys.select(db, "resume_at > ?", now):
            if bot.host in hosts and bot.trouble:
                words = standbys.trouble_in_words(bot.trouble, bot.harness)
                hosts[bot.host].troubles.setdefault(bot.harness, f"{bot.handle} is {words}")
        return hosts

    def _add_members(self) -> None:
        db, scaled = self.db, "handle IN (SELECT handle FROM scaled_bots)"
        wanted = {own.handle: own for own in desired_states.select(db, scaled)}
        reported = {(own.box, own.handle): own for own in reported_bots.select(db, scaled)}
        known = standbys.select(db, "s.agent_id IN (SELECT id FROM scaled_bots CROSS JOIN agents USING (handle))")
        bots = {bot.handle.lower(): bot for bot in known}
        called = batches.called(db, {bot.agent_id for bot in known}, self.now)
        called |= {own.holder or 0 for own in changes.due_for_a_step(db, self.now) if demand.is_for_its_holder(own)}
        chosen = set(db.column("SELECT agent_id FROM pool_bots"))
        self.kept_names = records.kept_names(db)
        for row in records.select(db, "handle NOT IN (SELECT value FROM json_each(?))", json.dumps(self.kept_names)):
            desired, bot = wanted.get(row.handle), bots.get(row.handle)
            report = reported.get((desired.box, row.handle)) if desired else None
            if how := _taken_over(row, desired, report, is_chosen=bool(bot and bot.agent_id in chosen)):
                self.strays.append((row, desired.box if desired else "", how))
            elif desired:
                member = self._member(row, desired, report, bot)
                member.is_called = member.bot.agent_id in called and not member.is_shut_out
                member.pool.members.append(member)

    def _member(self, row: ScaledBot, desired: DesiredState, report: BotReport | None, bot: Standby | None) -> Member:
        if row.project not in self.pools:
            self.pools[row.project] = self._pool(row.project)
        pool, host = self.pools[row.project], self.hosts[desired.box]
        if row.trouble and self.now - row.since < COOL_DOWN_SECONDS:
            host.troubles.setdefault(desired.harness, f"{row.handle} {row.trouble}")
        is_lost = host.box.is_shutting_down or (host.is_silent and not (bot and self.is_alive(bot)))
        is_there = row.state != "retired" or bool(desired.is_pending or (report and report.is_up))
        stands_by = bot if bot and row.state in ("serving", "winding_down") else None
        return Member(
            row.handle,
            pool,
            host,
            row.state,
            row.since,
            stands_by or as_started_again(host.new_bot(pool, desired.harness), row.handle, bot),
            is_up=is_there and not is_lost,
            is_lost=is_lost,
            is_moving=bool(desired.move_to or desired.archive),
            is_running=bool(bot and bot.agent_id in self.running),
            is_braked=row.handle in self.braked,
            has_reported=not stands_by or stands_by.unpushed is not None,
            holding=(self._holdings.get(bot.agent_id) or bot.unpushed or "") if bot else "",
            problem=(report.problem or "") if report and report.problem_kind in ("held", "down") else "",
            has_failed=row.trouble is not None,
        )

    @cached_property
    def _holdings(self) -> dict[int, str]:
        rows = self.db.execute(
            f"""SELECT a.id, 'the task ' || t.id || ', which is in progress' FROM scaled_bots
                CROSS JOIN agents AS a USING (handle) CROSS JOIN tasks AS t ON assignee = a.handle
                WHERE status = 'in_progress' AND NOT is_waiting AND claim_expires_at > ?
                UNION ALL SELECT holder, 'work on the task ' || task_id || ' that is not pushed'
                FROM changes INDEXED BY unpushed_changes CROSS JOIN tasks ON id = task_id
                WHERE holder IS NOT NULL AND status NOT IN {ENDED}""",
            (self.now,),
        )
        return dict(rows.fetchall())

    def is_alive(self, bot: Standby) -> bool:
        if bot.launcher is None or bot.agent_id in self.running:
            return bot.launcher is not None
        heard_at = self.seen.unsaved.get(bot.agent_id) or self.db.value(
            "SELECT last_seen_at FROM agents WHERE id = ?", (bot.agent_id,)
        )
        return bool(self.now - max(heard_at or 0, self.listening_since) <= standbys.OFFLINE_SECONDS)


def as_started_again(new: Standby, handle: str, former: Standby | None) -> Standby:
    """It keeps what is its own: what it has passed on, what it wrote, and any loop that it is in."""
    if former is None:
        return new._replace(handle=handle)
    return new._replace(handle=former.handle, agent_id=former.agent_id, loop_mates=former.loop_mates)


def _why_closed(box: Box, orders: int, now: float) -> str:
    if box.approved_by is None:
        return "it waits for approval"
    if box.is_shutting_down:
        return "it has shut down" if box.has_left else "it is shutting down"
    if not box.takes_bots(now):
        return "it is being upgraded" if box.is_reporting(now) else "it is silent"
    if orders > desired_states.MAX_PER_BOX - MAX_STARTS_IN_A_PLAN:
        return "its keeper has too many bots, with those that are stopped; remove some"
    return "" if box.report.get("new_bots") else "its keeper is too old"


def _taken_over(row: ScaledBot, desired: DesiredState | None, report: BotReport | None, *, is_chosen: bool) -> str:
    if desired is None:
        return "it has left the fleet"
    if bool(desired.run) == (row.state == "retired"):
        return f"{desired.set_by} {'started' if desired.run else 'stopped'} it"
    if report and report.problem_kind == "stopped_by_hand":
        return "it was stopped by hand on its box"
    return "it was put in a dedicated pool" if is_chosen else ""
