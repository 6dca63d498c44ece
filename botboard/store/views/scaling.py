"""Targets and how they stand, the room on each box, and what the board did about them."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple, TypedDict

from botboard.core.clock import iso
from botboard.store.base import Connection
from botboard.store.base.agents import LastSeen
from botboard.store.fleet import resources
from botboard.store.fleet.scaling import demand, limits, planning, records
from botboard.store.fleet.scaling.demand import Work
from botboard.store.fleet.scaling.planning import Outlook
from botboard.store.fleet.scaling.survey import Host, Member, Pool, Survey
from botboard.store.projects.targets import Target
from botboard.store.tasks import records as task_records
from botboard.store.wakes import standbys
from botboard.store.wakes.resources import NO_NEEDS, Load, Resources

BOTS_NAMED = 100


class TargetJson(TypedDict):
    min_bots: int
    max_bots: int
    harness: str
    idle_seconds: int
    set_by: str
    set_at: str


class ScaledBotJson(TypedDict):
    handle: str
    box: str
    # starting, running, idle, waiting_for_an_upgrade, winding_down or stopping
    state: str
    # The work that keeps it from being retired, in words.
    holding: str


class ProjectScaling(TypedDict):
    project: str
    # Null while the bots of a target that was removed are still retiring.
    target: TargetJson | None
    # With the members of its dedicated pool.
    up: int
    waiting: int
    # Why it gets no further bot, though it could use one.
    hindrance: str | None
    bots: list[ScaledBotJson]


class BoxScaling(TypedDict):
    name: str
    takes_bots: bool
    bots: int
    max_bots: int
    # Of these two, the lower is `max_bots`.
    keepers_max_bots: int | None
    boards_max_bots: int | None
    runs: int
    max_runs: int | None
    labels: list[str]
    memory_mb: int | None
    memory_in_use_mb: int
    # Why the board starts no bots there, or none with some harness.
    hindrance: str | None


class ScalingEvent(TypedDict):
    id: int
    created_at: str
    project: str
    bot: str
    box: str
    action: records.Action
    reason: str


class Need(NamedTuple):
    # What further bots could take now, were there room for them on boxes like those that the fleet has.
    waiting_work: int
    # What the targets call for, besides the bots that are in a run.
    further_bots: int


def target_json(target: Target) -> TargetJson:
    return {
        "min_bots": target.min_bots,
        "max_bots": target.max_bots,
        "harness": target.harness,
        "idle_seconds": target.idle_seconds,
        "set_by": target.set_by,
        "set_at": iso(target.set_at),
    }


def projects(db: Connection, seen: LastSeen) -> list[ProjectScaling]:
    if not records.is_in_use(db):
        return []
    survey = Survey(db, seen)
    # Before the plan, which changes the survey.
    found = [_project(pool) for _, pool in sorted(survey.pools.items()) if pool.target or pool.up > len(pool.dedicated)]
    plan = planning.plan(survey, patience=0)
    for own in found:
        pool, outlooks = survey.pools[own["project"]], plan.hindrances.get(own["project"], {})
        halted = pool.closed or (pool.hold and pool.hold.words)
        own["waiting"] = plan.waiting[own["project"]]
        reasons = " ".join(_with_its_subject(db, outlook) for outlook in outlooks.values())
        own["hindrance"] = f"No bot is started: {halted}." if halted else reasons or None
    return found


def _with_its_subject(db: Connection, outlook: Outlook) -> str:
    """Its text was written for the page of the work, where "it" needs no name."""
    if outlook.thread is None or outlook.kind in ("at_most", "held"):
        return outlook.text
    task = task_records.of_thread(db, outlook.thread)
    subject = f"The task “{task.title}”" if task else f"The request #{outlook.thread}"
    return f"{subject} waits. {outlook.text}"


def boxes(db: Connection, seen: LastSeen) -> list[BoxScaling]:
    load, set_here = Load(db), limits.on_the_board(db)
    return [_box(host, load, set_here.get(name)) for name, host in Survey(db, seen).hosts.items()]


def events(db: Connection, project: str, before: int, limit: int) -> list[ScalingEvent]:
    return [
        ScalingEvent(**event._asdict() | {"created_at": iso(int(event.created_at))})  # type: ignore[typeddict-item]
        for event in records.events(db, project, before, limit)
    ]


def need(db: Connection, seen: LastSeen) -> Need:
    fleet, by_place = _Fleet(db, seen), Counter[str]()
    for work in demand.waiting(db, seen.now, seen.now, with_a_target=False):
        if fleet.could_take(work):
            by_place[work.place.key] += len(work.threads)
    further_bots = 0
    for slug, pool in fleet.targeted.items():
        by_place[slug] = min(by_place[slug], max(pool.most - pool.staying, 0))
        running = sum(member.is_running for member in pool.members)
        further_bots += max(by_place[slug], pool.least - len(pool.dedicated) - running)
    return Need(by_place.total(), further_bots)


class _Fleet:
    def __init__(self, db: Connection, seen: LastSeen) -> None:
        self._db, self._seen = db, seen

    @cached_property
    def _survey(self) -> Survey:
        return Survey(self._db, self._seen)

    @cached_property
    def targeted(self) -> dict[str, Pool]:
        pools = self._survey.pools if records.is_in_use(self._db) else {}
        return {slug: pool for slug, pool in pools.items() if pool.target}

    @cached_property
    def _kinds(self) -> set[tuple[Resources, str]]:
        """What each box has, with each harness that it has."""
        hosts = [host for host in self._survey.hosts.values() if host.is_open]
        kinds = {(resources.of_box(host.box) or Resources(), own) for host in hosts for own in host.harnesses}
        bots = filter(self._survey.is_alive, standbys.select(self._db, "launcher IS NOT NULL"))
        return kinds | {(Resources(tuple(bot.labels), bot.memory_mb), bot.harness) for bot in bots}

    def could_take(self, work: Work) -> bool:
        pool = self.targeted.get(work.place.key)
        harness = (pool and pool.target and pool.target.harness) or work.harness
        bot = standbys.imagined(
            harness=harness or "",
            pool_project=pool and pool.slug,
            labels=work.needs.labels,
            memory_mb=work.needs.memory_mb,
        )
        if not work.suits(bot._replace(is_confined=True)):
            return False
        # A fleet that was scaled down to no box at all has to come back for ordinary work.
        return (work.needs == NO_NEEDS and not work.harness) or any(
            work.needs.are_met_by(has) and harness in (None, own) for has, own in self._kinds
        )


def _project(pool: Pool) -> ProjectScaling:
    return {
        "project": pool.slug,
        "target": target_json(pool.target) if pool.target else None,
        "up": pool.up,
        "waiting": 0,
        "hindrance": None,
        "bots": [_bot(member) for member in pool.members if member.is_up][:BOTS_NAMED],
    }


def _bot(member: Member) -> ScaledBotJson:
    idle = "waiting_for_an_upgrade" if member.awaits_upgrade else "idle"
    states = {"serving": "running" if member.is_running else idle, "retired": "stopping"}
    state, holding = states.get(member.state, member.state), "" if member.is_running else member.holding
    return {"handle": member.handle, "box": member.host.name, "state": state, "holding": holding}


def _box(host: Host, load: Load, set_here: int | None) -> BoxScaling:
    has = resources.of_box(host.box) or Resources()
    return {
        "name": host.name,
        "takes_bots": host.is_open and host.max_bots > 0,
        "bots": host.up,
        "max_bots": host.max_bots,
        "keepers_max_bots": limits.of_its_keeper(host.box),
        "boards_max_bots": set_here,
        "runs": load.runs[host.name],
        "max_runs": has.max_runs,
        "labels": list(has.labels),
        "memory_mb": has.memory_mb,
        "memory_in_use_mb": load.memory_mb[host.name],
        "hindrance": host.closed or "; ".join(dict.fromkeys(host.troubles.values())) or None,
    }
