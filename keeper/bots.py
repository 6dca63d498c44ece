"""A bot's files on its box, and whether its launcher runs."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from botboard.client import Board
from botboard.core import private_files, warden
from keeper import locks, old_launcher, settings
from keeper.errors import Problem
from keeper.settings import Settings

T = TypeVar("T")

HANDLE = re.compile(r"[a-z0-9][a-z0-9._-]{0,127}")
SLUG = re.compile(r"[a-z0-9][a-z0-9._-]{1,63}")


class Bot:
    """docs/reference/files.md lists the files in its folder."""

    def __init__(self, handle: str) -> None:
        self.handle = handle.strip().lstrip("@").lower()
        if not HANDLE.fullmatch(self.handle):
            raise Problem(f"{handle!r} is no name for a bot; use letters, digits, '.', '_' and '-'")
        self.folder = settings.home() / "bots" / self.handle
        self.token_file = settings.home() / f"{self.handle}.token"

    @classmethod
    def known(cls, handle: str) -> "Bot":
        bot = cls(handle)
        if not bot.exists:
            raise Problem(f"there is no bot {bot.handle} on this box; `bot ps -a` lists them")
        return bot

    @classmethod
    def all(cls) -> list["Bot"]:
        folders = sorted((settings.home() / "bots").glob("*/harness"))
        return [cls(path.parent.name) for path in folders if HANDLE.fullmatch(path.parent.name)]

    @property
    def exists(self) -> bool:
        return self.has("harness")

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def get(self, name: str) -> str:
        # A crash can leave a file as zeros.
        return private_files.read(self.folder / name).replace("\0", "")

    def lines(self, name: str) -> list[str]:
        return self.get(name).splitlines()

    def json(self, name: str, shape: type[T]) -> T:
        """Empty if the file is missing or damaged."""
        try:
            found = json.loads(self.get(name))
        except ValueError:
            found = None
        return found if isinstance(found, shape) else shape()

    def count(self, name: str) -> int:
        return int(text) if re.fullmatch(r"[0-9]{1,18}", text := self.get(name)) else 0

    def note(self, name: str, value: object) -> None:
        """`set`, for what a launcher can go on without if the disk is full."""
        with suppress(OSError):
            self.set(name, value)

    def set(self, name: str, value: object) -> None:
        """Nothing, or empty text, removes the file."""
        if value is None or value == "":
            (self.folder / name).unlink(missing_ok=True)
        elif self.get(name) != str(value):
            private_files.write(self.folder / name, str(value))

    @property
    def token(self) -> str:
        return private_files.read(self.token_file).replace("\0", "")

    @property
    def root(self) -> Path:
        """Its checkout, or its workspace if it is a pool bot."""
        return Path(self.get("repo") or self.get("pool"))

    @property
    def is_pool(self) -> bool:
        return not self.has("repo")

    def board(self, given: Settings) -> Board:
        return connect(given.board_url(self.get("board")), self.token)

    def occupy(self) -> int:
        """Become its one launcher, for as long as this process lives or until the descriptor is closed."""
        self.refuse_old_launcher()
        private_files.make_folder(self.folder)
        descriptor = locks.take_as_holder(self.folder / "lock")
        if descriptor is None:
            raise Problem(f"{self.handle} is running, as process {self.pid}; `bot stop {self.handle}` ends it")
        self.set("pid", os.getpid())
        old_launcher.save_cursor(self.folder)
        # The last launcher died in mid-run, and its warden may have died with it.
        if self.has("busy"):
            warden.end_all(str(self.folder))
        for leftover in ("busy", "doing", "stop"):
            self.set(leftover, None)
        return descriptor

    def refuse_old_launcher(self) -> None:
        if pid := old_launcher.pid(self.folder):
            raise Problem(
                f"bot_board's launcher is running {self.handle}, as process {pid};"
                f" end it first with that program's `bin/bot stop {self.handle}`"
            )

    @property
    def pid(self) -> int | None:
        """Of its launcher, if that runs."""
        return locks.holder(self.folder / "lock")

    def state(self) -> str:
        if self.pid is None:
            return "moved" if self.has("moved") or self.has("arriving") else "stopped"
        return "running" if self.has("busy") else "waiting"

    def status(self) -> str:
        state = self.state()
        doing = f"running {self.get('busy')}" if state == "running" else state
        return f"{doing}, stopping" if state in ("running", "waiting") and self.has("stop") else doing

    def note_health(self, standby: dict[str, Any]) -> None:
        """From what the board says of it."""
        self.note("trouble", standby.get("trouble"))
        self.note("health", standby["health"])


def connect(url: str, token: str = "") -> Board:
    board = Board(url or settings.DEFAULT_BOARD, token_file=None, cursor_file=None)
    # BOT_BOARD_TOKEN is the token of whoever runs this, and no bot's.
    board.token = token or None
    return board
