"""The background work on the tables: pruning, as docs/reference/retention.md says, and summing."""

from botboard.core.clock import DAY, Clock
from botboard.core.database.served import Database
from botboard.core.settings import Settings
from botboard.runtime import long_writes
from botboard.runtime.archives import Archives
from botboard.store.base import idempotency, sign_ins
from botboard.store.fleet import boxes, usage_sums
from botboard.store.messages import attachments
from botboard.store.tasks import quota, reservations
from botboard.store.wakes import run_events


class Upkeep:
    def __init__(self, db: Database, clock: Clock, settings: Settings, archives: Archives) -> None:
        self._db = db
        self._clock = clock
        self._settings = settings
        self._archives = archives

    async def forget_expired(self) -> None:
        await self._archives.sweep()
        for expire_all in (sign_ins.expire, reservations.expire, boxes.expire_join_codes):
            await self._db.write(expire_all, self._clock.now())
        for expire_some in (attachments.expire, idempotency.expire, quota.expire):
            await long_writes.repeat(self._db, expire_some, self._clock.now())

    async def prune_run_logs(self) -> None:
        before = self._clock.now() - self._settings.run_log_days * DAY
        for turn_ids in await self._db.search(run_events.outdated, before, self._settings.run_log_megabytes * 10**6):
            await long_writes.write(self._db, run_events.prune, turn_ids)

    async def sum_usage(self) -> None:
        if await self._db.read(usage_sums.is_behind, self._clock.now()):
            await long_writes.repeat(self._db, usage_sums.catch_up, self._clock.now())
