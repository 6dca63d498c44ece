"""Reading bot_board's file, in any of its forms. Only a copy is ever opened."""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from botboard.core.database import copies, migrations
from botboard.core.database.connection import connect
from botboard.core.errors import StartupError
from botboard.store.base import Connection

COPIES_TRIED = 3


class OldFile:
    def __init__(self, db: Connection) -> None:
        self.db = db
        self.tables = set(db.column("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"))
        self._read: set[str] = set()

    def rows(self, table: str, order: str = "1") -> Iterator[dict[str, Any]]:
        """None from a table that this form of the file lacks."""
        self._read.add(table)
        if table in self.tables:
            with self.db.records(f"SELECT * FROM {table} ORDER BY {order}") as rows:
                yield from rows

    def count(self, table: str) -> int:
        return int(self.db.value('SELECT count(*) FROM "{}"'.format(table.replace('"', '""'))))

    def unread(self) -> dict[str, int]:
        """The tables that have rows and were not asked for."""
        return {table: count for table in sorted(self.tables - self._read) if (count := self.count(table))}


@contextmanager
def opened(path: Path, scratch_beside: Path) -> Iterator[OldFile]:
    """Even to read a file in WAL mode, SQLite would write beside it."""
    if not path.is_file():
        raise StartupError(f"there is no file {path}")
    if migrations.is_ours(path):
        raise StartupError(f"{path} is a botboard database already; use `botboard restore`")
    if not migrations.is_sqlite(path):
        raise StartupError(f"{path} is not a SQLite database")
    with copies.unfinished_beside(scratch_beside) as copy:
        if not any(_copy_at_rest(path, copy) for _ in range(COPIES_TRIED)):
            raise StartupError(f"{path} keeps changing; stop bot_board first")
        with closing(connect(copy)) as db:
            db.text_factory = lambda raw: raw.decode(errors="replace").replace("\0", "\ufffd")
            copies.verify(db)
            old = OldFile(db)
            if missing := {"agents", "boards", "messages"} - old.tables:
                raise StartupError(f"{path} is not bot_board's: it has no table {min(missing)}")
            try:
                yield old
            except (KeyError, sqlite3.IntegrityError) as error:
                raise StartupError(f"{path} is not as bot_board writes it: {error!r}") from error


def _copy_at_rest(path: Path, copy: Path) -> bool:
    pairs = [(path.with_name(path.name + end), copy.with_name(copy.name + end)) for end in ("", "-wal", "-journal")]

    def states() -> list[object]:
        return [own.exists() and (own.stat().st_mtime_ns, own.stat().st_size) for own, _ in pairs]

    before = states()
    for own, its_copy in pairs:
        if own.exists():
            its_copy.touch(0o600)
            shutil.copyfile(own, its_copy)
        else:
            its_copy.unlink(missing_ok=True)
    return states() == before


def seconds(written: object) -> int:
    """Its times are ISO text in UTC."""
    try:
        time = datetime.fromisoformat(str(written).replace("Z", "+00:00"))
    except ValueError:
        raise StartupError(f"the old file has {written!r} where a time should be") from None
    return int((time if time.tzinfo else time.replace(tzinfo=timezone.utc)).timestamp())


def decoded(written: str | None, otherwise: Any) -> Any:
    try:
        value = json.loads(written or "null")
    except (ValueError, RecursionError):
        return otherwise
    return value if isinstance(value, type(otherwise)) else otherwise
