"""What follows a redaction's own write. The database notes what is owed, so a board that was killed goes on with it."""

import asyncio
import logging
from collections.abc import Callable

from botboard.core.clock import Clock
from botboard.core.database.served import Database
from botboard.core.database.wal import WriteAheadLog
from botboard.core.errors import Refusal
from botboard.runtime import long_writes
from botboard.store.base import Connection, full_text, idempotency, redactions
from botboard.store.messages import attachments
from botboard.store.messages.search import index
from botboard.store.wakes import run_events

# So that the answer comes before a client gives up.
PATIENCE_SECONDS = 20

log = logging.getLogger(__name__)


class Purges:
    def __init__(self, db: Database, clock: Clock, wal: WriteAheadLog) -> None:
        self._db = db
        self._clock = clock
        self._wal = wal
        self._clearing, self._purging = asyncio.Lock(), asyncio.Lock()
        self._running: set[asyncio.Task[bool]] = set()

    async def redact(self, verb: Callable[[Connection], None]) -> bool:
        """Returns once no read can show the words. Says whether they have left the files too, which they soon will."""
        await self._db.write(verb)
        await self._clear_copies()
        self._running.add(purge := asyncio.create_task(self._purge_or_leave()))
        purge.add_done_callback(self._running.discard)
        await asyncio.wait([purge], timeout=PATIENCE_SECONDS)
        return purge.done() and purge.result()

    async def resume(self) -> None:
        if await self._db.read(redactions.are_owed):
            await self._clear_copies()
            await self._purge()
        await self._wal.try_again()

    def stop(self) -> None:
        for purge in self._running:
            purge.cancel()

    async def _clear_copies(self) -> None:
        """Readers look for them, since that takes long."""
        db = self._db
        async with self._clearing:
            if not (owed := await db.read(redactions.with_copies)):
                return
            for key_ids, redacted in await db.search(idempotency.copies, owed):
                await long_writes.write(db, idempotency.clear_copies, key_ids, redacted)
            for turn_id in await db.search(run_events.copies, owed):
                await long_writes.write(db, run_events.clear_copies, turn_id, owed[-1].redacted_by, self._clock.now())
            for words in await db.search(index.unused_words, owed):
                await long_writes.write(db, index.drop_unused, words)
            await db.write(redactions.note_cleared, owed[-1].number)

    async def _purge(self) -> bool:
        """What no read shows any more, but is still in the files."""
        db = self._db
        async with self._purging:
            if owed := await db.read(redactions.in_files):
                await long_writes.repeat(db, attachments.delete_discarded)
                for name in set(filter(None, owed.values())):
                    await long_writes.write(db, full_text.begin_rewrite, name)
                    await long_writes.repeat(db, full_text.go_on_rewriting, name)
                await db.write(redactions.note_purged, list(owed))
            return await self._wal.purge()

    async def _purge_or_leave(self) -> bool:
        try:
            return await self._purge()
        except Refusal as refusal:
            log.warning("redacted text has to stay in the file a little longer: %s", refusal)
            return False
