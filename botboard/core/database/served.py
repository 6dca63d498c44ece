"""A database as the server holds it: locked, migrated, with one writer, a few readers and the buses."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from botboard.core.bus import Bus, Changes
from botboard.core.database import migrations
from botboard.core.database.connection import Connection, connect
from botboard.core.database.health import Health, why_it_cannot_open
from botboard.core.database.lock import ServerLock
from botboard.core.database.readers import Readers
from botboard.core.database.worker import Worker
from botboard.core.database.writer import Writer
from botboard.core.errors import StartupError

P = ParamSpec("P")
T = TypeVar("T")

READERS = 3
SEARCHERS = 2
WRITER_CACHE_KIB, READER_CACHE_KIB = 32 * 1024, 8 * 1024
WAL_PAGES_PER_CHECKPOINT = 2000
WAL_BYTES_KEPT = 32 * 1024 * 1024

# Turns a commit's events into what the buses carry.
Announce = Callable[[Bus[Any], Changes, list[object]], None]

log = logging.getLogger(__name__)


class Database:
    def __init__(
        self,
        path: Path,
        lock: ServerLock,
        writer: Worker,
        readers: list[Worker],
        newest_message: int,
        announce: Announce,
    ) -> None:
        self.path = path
        self.lock = lock
        self.messages: Bus[Any] = Bus(newest_message)
        self.changes = Changes()
        self.health = Health(path, self.changes.signal)
        self.writing = writer
        self.writer = Writer(writer, self.health, partial(announce, self.messages, self.changes))
        self._readers = Readers(readers[:READERS], self.health)
        self._searchers = Readers(readers[READERS:], self.health)

    def write(
        self, function: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Run a store function, all or nothing. The result comes once it is on disk and announced."""
        return self.writer.submit(lambda db: function(db, *args, **kwargs))

    def write_briefly(
        self, function: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """The same for a function of a few indexed statements, which may then run on the event loop."""
        return self.writer.submit(lambda db: function(db, *args, **kwargs), is_brief=True)

    async def read(self, function: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a store function on one snapshot, which holds every write acknowledged so far."""
        return await self._readers.run(lambda db: function(db, *args, **kwargs))

    async def search(self, function: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """A read that may take long, on connections of its own so that no other read waits behind it."""
        return await self._searchers.run(lambda db: function(db, *args, **kwargs))

    def size(self) -> int:
        return sum(path.stat().st_size for path in (self.path, Path(f"{self.path}-wal")) if path.exists())

    def wake_everyone(self) -> None:
        self.messages.close()
        self.changes.close()

    async def finish(self) -> None:
        self.wake_everyone()
        await self.writer.close()


@asynccontextmanager
async def open_database(path: Path, subscribers: Mapping[Any, Any], announce: Announce) -> AsyncIterator[Database]:
    async with AsyncExitStack() as stack:
        try:
            _keep_orphaned_log(path.expanduser().resolve())
            path = migrations.prepare_file(path)
            lock = ServerLock(path)
            stack.callback(lock.release)
            writer = await _start(stack, partial(connect, path))
            newest_message = await writer.run(_prepare_writer)
            readers = [await _start(stack, partial(_connect_reader, path)) for _ in range(READERS + SEARCHERS)]
        except (OSError, sqlite3.Error) as error:
            reason = why_it_cannot_open(path, error)
            raise StartupError(f"cannot open the database {path} (--db or BOT_BOARD_DB): {reason}") from error
        for worker in (writer, *readers):
            worker.connection.subscribers = subscribers
        writer.connection.is_served = True
        database = Database(path, lock, writer, readers, newest_message, announce)
        stack.push_async_callback(database.finish)
        yield database


def _keep_orphaned_log(path: Path) -> None:
    """SQLite would delete it, and it may have the last posts of a database that was only moved."""
    wal = Path(f"{path}-wal")
    if not path.exists() and wal.exists() and wal.stat().st_size:
        kept = wal.rename(f"{wal}.orphaned-{int(time.time())}")
        log.warning("%s is gone, so this is a new board. The old one's last writes are in %s", path, kept.name)


async def _start(stack: AsyncExitStack, opener: Callable[[], Connection]) -> Worker:
    worker = Worker(opener)
    await stack.enter_async_context(worker)
    return worker


def _prepare_writer(db: Connection) -> int:
    # Migrating before WAL mode puts a new file's application id in its header at once, where refuse_foreign looks.
    migrations.migrate(db)
    if db.value("PRAGMA journal_mode = WAL") != "wal":
        raise sqlite3.OperationalError("its file system cannot do WAL mode; use a local disk")
    db.execute(f"PRAGMA cache_size = -{WRITER_CACHE_KIB}")
    db.execute(f"PRAGMA wal_autocheckpoint = {WAL_PAGES_PER_CHECKPOINT}")
    db.execute(f"PRAGMA journal_size_limit = {WAL_BYTES_KEPT}")
    db.execute("PRAGMA busy_timeout = 0")
    return db.newest_message_id()


def _connect_reader(path: Path) -> Connection:
    db = connect(path, read_only=True)
    db.execute(f"PRAGMA cache_size = -{READER_CACHE_KIB}")
    # Opens the WAL now, while there are descriptors to spare.
    db.newest_message_id()
    return db
