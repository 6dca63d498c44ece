"""Taking a file in, a chunk to a write, so that it is never whole in memory and other writes go on beside it."""

import asyncio
import hashlib
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress

from botboard.core import masking
from botboard.core.database.served import Database
from botboard.core.errors import Refusal
from botboard.runtime import long_writes
from botboard.runtime.board import Board
from botboard.store.base import Act, Actor, idempotency
from botboard.store.messages import attachments
from botboard.store.messages.model import TEXT, Attachment


async def receive(
    board: Board, actor: Actor, name: str, declared_size: int, body: AsyncIterable[bytes], key: idempotency.Key | None
) -> tuple[Attachment, bool]:
    """The attachment, and whether it is new."""
    db, limits, now = board.db, board.attachment_limits, board.clock.now()
    limits.check_file(declared_size)
    db.health.check_room(declared_size)
    number = await db.write(lambda own: attachments.begin(Act(own, actor, now), name, declared_size, limits))
    digest, size, masker = hashlib.blake2b(), 0, None
    try:
        async for chunk in _in_chunks(body):
            if not size and attachments.media_type(chunk) == TEXT:
                masker = masking.Stream(board.vault.known_values())
            limits.check_file(size := size + len(chunk))
            db.health.check_room(len(chunk))
            digest.update(chunk)
            await db.write(attachments.append, number, await asyncio.to_thread(masker.feed, chunk) if masker else chunk)
        if masker:
            await db.write(attachments.append, number, masker.feed(b"", is_last=True))
        content = name, digest.hexdigest()
        return await db.write(lambda own: attachments.finish_once(Act(own, actor, now), number, limits, key, content))
    except BaseException:
        # If the board cannot write now, it expires.
        with suppress(Refusal):
            await asyncio.shield(db.write(attachments.abandon, number))
        raise
    finally:
        await delete_discarded(db)


async def delete_discarded(db: Database) -> None:
    """It goes on if its client hangs up, and what it cannot do now is done within the hour."""

    async def delete() -> None:
        with suppress(Refusal):
            if await db.read(attachments.first_discarded):
                await long_writes.repeat(db, attachments.delete_discarded)

    await asyncio.shield(delete())


async def _in_chunks(body: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    gathered = bytearray()
    async for piece in body:
        gathered += piece
        while len(gathered) >= attachments.CHUNK_BYTES:
            yield bytes(gathered[: attachments.CHUNK_BYTES])
            del gathered[: attachments.CHUNK_BYTES]
    if gathered:
        yield bytes(gathered)
