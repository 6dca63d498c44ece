"""Deciding which bots to start and to retire, and why work gets none. It only reads, so pages can ask it too."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from botboard.core.clock import MINUTE
from botboard.store.base import agents
from botboard.store.fleet import sandbox
from botboard.store.fleet.scaling import demand, placing, records
from botboard.store.fleet.scaling.demand import Work
from botboard.store.fleet.scaling.placing import Opening, Refusal
from botboard.store.fleet.scaling.records import Action
from botboard.store.fleet.scaling.survey import MAX_STARTS_IN_A_PLAN, Member, Pool, Survey
from botboard.store.wakes.resources import Load
from botboard.store.wakes.standbys import Standby

# A bot that stands by takes work sooner than this, so none is started for it.
PATIENCE_SECONDS = 1
START_SECONDS = 3 * MINUTE
# An idle bot makes way for other work after this long, unless its project would retire it sooner.
MAKE_WAY_SECONDS = 30


class Decision(NamedTuple):
    action: Action
    # Empty for a new bot, which has yet to get a name.
    handle: str
    project: str
    box: str
    harness: str
    reason: str


class Outlook(NamedTuple):
    """What comes of a wish for one more bot."""

    kind: Literal["starting", "making_room", "next", "at_most", "boxes_full", "no_box", "held"]
    text: str
    refusal: Refusal | None = None
    # Of the first piece of work that it is about, if any.
    thread: int | None = None


@dataclass(slots=True)
class Plan:
    decisions: list[Decision] = field(default_factory=list)
    # By thread, for work that no bot which stands by is free for.
    outlooks: dict[int, Outlook] = field(default_factory=dict)
    # By project: how much work waits, and the first reason of each kind why it gets no further bot.
    waiting: Counter[str] = field(default_factory=Counter)
    hindrances: dict[str, dict[str, Outlook]] = field(default_factory=dict)


def plan(survey: Survey, patience: float = PATIENCE_SECONDS) -> Plan:
    """It changes the survey to what will be so once the plan is carried out."""
    return _Planner(survey).plan(patience)


class _Planner:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._db, self._now = survey, survey.db, survey.now
        self._plan, self._load = Plan(), Load(survey.db)
        self._starts = 0
        # By project, the bots that it will get once others have made room.
        self._promised: Counter[str] = Counter()

    def plan(self, patience: float) -> Plan:
        survey = self._survey
        for row, box, how in survey.strays:
            self._plan.decisions.append(Decision("release", row.handle, row.project, box, "", how))
        for member in survey.members:
            self._follow_up(member)
        self._shed_surplus()
        unserved: defaultdict[str, list[Work]] = defaultdict(list)
        for work in demand.waiting(self._db, self._now - patience, self._now, with_a_target=True):
            if (pool := survey.pools.get(work.place.key)) and pool.target:
                self._plan.waiting[pool.slug] += len(work.threads)
                unserved[pool.slug].append(self._leave_to_free_bots(pool, work))
        self._grow_in_turn({pool: self._grow(pool, unserved[pool.slug]) for pool in survey.pools.values()})
        for pool in survey.pools.values():
            self._shed_idle(pool)
        return self._plan

    def _decide(self, action: Action, member: Member, reason: str) -> None:
        decision = Decision(action, member.handle, member.pool.slug, member.host.name, member.bot.harness, reason)
        self._plan.decisions.append(decision)
        member.state, member.since = records.state_after(action), self._now

    def _let_go(self, member: Member, reason: str) -> None:
        self._decide("retire" if member.can_stop else "wind_down", member, reason)

    def _follow_up(self, member: Member) -> None:
        pool, host = member.pool, member.host
        if member.state == "retired" or member.is_moving:
            return
        waited = self._now - max(member.since, self._survey.listening_since)
        if member.is_lost:
            fate = "is shutting down" if host.box.is_shutting_down else "has fallen silent"
            self._decide("retire", member, f"its box {fate}")
        elif member.problem or (member.state == "starting" and waited > START_SECONDS):
            why = " ".join(member.problem.split())[:300] or f"it did not stand by in {START_SECONDS // MINUTE} minutes"
            self._decide("give_up", member, f"could not be started: {why}")
            host.troubles.setdefault(member.bot.harness, f"{member.handle} could not be started: {why}")
        elif member.state == "winding_down" and member.can_stop:
            self._decide("retire", member, "it has finished what it held")
        elif member.state == "winding_down" and member.holding and not member.is_running:
            if pool.up <= pool.most and host.up <= host.max_bots:
                self._decide("keep", member, f"it holds {member.holding}, and there is room for it")
        elif member.state == "serving" and member.is_shut_out and not sandbox.obstacle(host.box):
            if not member.is_running:
                self._decide("start", member, "it has to run in a sandbox, which the project now requires")
        elif member.state == "serving" and not member.holding and (unfit := placing.unfitness(member)):
            self._let_go(member, unfit)

    def _shed_surplus(self) -> None:
        def shed(members: list[Member], surplus: int, reason: str) -> None:
            serving = [own for own in members if own.state == "serving" and own.is_up and not own.is_moving]
            for member in heapq.nsmallest(surplus, serving, key=self._least_missed):
                self._let_go(member, reason)

        for pool in self._survey.pools.values():
            shed(pool.members, pool.staying - pool.most, pool.closed or f"the project wants at most {pool.most}")
        by_host = defaultdict(list)
        for member in self._survey.members:
            by_host[member.host].append(member)
        for host, members in by_host.items():
            leaving = sum(own.is_up and (own.is_moving or not own.is_staying) for own in members)
            shed(members, host.up - leaving - host.max_bots, f"its box runs at most {host.max_bots}")

    def _leave_to_free_bots(self, pool: Pool, work: Work) -> Work:
        """Returns what is left of it."""
        threads = work.threads[::-1]
        for member in sorted(pool.members, key=lambda own: own.state == "starting"):
            is_engaged = member.is_spoken_for or member.is_called or member.is_moving or member.awaits_upgrade
            if threads and member.is_staying and not is_engaged:
                member.is_spoken_for = self._takes(member.bot, work)
                if member.is_spoken_for and (thread := threads.pop()) and member.state == "starting":
                    self._plan.outlooks[thread] = _starting(member)
        for bot in pool.dedicated:
            if threads and self._takes(bot, work):
                threads.pop()
        return work._replace(threads=threads[::-1])

    def _takes(self, bot: Standby, work: Work) -> bool:
        """If it does, it counts as running from here on."""
        survey, memory_mb = self._survey, work.needs.memory_mb
        is_free = not (
            bot.agent_id in survey.running or bot.is_resting(self._now) or bot.handle.lower() in survey.braked
        )
        if takes := is_free and work.suits(bot) and self._load.has_room(bot, memory_mb):
            self._load.add(bot, memory_mb)
            survey.running |= {bot.agent_id} - {0}
        return takes

    def _grow_in_turn(self, growing: dict[Pool, Iterator[Outlook]]) -> None:
        """A bot at a time to the project that has fewest, so that projects share boxes which are too small for all."""
        while growing:
            pool = min(growing, key=lambda own: (self._size(own) >= own.least, self._size(own)))
            if (outlook := next(growing[pool], None)) is None:
                del growing[pool]
            elif outlook.kind not in ("starting", "making_room", "next"):
                self._plan.hindrances.setdefault(pool.slug, {}).setdefault(outlook.kind, outlook)

    def _size(self, pool: Pool) -> int:
        return pool.staying + self._promised[pool.slug]

    def _grow(self, pool: Pool, unserved: list[Work]) -> Iterator[Outlook]:
        if not pool.target:
            return
        for member in [own for own in pool.members if own.is_called and not own.is_up and not own.is_braked]:
            reason = "work waits that only it can do"
            yield self._add(pool, None, reason, partial(placing.for_return, member), is_owed=True)
        count = self._plan.waiting[pool.slug]
        reason = f"{count} pieces of work wait" if count > 1 else "a piece of work waits"
        for work in unserved:
            for index, thread in enumerate(work.threads):
                why = "a change waits for a review" if work.is_review else reason
                outlook = self._add(pool, work, why, partial(placing.for_work, self._survey, pool, work))
                is_hindered = outlook.kind not in ("starting", "making_room")
                self._plan.outlooks |= dict.fromkeys(work.threads[index:] if is_hindered else [thread], outlook)
                yield outlook._replace(thread=thread)
                if is_hindered:
                    break
        for _ in range(min(pool.least - self._size(pool), MAX_STARTS_IN_A_PLAN)):
            reason = f"the project wants at least {pool.least}"
            yield self._add(pool, None, reason, partial(placing.for_work, self._survey, pool, None))

    def _add(
        self,
        pool: Pool,
        work: Work | None,
        reason: str,
        find: Callable[[], list[Opening] | Refusal],
        *,
        is_owed: bool = False,
    ) -> Outlook:
        # A check or a merge uses no budget, and `demand` has left out all work that would.
        if pool.closed or (pool.hold and not work):
            return Outlook("held", f"No bot is started: {pool.closed or (pool.hold and pool.hold.words)}.")
        if self._starts == MAX_STARTS_IN_A_PLAN:
            return Outlook("next", "The board is starting bots for the work ahead of it.")
        # Before the project's most, since raising that would not help.
        if isinstance(openings := find(), Refusal):
            return Outlook("no_box", openings.text, openings)
        at_most = Outlook("at_most", f"The project has reached its most, {pool.most}, so no further bot is started.")
        if pool.staying >= pool.most and not is_owed and not any(map(self._is_spare, pool.members)):
            return at_most
        memory_mb = work.needs.memory_mb if work else None
        if work and not (openings := [own for own in openings if self._load.has_room(own.bot, memory_mb)]):
            return Outlook(
                "boxes_full", "Each box that could take it has all the runs that it allows or has memory for."
            )
        roomy = [own for own in openings if own.host.up < own.host.max_bots]
        if roomy and pool.up < pool.most:
            return self._start(pool, min(roomy, key=lambda own: own.crowding), work, reason)
        if outlook := self._make_room(pool, openings, bool(roomy), work, is_owed):
            return outlook
        full = Outlook("boxes_full", "Each box that could run a bot for it has as many bots as it allows.")
        return at_most if pool.up >= pool.most else full

    def _start(self, pool: Pool, opening: Opening, work: Work | None, reason: str) -> Outlook:
        host, bot, retired = opening
        if retired:
            retired.pool.members.remove(retired)
        handle = retired.handle if retired else self._kept_name(bot, work)
        member = Member(handle, pool, host, "starting", self._now, bot, is_spoken_for=True)
        pool.members.append(member)
        host.up += 1
        if work:
            self._load.add(bot, work.needs.memory_mb)
        self._decide("start", member, reason)
        self._starts += 1
        return _starting(member)

    def _kept_name(self, new: Standby, work: Work | None) -> str:
        """Empty if there is none."""
        for handle in self._survey.kept_names:
            again = new._replace(handle=handle, agent_id=agents.actor_named(self._db, handle).id)
            if handle not in self._survey.braked and (work is None or work.suits(again)):
                self._survey.kept_names.remove(handle)
                return handle
        return ""

    def _make_room(
        self, pool: Pool, openings: list[Opening], has_roomy_box: bool, work: Work | None, is_owed: bool
    ) -> Outlook | None:
        hosts, is_at_most = {own.host for own in openings}, pool.up >= pool.most
        is_fixed = self._promised[pool.slug] >= pool.most or (work and work.is_review and is_at_most)
        in_the_way = [
            own
            for own in (pool.members if is_at_most else self._survey.members)
            if own.is_up and (has_roomy_box or own.host in hosts) and not (own.is_spoken_for or own.is_moving)
            if not (is_fixed or own.holding or own.host.is_silent)
        ]
        leaving = next((own for own in in_the_way if not own.is_staying), None)
        if leaving is None:
            able = [own for own in in_the_way if self._has_to_make_way(own, pool, work, is_owed)]
            if (leaving := min(able, key=self._least_missed, default=None)) is None:
                return None
            for_whom = "work that it cannot do" if leaving.pool is pool else f"the project {pool.slug}"
            self._let_go(leaving, f"it makes room for {for_whom}")
        leaving.is_spoken_for = True
        self._promised[pool.slug] += 1
        return Outlook("making_room", f"The board starts a bot for it once {leaving.handle} has stopped.")

    def _has_to_make_way(self, member: Member, pool: Pool, work: Work | None, is_owed: bool) -> bool:
        if member.state != "serving" or member.is_braked:
            return False
        if member.pool is pool:
            return is_owed or bool(work and not work.is_review and self._is_spare(member))
        has_its_share = self._size(pool) >= pool.least and self._size(pool) + 1 >= member.pool.staying
        return member.pool.staying > member.pool.least and (is_owed or not has_its_share or self._is_spare(member))

    def _is_spare(self, member: Member) -> bool:
        if member.state != "serving" or member.is_spoken_for or member.is_braked or not member.can_stop:
            return False
        return self._now - self._idle_since(member) >= min(MAKE_WAY_SECONDS, member.pool.idle_seconds)

    def _shed_idle(self, pool: Pool) -> None:
        """Offers go round, so a trickle of work would leave no bot idle for long. What counts is the most at once."""
        since = self._now - pool.idle_seconds
        idle = [
            own
            for own in pool.members
            if own.state == "serving" and own.can_stop and own.since <= since
            if not (own.is_spoken_for or own.is_braked)
        ]
        if not idle or pool.staying <= pool.least:
            return
        needed = max(self._most_at_once(pool, since), sum(own.is_spoken_for and own.is_staying for own in pool.members))
        time = f"{pool.idle_seconds} s" if pool.idle_seconds % MINUTE else f"{pool.idle_seconds // MINUTE} min"
        reason = f"the project has needed {f'at most {needed} at once' if needed else 'no bot'} for {time}"
        for member in heapq.nsmallest(pool.staying - max(needed, pool.least), idle, key=self._least_missed):
            self._let_go(member, reason)

    def _most_at_once(self, pool: Pool, since: float) -> int:
        bots = [bot.agent_id for bot in (*pool.dedicated, *(own.bot for own in pool.members))]
        theirs = "json_each(?1) CROSS JOIN turns INDEXED BY turns_by_bot_and_end ON agent_id = value"
        rows = self._db.execute(
            f"""SELECT started_at, ended_at FROM {theirs} WHERE ended_at > ?2
                UNION ALL SELECT started_at, ?3 + 1 FROM {theirs} WHERE ended_at IS NULL""",
            (str(bots), since, self._now),
        )
        edges = sorted(edge for start, end in rows for edge in ((start, 1), (max(end, start + 1e-6), -1)))
        return max(itertools.accumulate(step for _, step in edges), default=0)

    def _idle_since(self, member: Member) -> float:
        ended_at = self._db.value("SELECT max(ended_at) FROM turns WHERE agent_id = ?", (member.bot.agent_id,))
        return float(max(ended_at or 0, member.since))

    def _least_missed(self, member: Member) -> tuple[bool, bool, bool, float]:
        is_able = not member.bot.is_resting(self._now)
        return bool(member.holding), not member.can_stop, is_able, member.bot.last_turn_at or 0


def _starting(member: Member) -> Outlook:
    return Outlook("starting", f"The board is starting {member.handle or 'a bot'} for it on {member.host.name}.")
