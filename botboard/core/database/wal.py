"""Getting redacted text out of the write-ahead log, which keeps earlier forms of pages until they are written over."""

import asyncio
import os
import sqlite3
from contextlib import suppress
from functools import partial
from pathlib import Path

from botboard.core.database.connection import Connection
from botboard.core.database.worker import Worker

RETRY_SECONDS = 5
# Every write waits meanwhile, so the board's own readers get their time in several tries.
PATIENCE_MILLISECONDS = 20
TRIES = 12

# From https://sqlite.org/fileformat.html#the_write_ahead_log. The salt is new each time that the log starts over.
_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_PAGE_SIZE, _SALT, _FRAME_SALT = slice(8, 12), slice(16, 24), slice(8, 16)


class WriteAheadLog:
    def __init__(self, writer: Worker, database: Path) -> None:
        self._writer = writer
        self._path = Path(f"{database}-wal")
        # While a purge is owed, the salt of the frames that have to go.
        self._tainted: bytes | None = None

    async def purge(self) -> bool:
        """Whether nothing that was written over so far is left in the log."""
        for number in range(TRIES):
            if await self._writer.run(partial(self._attempt, is_new=number == 0)):
                return True
            await asyncio.sleep(PATIENCE_MILLISECONDS / 1000)
        return False

    async def try_again(self) -> None:
        if self._tainted is not None:
            await self._writer.run(self._attempt)

    def _attempt(self, db: Connection, is_new: bool = False) -> bool:
        if is_new:
            with self._path.open("rb") as log:
                self._tainted = log.read(_HEADER_BYTES)[_SALT]
        with db.waiting_for_locks(PATIENCE_MILLISECONDS / 1000), suppress(sqlite3.OperationalError):
            is_busy = db.value("PRAGMA wal_checkpoint(TRUNCATE)")
            if not is_busy or self._cut_stale_tail(db):
                self._tainted = None
        return self._tainted is None

    def _cut_stale_tail(self, db: Connection) -> bool:
        """Litestream never lets go of the log, but does start it over. The old frames then lie behind the new ones."""
        db.execute("BEGIN IMMEDIATE")
        try:
            with self._path.open("r+b") as log:
                header = log.read(_HEADER_BYTES)
                if header[_SALT] == self._tainted or len(header) < _HEADER_BYTES:
                    return not header
                end = _HEADER_BYTES
                while log.read(_FRAME_HEADER_BYTES)[_FRAME_SALT] == header[_SALT]:
                    end = log.seek(int.from_bytes(header[_PAGE_SIZE], "big"), os.SEEK_CUR)
                log.truncate(end)
                return True
        finally:
            db.rollback()
