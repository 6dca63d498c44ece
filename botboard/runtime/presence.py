"""When agents were last seen: noted in memory, so that no request waits for it, and saved now and then."""

from botboard.core.clock import Clock
from botboard.core.database.served import Database
from botboard.store.base import Actor, agents
from botboard.store.base.agents import LastSeen

SAVE_EVERY_SECONDS = 30
# Small jobs, so that a post never waits behind a whole fleet's sightings.
SAVED_PER_JOB = 250


class Presence:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock
        self._unsaved: dict[int, int] = {}
        self._active: dict[int, int] = {}

    def touch(self, actor: Actor) -> None:
        now = int(self._clock.now())
        if now - self._active.get(actor.id, 0) >= agents.ACTIVE_SECONDS:
            self._db.changes.signal()
        self._unsaved[actor.id] = self._active[actor.id] = now

    def last_seen(self) -> LastSeen:
        """A copy, which a store function may read on another thread."""
        return LastSeen(self._clock.now(), self._unsaved.copy())

    def glance(self) -> LastSeen:
        """No copy, for a store function that only looks agents up."""
        return LastSeen(self._clock.now(), self._unsaved)

    async def save(self) -> None:
        cutoff = self._clock.now() - agents.ACTIVE_SECONDS
        self._active = {agent_id: at for agent_id, at in self._active.items() if at > cutoff}
        unsaved = list(self._unsaved.items())
        for start in range(0, len(unsaved), SAVED_PER_JOB):
            part = unsaved[start : start + SAVED_PER_JOB]
            await self._db.write(agents.save_last_seen, part)
            for agent_id, at in part:
                if self._unsaved.get(agent_id) == at:
                    del self._unsaved[agent_id]
