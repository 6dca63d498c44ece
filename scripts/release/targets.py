"""What the pipeline needs of a way to deploy."""

import re
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from scripts.release.commands import Failed

# A trial has a copy of the real data, so it must not act on it.
ON_TRIAL = {"BOT_BOARD_ROUTINES": "0", "BOT_BOARD_PUSH": "0"}
BEFORE_SWAP = "botboard.db.before-release"


class Instance(NamedTuple):
    url: str
    is_running: Callable[[], bool]
    last_words: Callable[[], str]


class Target(ABC):
    # What its board is started with.
    settings: Mapping[str, str]
    # The file that lists the versions that went live, oldest first.
    history: Path

    @abstractmethod
    def current(self) -> str | None: ...

    @abstractmethod
    def built(self) -> list[str]: ...

    @abstractmethod
    def build(self, version: str, source: Path) -> None: ...

    @abstractmethod
    def discard(self, version: str) -> None: ...

    @abstractmethod
    def prepare(self) -> None:
        """Refuses, while the board is untouched, what no trial would show."""

    @abstractmethod
    def has_data(self) -> bool: ...

    @abstractmethod
    def copy_of_data(self, version: str) -> AbstractContextManager[str]:
        """Names a throwaway place with that version's `backup` of the live database, if there is one."""

    @abstractmethod
    def trial(self, version: str, data: str, overrides: Mapping[str, str]) -> AbstractContextManager[Instance]: ...

    @abstractmethod
    def live(self) -> Instance: ...

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def start(self, version: str) -> None:
        """Make it the current one, and start it without waiting."""

    @abstractmethod
    def on_data(self, version: str, verb: str, name: str) -> None:
        """`botboard backup` or `restore` on the live database, with a file of this name beside it."""


def require_port(typed: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,4}", typed) or int(typed) > 65535:
        raise Failed(f"PORT must be a number from 1 to 65535, not {typed!r}")
    return int(typed)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
