"""Bringing the search index up to date after an older release had the file, while the board goes on serving."""

import asyncio
import time

from botboard.core.database.served import Database
from botboard.core.database.wal import WriteAheadLog
from botboard.store.messages.search import index


async def complete_index(db: Database, wal: WriteAheadLog) -> None:
    if leftovers := await db.search(index.leftovers):
        await db.write(index.remove_leftovers, leftovers)
        await wal.purge()
    has_more = await db.read(index.lacks_parts)
    while has_more:
        started = time.monotonic()
        has_more = await db.write(index.add_missing_parts)
        # It takes at most half of the writer's time.
        await asyncio.sleep(time.monotonic() - started)
