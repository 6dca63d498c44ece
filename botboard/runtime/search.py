"""Bringing the search index up to date after an older release had the file, while the board goes on serving."""

from botboard.core.database.served import Database
from botboard.runtime import pieces
from botboard.runtime.purges import Purges
from botboard.store.messages.search import index


async def complete_index(db: Database, purges: Purges) -> None:
    if leftovers := await db.search(index.leftovers):
        await db.write(index.remove_leftovers, leftovers)
        await purges.resume()
    if await db.read(index.lacks_parts):
        await pieces.repeat(db, index.add_missing_parts)
