"""The archives of bots that are between two boxes: files beside the database, kept only while a move names them."""

import asyncio
import os
import time
from collections.abc import AsyncIterable
from pathlib import Path

from botboard.core import private_files
from botboard.core.clock import HOUR
from botboard.core.database.lock import beside
from botboard.core.database.served import Database
from botboard.core.errors import DiskFull, TooLarge
from botboard.store.fleet import moves

MAX_BYTES = 500 * 1024 * 1024


class Archives:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._folder = beside(db.path, "moves")

    def path(self, name: str) -> Path:
        return self._folder / name

    async def receive(self, chunks: AsyncIterable[bytes]) -> str:
        """The name of a new file, which is on disk."""
        name, size = f"{os.urandom(8).hex()}.botpack.tgz", 0
        try:
            private_files.make_folder(self._folder)
            with os.fdopen(os.open(self.path(name), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                async for chunk in chunks:
                    if (size := size + len(chunk)) > MAX_BYTES:
                        raise TooLarge(f"An archive may have {MAX_BYTES} bytes; move this bot with `bot pack`.")
                    await asyncio.to_thread(file.write, chunk)
                file.flush()
                await asyncio.to_thread(os.fsync, file.fileno())
        except BaseException as error:
            self.discard(name)
            if isinstance(error, OSError) and not isinstance(error, ConnectionError):
                raise DiskFull(f"The archive cannot be stored: {error.strerror}.", retry_after=60) from None
            raise
        return name

    def discard(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)

    async def sweep(self) -> None:
        """What a crash left. A young file may be an upload that is not yet committed."""
        in_use = await self._db.read(moves.archives)
        for path in self._folder.glob("*"):
            if path.name not in in_use and path.stat().st_mtime < time.time() - HOUR:
                path.unlink()
