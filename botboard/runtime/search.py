"""Keeping the search index up to date in the background. A search reads what is not yet in it directly."""

from botboard.core.database.served import Database
from botboard.runtime import long_writes
from botboard.runtime.purges import Purges
from botboard.store.messages.search import index

LOOK_EVERY_SECONDS = 0.5
# So many posts between two looks are a burst. The index then leaves the writer to them, until it is this far behind.
BURST = 250
MOST_BEHIND = 10_000


class Indexer:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._newest = db.messages.head
        self._indexed: int | None = None

    async def keep_up(self) -> None:
        bus = self._db.messages
        if self._indexed is None:
            self._indexed = await self._db.read(index.indexed_through)
        earlier, self._newest = self._newest, bus.head
        while bus.head - self._indexed >= (MOST_BEHIND if bus.head - earlier >= BURST else index.GROUP):
            self._indexed = await self._db.write(index.add_group)


async def complete_index(db: Database, purges: Purges) -> None:
    """After an older release had the file."""
    if leftovers := await db.search(index.leftovers):
        await db.write(index.remove_leftovers, leftovers)
        await purges.resume()
    if await db.read(index.lacks_parts):
        await long_writes.repeat(db, index.add_missing_parts)
