"""Finishing a change that reaches many tasks, a piece to a write, so that other writes get their turn."""

import asyncio

from botboard.core.clock import MINUTE, Clock
from botboard.core.database.served import Database
from botboard.runtime import long_writes, signals
from botboard.store.tasks import fan_outs, follow_ups


class FollowUps:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock
        self._one_at_a_time = asyncio.Lock()

    async def finish(self) -> None:
        async with self._one_at_a_time:
            if await self._db.read(fan_outs.are_left):
                await long_writes.repeat(self._db, lambda db: follow_ups.do_some(db, self._clock.now()))

    async def keep_up(self) -> None:
        """With what no request waits for: after a merge, a form, a caller that hung up, or a restart."""
        changes = self._db.changes
        while not changes.closed:
            seen = changes.head
            await self.finish()
            await changes.wait([signals.FOLLOW_UPS], seen, MINUTE)
