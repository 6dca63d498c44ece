"""Telling our files from others', and bringing ours to the current schema."""

import os
import sqlite3
from pathlib import Path

from botboard.core import assets, private_files
from botboard.core.database.connection import Connection
from botboard.core.errors import StartupError

APPLICATION_ID = int.from_bytes(b"botb", "big")


def refuse_foreign(path: Path) -> None:
    """Judge the file by its header, since even a read-only connection leaves files beside a database in WAL mode.

    Call this before the process connects: closing any descriptor of a file drops the process's locks on it.
    """
    if _header(path) and not is_sqlite(path):
        raise StartupError(
            f"{path} is not a SQLite database; name another file with --db,"
            " or if it was your board's, bring a backup back with `botboard restore`"
        )
    if _header(path) and not is_ours(path):
        raise StartupError(
            f"{path} is another program's database and was left untouched; name another file with --db,"
            " and if it is bot_board's, bring it over with `botboard import`"
        )


def is_sqlite(path: Path) -> bool:
    return _header(path).startswith(b"SQLite format 3\0")


def is_ours(path: Path) -> bool:
    return is_sqlite(path) and int.from_bytes(_header(path)[68:72], "big") == APPLICATION_ID


def _header(path: Path) -> bytes:
    if not path.exists():
        return b""
    with path.open("rb") as file:
        return file.read(100)


def prepare_file(path: Path) -> Path:
    # Links are resolved so that every name of a file leads to the same lock.
    path = path.expanduser().resolve()
    refuse_foreign(path)
    private_files.make_folder(path.parent)
    os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
    return path


def scripts(folder: Path = assets.MIGRATIONS) -> list[Path]:
    """Script number n, which makes schema n, is at index n - 1."""
    return sorted(folder.glob("[0-9][0-9][0-9][0-9]_*.sql"))


def version(db: Connection) -> int:
    return int(db.value("PRAGMA user_version"))


def refuse_too_new(db: Connection, folder: Path = assets.MIGRATIONS) -> None:
    known = len(scripts(folder))
    if version(db) > known and (oldest := db.value("SELECT oldest_schema FROM compatibility")) > known:
        raise StartupError(
            f"the database needs a botboard that knows schema {oldest}, and this one knows {known}; upgrade it"
        )


def migrate(db: Connection, folder: Path = assets.MIGRATIONS) -> None:
    """Run each missing script in a transaction of its own, after a backup."""
    known, current = scripts(folder), version(db)
    if current > len(known):
        refuse_too_new(db, folder)
    elif 0 < current < len(known):
        _back_up(db, current)
    for number, script in enumerate(known[current:], start=current + 1):
        try:
            # executescript commits whatever is open, so the transaction has to be inside the script.
            db.executescript(
                f"BEGIN IMMEDIATE; {script.read_text(encoding='utf-8')}\n;"
                f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}; COMMIT;"
            )
        except sqlite3.Error as error:
            db.rollback()
            # Another process may have run it while this one waited for the lock.
            if version(db) < number:
                raise StartupError(f"migration {script.name} failed and was undone: {error}") from error


def _back_up(db: Connection, schema: int) -> None:
    from botboard.core.database import copies

    database = Path(db.execute("PRAGMA database_list").fetchone()[2])
    target = database.with_name(f"{database.name}.schema-{schema}")
    try:
        with copies.unfinished_beside(target) as unfinished:
            copies.copy(db, unfinished)
            # Another process may have migrated it since, and has then made this backup itself.
            if int.from_bytes(_header(unfinished)[60:64], "big") == schema:
                copies.finish(unfinished, target)
    except (OSError, sqlite3.Error, StartupError) as error:
        raise StartupError(
            f"no backup could be made as {target}, so the database was not migrated: {error}; make room for one"
        ) from error
