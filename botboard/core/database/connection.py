"""The connection that store functions are given, and the thread that it lives on."""

import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import aiosqlite

T = TypeVar("T")

BUSY_SECONDS = 5


class Connection(sqlite3.Connection):
    """Also collects what a transaction has to say once it is committed. Without a server nobody listens."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.announcements: list[tuple[int, Sequence[str], Any]] = []
        self.signals: list[str] = []

    def announce(self, message_id: int, topics: Sequence[str], message: object) -> None:
        self.announcements.append((message_id, topics, message))

    def signal(self, topic: str) -> None:
        """Note a change that is no message."""
        self.signals.append(topic)

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None without a row."""
        row = self.execute(sql, parameters).fetchone()
        return None if row is None else row[0]

    def column(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        return [row[0] for row in self.execute(sql, parameters).fetchall()]

    def newest_message_id(self) -> int:
        """The highest id ever given, which is the board's cursor."""
        return int(self.value("SELECT seq FROM sqlite_sequence WHERE name = 'messages'"))


def connect(path: Path, *, read_only: bool = False) -> Connection:
    db = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}",
        uri=True,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        factory=Connection,
        cached_statements=512,
    )
    try:
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA temp_store = MEMORY")
        db.execute("PRAGMA synchronous = FULL")
        # On macOS a plain fsync stops at the drive's cache.
        db.execute("PRAGMA fullfsync = ON")
    except BaseException:
        db.close()
        raise
    return db


class Worker(aiosqlite.Connection):
    """A connection on a thread of its own, which runs whole functions: a hop costs as much as thirty statements."""

    def __init__(self, opener: Callable[[], Connection]) -> None:
        super().__init__(opener, iter_chunk_size=64)

    async def run(self, job: Callable[[Connection], T]) -> T:
        # aiosqlite has no public call for this. The lambda keeps the job's arguments out of its debug log.
        db = cast(Connection, self._conn)
        result: T = await self._execute(lambda: job(db))  # type: ignore[no-untyped-call]
        return result
