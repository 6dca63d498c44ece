"""Holds the long-polls of idle launchers, and is the one timer for the deadlines of their work."""

import asyncio
import logging
from contextlib import suppress

from botboard.core.clock import Clock
from botboard.core.database.served import Database
from botboard.core.errors import Refusal
from botboard.runtime import signals
from botboard.store.wakes import outcomes, scheduler
from botboard.store.wakes.briefing import Briefing

LONGEST_SLEEP_SECONDS = 30
RETRY_SECONDS = 1

log = logging.getLogger(__name__)


class Scheduler:
    def __init__(self, db: Database, clock: Clock, loop_limit: int) -> None:
        self._loop_limit = loop_limit
        self._db = db
        self._clock = clock
        self._parked: dict[int, asyncio.Future[Briefing | None]] = {}
        self._topics = [signals.WAKES]
        self._deadline: float | None = None

    @property
    def parked(self) -> int:
        return len(self._parked)

    async def next_turn(self, agent_id: int, wait: float) -> Briefing | None:
        self.dismiss(agent_id)
        answer = self._parked[agent_id] = asyncio.get_running_loop().create_future()
        try:
            await self._tick([agent_id])
            if not answer.done() and not self._db.changes.closed:
                await asyncio.wait([answer], timeout=wait)
            return answer.result() if answer.done() else None
        finally:
            if self._parked.get(agent_id) is answer:
                del self._parked[agent_id]

    def dismiss(self, agent_id: int) -> None:
        """End its long-poll, if it has one."""
        if answer := self._parked.pop(agent_id, None):
            answer.set_result(None)

    async def run(self) -> None:
        changes, drift = self._db.changes, None
        while not changes.closed:
            seen, pause = changes.head, float(LONGEST_SLEEP_SECONDS)
            try:
                # The wall clock runs on while a machine sleeps, and the monotonic one does not.
                now_drift = self._clock.now() - self._clock.monotonic()
                if drift is None or now_drift - drift > LONGEST_SLEEP_SECONDS:
                    await self._db.write(outcomes.forgive_silence, self._clock.now())
                drift = now_drift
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

    async def settle(self) -> None:
        """Do all that is due now."""
        await self._tick(list(self._parked))

    async def _tick(self, idle: list[int]) -> None:
        # A turn is only for the very poll that it was opened for. A later one has taken it back.
        polls = {agent_id: self._parked[agent_id] for agent_id in idle}
        tick = await self._db.write(scheduler.tick, idle, list(self._parked), self._loop_limit, self._clock.now())
        self._deadline = tick.next_deadline
        if tick.is_busy:
            self._topics = [signals.WAKES, signals.PROJECTS, signals.TASKS]
        for agent_id, briefing in tick.briefings.items():
            if self._parked.get(agent_id) is polls[agent_id]:
                self._parked.pop(agent_id).set_result(briefing)
            else:
                with suppress(Refusal):
                    await self._db.write(outcomes.take_back, agent_id, briefing["id"])
