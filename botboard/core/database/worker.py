"""A connection on a thread of its own. Apart from `connection`, so that commands need not import asyncio."""

import asyncio
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import aiosqlite

from botboard.core.database.connection import Connection

T = TypeVar("T")


class Worker(aiosqlite.Connection):
    """Runs whole functions, since a hop costs as much as thirty statements."""

    def __init__(self, opener: Callable[[], Connection]) -> None:
        super().__init__(opener, iter_chunk_size=64)
        # Each is raised by one thread alone. A job whose caller was cancelled still runs, and so still counts.
        self._given = self._done = 0

    async def __aenter__(self) -> "Worker":
        try:
            await self
        except Exception:
            # Its thread has a last answer to give, and needs the event loop for that.
            await asyncio.to_thread(self._thread.join)
            raise
        return self

    @property
    def connection(self) -> Connection:
        return cast(Connection, self._conn)

    @property
    def is_idle(self) -> bool:
        return self._given == self._done

    async def run(self, job: Callable[[Connection], T]) -> T:
        return await self._give(job)

    def start(self, job: Callable[[Connection], T]) -> asyncio.Future[T]:
        """For an idle worker. Blocks until the job has begun: a busy event loop would keep the GIL from it."""
        begun = threading.Lock()
        begun.acquire()

        def announced(db: Connection) -> T:
            begun.release()
            return job(db)

        result = self._give(announced)
        begun.acquire()
        return result

    def _give(self, job: Callable[[Connection], T]) -> asyncio.Future[T]:
        db = self.connection

        def counted() -> T:
            try:
                return job(db)
            finally:
                self._done += 1

        result: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self._given += 1
        # aiosqlite has no public call for this.
        self._tx.put_nowait((result, counted))
        return result
