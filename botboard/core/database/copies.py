"""Whole, checked copies of a database, which may be in use."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from botboard.core import private_files
from botboard.core.database.connection import Connection, connect
from botboard.core.errors import StartupError

PAGES_A_STEP = 2000

# Given the pages done and their number.
Progress = Callable[[int, int], object]


@contextmanager
def unfinished_beside(target: Path) -> Iterator[Path]:
    """An empty file for the owner alone, which is gone afterwards unless `finish` has put it in place."""
    private_files.make_folder(target.parent)
    path = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
    os.close(os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600))
    try:
        yield path
    finally:
        for suffix in ("", "-journal", "-wal", "-shm"):
            path.with_name(path.name + suffix).unlink(missing_ok=True)


def finish(unfinished: Path, target: Path) -> None:
    unfinished.replace(target)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def copy(source: Connection, into: Path, progress: Progress | None = None) -> None:
    """One snapshot, as a single file that needs no WAL. Raises StartupError if the copy is not sound."""
    # Without an open read, each commit by the board would start the copy again.
    source.execute("BEGIN")
    try:
        source.value("SELECT count(*) FROM sqlite_master")
        with closing(connect(into)) as db:
            source.backup(
                db, pages=PAGES_A_STEP, progress=lambda _, left, total: progress and progress(total - left, total)
            )
            source.rollback()
            db.execute("PRAGMA journal_mode = DELETE")
            verify(db)
    finally:
        source.rollback()


def verify(db: Connection) -> None:
    try:
        faults = [fault for fault in db.column("PRAGMA integrity_check(3)") if fault != "ok"]
    except sqlite3.DatabaseError as error:
        faults = [str(error)]
    if faults:
        raise StartupError(f"the database is damaged: {'; '.join(faults)}")
