"""The connection that store functions are given."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

BUSY_SECONDS = 5


class Connection(sqlite3.Connection):
    """Also collects a transaction's events, for a server to announce once it is committed."""

    # Who hears each event and answers each hook. Whoever opens a connection for the store sets it.
    subscribers: Mapping[Any, Any]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.events: list[object] = []
        # A server's writer, which can leave work for its later writes.
        self.is_served = False

    @contextmanager
    def waiting_for_locks(self, seconds: float) -> Iterator[None]:
        """For the server's writer, which otherwise does not, since the event loop uses it too."""
        self.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")
        try:
            yield
        finally:
            self.execute("PRAGMA busy_timeout = 0")

    def value(self, sql: str, parameters: Sequence[object] | Mapping[str, object] = ()) -> Any:
        """The first column of the first row, or None without a row."""
        row = self.execute(sql, parameters).fetchone()
        return None if row is None else row[0]

    def column(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        return [row[0] for row in self.execute(sql, parameters).fetchall()]

    def records(self, sql: str, parameters: Any = ()) -> "closing[sqlite3.Cursor]":
        """Rows as dicts by column name, read as they are asked for. A cursor left open would hold its snapshot."""
        cursor = self.execute(sql, parameters)
        names = [column[0] for column in cursor.description]
        cursor.row_factory = lambda _, row: dict(zip(names, row, strict=True))
        return closing(cursor)

    def record(self, sql: str, parameters: Any = ()) -> Any:
        """The first row as a dict, or None."""
        with self.records(sql, parameters) as rows:
            return rows.fetchone()

    def insert(self, table: str, **row: object) -> int:
        sql = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return self.execute(sql, tuple(row.values())).lastrowid or 0

    def update(self, table: str, condition: str, parameters: Sequence[object], /, **columns: object) -> int:
        """Returns how many rows it changed. The condition's parameters are plain question marks."""
        sql = f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in columns)} WHERE {condition}"
        return self.execute(sql, (*columns.values(), *parameters)).rowcount

    def newest_message_id(self) -> int:
        """The highest id ever given, which is the board's cursor."""
        return int(self.value("SELECT seq FROM sqlite_sequence WHERE name = 'messages'"))


def connect(path: Path, *, read_only: bool = False, busy_seconds: float = BUSY_SECONDS) -> Connection:
    db = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}",
        uri=True,
        timeout=busy_seconds,
        isolation_level=None,
        factory=Connection,
        cached_statements=512,
        # The server's writer is used by two threads in turn.
        check_same_thread=read_only,
    )
    try:
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA temp_store = MEMORY")
        db.execute("PRAGMA synchronous = FULL")
        # So that a redaction finds no copy in a free page.
        db.execute("PRAGMA secure_delete = ON")
        # On macOS a plain fsync stops at the drive's cache.
        db.execute("PRAGMA fullfsync = ON")
    except BaseException:
        db.close()
        raise
    return db
