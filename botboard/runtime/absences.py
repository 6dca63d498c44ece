"""Acting on boxes that have stopped reporting. Only time in which the board could have heard them counts."""

from botboard.core.clock import Clock
from botboard.core.database.served import Database
from botboard.runtime.listening import Listening
from botboard.runtime.scheduler import Scheduler
from botboard.store.fleet import boxes, departures, upgrades

LOOK_EVERY_SECONDS = 5


class Absences:
    def __init__(self, db: Database, clock: Clock, scheduler: Scheduler, gone_after: float) -> None:
        self._db, self._clock, self._scheduler, self._gone_after = db, clock, scheduler, gone_after
        self._listening = Listening(db, clock.now())

    async def look(self) -> None:
        db, now = self._db, self._clock.now()
        listened = now - self._listening.since(now)
        gone_before = now - self._gone_after if listened >= self._gone_after else None
        for name in await db.read(departures.absent, now):
            for bot in await db.write(departures.follow_absence, name, gone_before, now):
                if bot.agent:
                    self._scheduler.dismiss(bot.agent.id)
        if listened >= boxes.SILENT_SECONDS and await db.read(upgrades.are_any_unfinished):
            await db.write(upgrades.give_up_on_silent, now)
