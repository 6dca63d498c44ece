"""Looks about once a second whether bots are to be started or retired. With no target on the board, it sleeps."""

import asyncio
import time

from botboard.core.clock import HOUR, Clock
from botboard.core.database.served import Database
from botboard.runtime import signals
from botboard.runtime.listening import Listening
from botboard.runtime.presence import Presence
from botboard.store.base import Connection
from botboard.store.fleet.scaling import acting, records

LOOK_EVERY_SECONDS = 1
# On a very large fleet it looks less often, and so takes no more of a core than this.
SHARE_OF_A_CORE = 0.05
LONGEST_PAUSE_SECONDS = 10


class Scaler:
    def __init__(self, db: Database, clock: Clock, presence: Presence) -> None:
        self._db, self._clock, self._presence = db, clock, presence
        self._listening = Listening(db, clock.now())

    async def keep_up(self) -> None:
        changes = self._db.changes
        while not changes.closed:
            seen = changes.head
            if await self._db.read(records.is_in_use):
                cost = await self.look()
                await asyncio.sleep(min(max(cost / SHARE_OF_A_CORE, LOOK_EVERY_SECONDS), LONGEST_PAUSE_SECONDS))
            else:
                await changes.wait([signals.TARGETS], seen, HOUR)

    async def look(self) -> float:
        """Returns the processor time that looking took. The writer is bothered only if there is something to do."""
        since, seen = self._listening.since(self._clock.now()), self._presence.last_seen()

        def read(db: Connection) -> tuple[bool, float]:
            started = time.thread_time()
            return acting.is_due(db, seen, since), time.thread_time() - started

        is_due, cost = await self._db.read(read)
        if is_due:
            await self._db.write(acting.scale, self._presence.last_seen(), since)
        return cost
