"""Holds the long-polls of idle launchers, and is the one timer for the deadlines of their work."""

import asyncio
import logging
from contextlib import suppress

from botboard.core.clock import Clock
from botboard.core.database.served import Database
from botboard.core.errors import Refusal
from botboard.runtime import signals
from botboard.runtime.gaps import LOOK_SECONDS, GapDetector
from botboard.store.base import Actor, Connection
from botboard.store.wakes import backlog, gaps, offers, outcomes, scheduler
from botboard.store.wakes.briefing import Briefing
from botboard.store.wakes.roster import Roster
from botboard.store.wakes.scheduler import Limits

LONGEST_SLEEP_SECONDS = 30
RETRY_SECONDS = 1

log = logging.getLogger(__name__)


class Scheduler:
    def __init__(self, db: Database, clock: Clock, limits: Limits) -> None:
        self._limits = limits
        self._db = db
        self._clock = clock
        self._parked: dict[int, asyncio.Future[Briefing | None]] = {}
        self._roster = Roster()
        # Where the check of the offers that were in the file goes on.
        self._unchecked: tuple[float, int] | None = (0, 0)
        self._searching = asyncio.Lock()
        self._topics = [signals.WAKES]
        self._deadline: float | None = None
        self._gaps = GapDetector(clock, limits.lease / 6)

    @property
    def parked(self) -> int:
        return len(self._parked)

    async def next_turn(self, agent_id: int, wait: float) -> Briefing | None:
        self.dismiss(agent_id)
        answer = self._parked[agent_id] = asyncio.get_running_loop().create_future()
        try:
            while await self._tick([agent_id]) and not answer.done():
                pass
            if not answer.done() and not self._db.changes.closed:
                await asyncio.wait([answer], timeout=wait)
            return answer.result() if answer.done() else None
        finally:
            if self._parked.get(agent_id) is answer:
                del self._parked[agent_id]

    async def offer_backlog(self, bot: Actor) -> None:
        """One search at a time, so that each goes on where the last ended, and people's searches have a connection."""
        async with self._searching:
            found = await self._db.search(backlog.search, bot, self._clock.now())
            if found.threads or found.marks:
                await self._db.write(backlog.offer, found, self._clock.now())

    def dismiss(self, agent_id: int) -> None:
        """End its long-poll, if it has one."""
        if answer := self._parked.pop(agent_id, None):
            answer.set_result(None)

    async def run(self) -> None:
        changes = self._db.changes
        while not changes.closed:
            seen, pause = changes.head, float(LONGEST_SLEEP_SECONDS)
            try:
                await self.settle()
            except Exception as error:
                if not isinstance(error, Refusal):
                    log.exception("waking bots failed")
                await asyncio.sleep(RETRY_SECONDS)
                continue
            if self._deadline is not None:
                pause = min(pause, max(self._deadline - self._clock.now(), 0) + 0.002)
            await changes.wait(self._topics, seen, pause)
        for agent_id in list(self._parked):
            self.dismiss(agent_id)

    async def keep_time(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            if self._gaps.look():
                self._db.changes.signal(signals.WAKES)

    async def settle(self) -> None:
        """Do all that is due now."""
        while self._unchecked:
            self._unchecked = await self._db.write(offers.check_piece, self._unchecked)
        while await self._tick(list(self._parked)):
            pass

    async def _tick(self, idle: list[int]) -> bool:
        """Returns whether more is due."""
        # A turn is only for the very poll that it was opened for. A later one has taken it back.
        polls = self._parked.copy()

        def run(db: Connection) -> scheduler.Tick:
            if gap is not None:
                gaps.bridge(db, now, gap)
            return scheduler.tick(db, self._roster, idle, polls, self._limits, now)

        gap, now = self._gaps.take(), self._clock.now()
        try:
            tick = await self._db.write(run)
        except BaseException as error:
            # A board that cannot write cannot record a heartbeat either.
            if gap is not None or isinstance(error, Exception):
                self._gaps.note(gap or 0)
            raise
        self._deadline = tick.next_deadline
        if tick.is_busy:
            self._topics = [signals.WAKES, signals.PROJECTS, signals.TASKS]
        for agent_id, briefing in tick.briefings.items():
            if self._parked.get(agent_id) is polls[agent_id]:
                self._parked.pop(agent_id).set_result(briefing)
            else:
                with suppress(Refusal):
                    await self._db.write(outcomes.take_back, agent_id, briefing["id"])
        return tick.has_more
