"""Converting a file of the original workboard, which is at the same path as ours.

The new content is built beside the file and then written into it in one transaction, all under SQLite's exclusive
lock. So a crash leaves the original's file or ours, and no write by the original can fall between the two.
"""

import fcntl
import itertools
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

from botboard.core.database import copies, lock, migrations
from botboard.core.database.connection import Connection, connect
from botboard.core.errors import StartupError
from botboard.store.base.old_file import OldFile
from botboard.store.tasks.workboard import importing

TABLES = {"sessions", "runs", "tasks", "dependencies", "events", "artifacts"}
SCHEMA = 1
BUSY_SECONDS = 10


def convert(path: Path, parent_handle: str) -> None:
    """Any other file is left as it is."""
    # Children that start together take turns, and all but the first find it done.
    turn = lock.beside(path, "converting")
    with turn.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            if _is_the_originals(path):
                _convert(path, parent_handle)
        finally:
            turn.unlink(missing_ok=True)


def _is_the_originals(path: Path) -> bool:
    """SQLite puts nothing beside a file that it takes for immutable, but then reads no WAL or journal either."""
    if path.with_name(f"{path.name}-journal").exists():
        way = "mode=rw"
    elif migrations.is_ours(path):
        return False
    else:
        way = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.as_uri()}?{way}", uri=True, timeout=60, factory=Connection)) as db:
        return not db.value("PRAGMA application_id") and OldFile(db).tables >= TABLES


def _convert(path: Path, parent_handle: str) -> None:
    try:
        with closing(connect(path, busy_seconds=BUSY_SECONDS)) as file, copies.unfinished_beside(path) as unfinished:
            file.execute("PRAGMA locking_mode = EXCLUSIVE")
            file.executescript("BEGIN EXCLUSIVE; COMMIT")
            if (schema := migrations.version(file)) != SCHEMA:
                raise StartupError(f"it has schema {schema}, and only {SCHEMA} is known; name another file with --db")
            with closing(connect(unfinished)) as new:
                new.execute(f"PRAGMA page_size = {file.value('PRAGMA page_size')}")
                new.execute("PRAGMA synchronous = OFF")
                migrations.migrate(new)
                new.subscribers = {}
                runs, tasks = importing.import_workboard(OldFile(file), new, parent_handle, time.time())
                kept = _keep_a_copy(file, path)
                file.execute("PRAGMA journal_mode = DELETE")
                new.backup(file)
    except (StartupError, sqlite3.Error, OSError, KeyError, TypeError) as error:
        is_busy = isinstance(error, sqlite3.OperationalError) and "locked" in str(error)
        why = "another program has it open; let that end, and try again" if is_busy else str(error)
        if isinstance(error, KeyError | TypeError):
            why = f"it is not as the original writes it: {error!r}"
        raise StartupError(f"{path} is the original workboard's, and was not converted: {why}") from error
    print(
        f"agent-workboard: converted the original's file (runs {runs:,}, tasks {tasks:,}), and kept a copy as {kept}",
        file=sys.stderr,
    )


def _keep_a_copy(file: Connection, path: Path) -> Path:
    """With its handoffs, which `reconcile` may write anew. An earlier copy is never replaced."""
    names = (lock.beside(path, f"original{f'-{number}' if number > 1 else ''}") for number in itertools.count(1))
    kept = next(name for name in names if not name.exists())
    if (handoffs := path.with_name("handoffs")).is_dir():
        shutil.copytree(handoffs, lock.beside(kept, "handoffs"), symlinks=True, dirs_exist_ok=True)
    with copies.unfinished_beside(kept) as unfinished:
        copies.copy(file, unfinished)
        copies.finish(unfinished, kept)
    return kept
