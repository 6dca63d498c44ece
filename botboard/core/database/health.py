"""Whether the database can be relied on. The writer and readers say what they meet, and `examine` finds its end."""

import asyncio
import logging
import shutil
import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, TypedDict

from botboard.core.clock import iso
from botboard.core.database.connection import connect
from botboard.core.database.lock import beside
from botboard.core.errors import DiskFull, Refusal, Unavailable

EXAMINE_EVERY_SECONDS = 2
CHECK_DAMAGE_EVERY_SECONDS = 300
# With less than this free, the disk counts as full.
LEAST_ROOM_BYTES = 1_000_000

Kind = Literal["disk_full", "cannot_write", "damaged", "file_gone", "disk_low"]

# What is wrong, and what to do.
_WORDS: dict[Kind, tuple[str, str]] = {
    "disk_full": (
        "The board's disk is full, so it cannot store what it is sent.",
        "Make room. It then goes on by itself.",
    ),
    "cannot_write": (
        "The board cannot write to its database ({}).",
        "Check its disk, and that no other program holds the file. It then goes on by itself.",
    ),
    "damaged": ("The board's database is damaged.", "Stop the board, and restore a backup."),
    "file_gone": (
        "The board's database was deleted, moved or replaced while it ran, so it stores nothing.",
        "Put the file back, and it goes on by itself. If the file is lost, stop the board and restore a backup.",
    ),
    "disk_low": ("The board's disk has less than {} MB free.", "Make room before it fills."),
}

log = logging.getLogger(__name__)


class Problem(TypedDict):
    kind: Kind
    text: str
    advice: str
    since: str


def is_damage(error: Exception) -> bool:
    # Python raises this very class only for SQLITE_CORRUPT and SQLITE_NOTADB, and 3.10 does not expose the codes.
    return type(error) is sqlite3.DatabaseError


def why_it_cannot_open(path: Path, error: OSError | sqlite3.Error) -> str:
    if is_damage(error):
        return "it is damaged; bring a backup back with `botboard restore`"
    with suppress(OSError):
        # For want of room SQLite may say no more than "disk I/O error".
        if shutil.disk_usage(path.parent).free < LEAST_ROOM_BYTES:
            return "its disk is full; make room"
    return str(error.strerror if isinstance(error, OSError) else error)


class Health:
    def __init__(self, path: Path, on_change: Callable[[], None]) -> None:
        self._path, self._inode = path, path.stat().st_ino
        self._on_change = on_change
        self._found: dict[Kind, Problem] = {}
        self.free_bytes = shutil.disk_usage(path.parent).free
        # A restart does not mend a file, so it must not make one look well.
        self._damage_note = beside(path, "damaged")
        self._check_damage_at = 0.0
        self._set("damaged", self._damage_note.exists())

    @property
    def problems(self) -> list[Problem]:
        return [problem for kind, problem in self._found.items() if kind != "disk_low"]

    @property
    def warnings(self) -> list[Problem]:
        return [self._found["disk_low"]] if "disk_low" in self._found and "disk_full" not in self._found else []

    @property
    def findings(self) -> list[Problem]:
        return self.problems + self.warnings

    def note_damage(self) -> Refusal:
        if "damaged" not in self._found:
            self._check_damage_at = time.monotonic() + CHECK_DAMAGE_EVERY_SECONDS
            with suppress(OSError):
                self._damage_note.touch()
        self._set("damaged", True)
        return Unavailable("The board's database is damaged; its operator has to restore a backup.", retry_after=5)

    def check_file(self) -> None:
        """SQLite would go on writing to a file that no later start finds."""
        try:
            is_gone = self._path.stat().st_ino != self._inode
        except OSError:
            is_gone = True
        self._set("file_gone", is_gone)
        if is_gone:
            raise Unavailable("The board's database file is gone; send this again later.", retry_after=5)

    def check_room(self, size: int) -> None:
        """For something large, which must not take the last room from posts. It is written twice: first to the log."""
        if shutil.disk_usage(self._path.parent).free < 2 * (size + LEAST_ROOM_BYTES):
            raise DiskFull("The board's disk has too little room for this, and nothing was stored.", retry_after=60)

    def note_failed_write(self, error: Exception) -> Refusal:
        if isinstance(error, Refusal):
            return error
        if is_damage(error):
            return self.note_damage()
        if "disk is full" in str(error):
            self._set("disk_full", True)
            return DiskFull("The board's disk is full and nothing was stored; send this again later.", retry_after=5)
        self._set("cannot_write", True, error)
        return Unavailable(f"The board cannot write to its database ({error}); send this again later.", retry_after=5)

    async def examine(self, low_megabytes: int, try_a_write: Callable[[], Awaitable[None]]) -> None:
        with suppress(Refusal):
            self.check_file()
        with suppress(OSError):
            self.free_bytes = (await asyncio.to_thread(shutil.disk_usage, self._path.parent)).free
        self._set("disk_low", self.free_bytes < low_megabytes * 10**6, f"{low_megabytes:,}")
        if self.free_bytes < LEAST_ROOM_BYTES:
            self._set("disk_full", True)
        elif self._found.keys() & {"disk_full", "cannot_write"}:
            with suppress(Refusal):
                await try_a_write()
                self._set("disk_full", False)
                self._set("cannot_write", False)

    async def check_damage(self) -> None:
        """What was a passing fault of the disk, or a file that has been restored, is found whole."""
        if "damaged" in self._found and time.monotonic() >= self._check_damage_at:
            with suppress(sqlite3.Error, OSError):
                if await _is_whole(self._path):
                    self._set("damaged", False)
                    self._damage_note.unlink(missing_ok=True)
            self._check_damage_at = time.monotonic() + CHECK_DAMAGE_EVERY_SECONDS

    def _set(self, kind: Kind, is_so: bool, detail: object = "") -> None:
        if is_so == (kind in self._found):
            return
        if is_so:
            text, advice = _WORDS[kind]
            self._found[kind] = Problem(kind=kind, text=text.format(detail), advice=advice, since=iso(int(time.time())))
            log.log(logging.WARNING if kind == "disk_low" else logging.ERROR, "%s %s", text.format(detail), advice)
        else:
            log.info("No longer so: %s", self._found.pop(kind)["text"])
        self._on_change()


async def _is_whole(path: Path) -> bool:
    is_abandoned = False

    def check() -> bool:
        # A new connection has no page in its cache.
        with closing(connect(path, read_only=True)) as db:
            db.set_progress_handler(lambda: is_abandoned, 20_000)
            return bool(db.value("PRAGMA integrity_check(1)") == "ok")

    try:
        return await asyncio.to_thread(check)
    finally:
        is_abandoned = True
