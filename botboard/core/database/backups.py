"""Backing a board up, and putting another file in the place of its own."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from botboard.core import private_files
from botboard.core.database import copies, lock, migrations
from botboard.core.database.connection import Connection, connect
from botboard.core.errors import StartupError

KEY_FILES = ("admin-key", "secrets-key")
# Clients may hold cursors from after the backup, and with the old file lost, nothing says how far those got.
ID_GAP, IDS_A_SECOND = 1_000_000, 100

# People say these ids aloud, and no client goes on from one.
_NOT_MOVED = ("routines", "loops")
_SIDE_FILES = ("-wal", "-shm", "-journal")


def back_up(database: Path, out: Path, with_keys: bool, progress: copies.Progress | None = None) -> list[Path]:
    """Returns the files that it wrote. An earlier backup is replaced only by one that was verified."""
    require_board(database)
    if out == database or any(_side(out, suffix).exists() for suffix in (*_SIDE_FILES, ".lock")):
        raise StartupError(f"{out} is a board's own file, and not a backup; name another")
    if out.exists() and not migrations.is_ours(out):
        raise StartupError(f"{out} exists and is no backup of a board; name another file")
    with copies.unfinished_beside(out) as unfinished:
        _copy(database, unfinished, progress)
        copies.finish(unfinished, out)
    return [out, *(_copy_keys(database, out) if with_keys else ())]


def restore(backup: Path, database: Path, progress: copies.Progress | None = None) -> Path | None:
    """Returns where the file that it replaced is kept."""
    require_board(backup)
    if backup == database:
        raise StartupError(f"{backup} is the board's own file; name a backup of it")
    with replacing(database) as unfinished:
        _copy(backup, unfinished, progress)
        with closing(connect(unfinished)) as db:
            migrations.refuse_too_new(db)
            _move_ids_ahead(db, _ids_given_by(database))
        kept = put_in_place(unfinished, database)
        _copy_keys(backup, database)
    return kept


def require_board(path: Path) -> None:
    if not path.is_file():
        raise StartupError(f"there is no file {path}; check that path, or name the board's with --db")
    if not migrations.is_ours(path):
        raise StartupError(f"{path} is not a botboard database; one of bot_board's is brought over with `import`")


@contextmanager
def replacing(database: Path) -> Iterator[Path]:
    """Keeps any server off the file, and gives an empty one to fill.

    If that is never put in place, the folders, the lock and the keys that were made for it are removed.
    """
    beside = [lock.beside(database, name) for name in (*KEY_FILES, "lock")]
    new_files, new_folders = ([path for path in paths if not path.exists()] for paths in (beside, database.parents))
    private_files.make_folder(database.parent)
    try:
        held = lock.ServerLock(database)
    except StartupError:
        raise StartupError(f"a board is serving {database}; stop it first") from None
    is_in_place = False
    try:
        with copies.unfinished_beside(database) as unfinished:
            try:
                yield unfinished
            finally:
                is_in_place = not unfinished.exists()
    finally:
        if not is_in_place:
            _remove(new_files, new_folders)
        held.release()


def _remove(files: list[Path], folders: list[Path]) -> None:
    for path in files:
        path.unlink(missing_ok=True)
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


def put_in_place(unfinished: Path, database: Path) -> Path | None:
    """The old file is kept with its WAL, which would otherwise be played into the new one, and with its keys."""
    if migrations.is_sqlite(database) and not migrations.is_ours(database):
        raise StartupError(f"{database} is another program's database and was left untouched; name another with --db")
    stem = f"replaced-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}"
    names = (lock.beside(database, stem + "+" * more) for more in range(100))
    kept, existed = next(path for path in names if not path.exists()), database.exists()
    if existed:
        _copy_keys(database, kept)
    for suffix in ("", *_SIDE_FILES):
        with suppress(FileNotFoundError):
            _side(database, suffix).rename(_side(kept, suffix))
    copies.finish(unfinished, database)
    return kept if existed else None


def _copy(path: Path, into: Path, progress: copies.Progress | None) -> None:
    try:
        with closing(connect(path, read_only=True)) as source:
            copies.copy(source, into, progress)
    except (sqlite3.Error, StartupError) as error:
        raise StartupError(
            f"{path} could not be copied: {error}; check the free space, and that it is a board's"
        ) from None


def _copy_keys(source: Path, target: Path) -> list[Path]:
    present = [name for name in KEY_FILES if lock.beside(source, name).exists()]
    for name in present:
        private_files.write(lock.beside(target, name), lock.beside(source, name).read_bytes())
    return [lock.beside(target, name) for name in present]


def _ids_given_by(database: Path) -> dict[str, int]:
    """It may be gone or damaged, which is why it is being replaced."""
    with suppress(sqlite3.Error), closing(connect(database, read_only=True)) as db:
        return dict(db.execute("SELECT name, seq FROM sqlite_sequence").fetchall())
    return {}


def _move_ids_ahead(db: Connection, given: dict[str, int]) -> None:
    newest = db.value("SELECT created_at FROM messages ORDER BY id DESC LIMIT 1")
    gap = ID_GAP + int(IDS_A_SECOND * max(time.time() - (newest or time.time()), 0))
    own = dict(db.execute("SELECT name, seq FROM sqlite_sequence").fetchall())
    db.execute("BEGIN")
    for table in db.column("SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE '%AUTOINCREMENT%'"):
        # No gap is added to `given`, or the next restore, with this file lost, would fall short of it.
        last = max(own.get(table, 0) + (0 if table in _NOT_MOVED else gap), given.get(table, 0))
        db.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
        db.insert("sqlite_sequence", name=table, seq=last)
    db.execute("COMMIT")


def _side(database: Path, suffix: str) -> Path:
    return database.with_name(database.name + suffix)
