"""A connection on a thread of its own. Apart from `connection`, so that commands need not import asyncio."""

from collections.abc import Callable
from typing import TypeVar, cast

import aiosqlite

from botboard.core.database.connection import Connection

T = TypeVar("T")


class Worker(aiosqlite.Connection):
    """Runs whole functions, since a hop costs as much as thirty statements."""

    def __init__(self, opener: Callable[[], Connection]) -> None:
        super().__init__(opener, iter_chunk_size=64)

    async def run(self, job: Callable[[Connection], T]) -> T:
        # aiosqlite has no public call for this. The lambda keeps the job's arguments out of its debug log.
        db = cast(Connection, self._conn)
        result: T = await self._execute(lambda: job(db))  # type: ignore[no-untyped-call]
        return result
