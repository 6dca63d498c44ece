"""A box's settings: the environment, and under it the config file."""

import argparse
import math
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from botboard import client
from keeper import config_file
from keeper.errors import Problem

DEFAULT_BOARD = "http://127.0.0.1:8080"


def home() -> Path:
    return Path.home() / ".config" / "bot_board"


def absolute(typed: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(typed)))  # noqa: PTH100, PTH111


class Settings:
    """A variable that is empty counts as not set."""

    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        self.environment = environment
        self.path = absolute(environment.get("BOT_CONFIG") or str(home() / "config"))
        assignments = config_file.read(self.path, environment)
        self.in_file = {assignment.name: assignment.value for assignment in assignments}
        self.exported = {own.name: self.in_file[own.name] for own in assignments if own.is_exported}

    @classmethod
    def of(cls, options: argparse.Namespace) -> "Settings":
        """With a command's --url, which wins over every variable."""
        if url := getattr(options, "url", None):
            return cls({**os.environ, "BOARD": url})
        given = cls()
        given.warn_if_overruled(given.board_url())
        return given

    def warn_if_overruled(self, url: str) -> None:
        """BOT_BOARD_URL is the one that the manual teaches, so whoever sets it expects it to count."""
        wanted = self.environment.get("BOT_BOARD_URL", "").strip()
        if wanted and _plain(wanted) != _plain(url):
            cause = "BOARD names it" if self.get("BOARD") else "this bot was there last"
            print(f"Using {url}, since {cause}. For BOT_BOARD_URL's, add --url {wanted}", file=sys.stderr)

    def board_url(self, remembered: str = "") -> str:
        """BOARD and a bot's last board come first, as they did before the other variables counted here."""
        return (
            self.get("BOARD") or remembered or client.url_from({name: self.get(name) for name in client.URL_VARIABLES})
        )

    def get(self, name: str, default: str = "") -> str:
        return self.environment.get(name, "").strip() or self.in_file.get(name, "").strip() or default

    def words(self, name: str, default: str = "") -> list[str]:
        return split(self.get(name, default), name)

    def handles(self, name: str) -> list[str]:
        return handles_in(self.get(name))

    def number(self, name: str, default: float, low: float, high: float) -> float:
        try:
            value = float(self.get(name, str(default)))
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise Problem(f"{name} must be a number from {low:g} to {high:g}, not {self.get(name)!r}")
        return value

    def count(self, name: str, most: int) -> int:
        """0 if it is not set."""
        if not (value := self.number(name, 0, 0, most)).is_integer():
            raise Problem(f"{name} must be a whole number, not {self.get(name)!r}")
        return int(value)

    def duration(self, name: str, default: float, low: float, high: float, unit: str = "s") -> float:
        """In `unit`, as the default and the bounds are."""
        try:
            value = client.seconds(self.get(name, str(default)), unit) / client.seconds("1", unit)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise Problem(f"{name} must be a duration from {low:g}{unit} to {high:g}{unit}, not {self.get(name)!r}")
        return value

    def choice(self, name: str, default: str, other: str) -> str:
        if (value := self.get(name, default).lower()) not in (default, other):
            raise Problem(f"{name} must be {default} or {other}, not {self.get(name)!r}")
        return value

    @property
    def pool(self) -> Path:
        return absolute(self.get("BOT_POOL", "~/.bot_board/workspace"))


def _plain(url: str) -> str:
    return url.removeprefix("http://").replace("localhost", "127.0.0.1").rstrip("/")


def split(value: str, name: str) -> list[str]:
    try:
        return shlex.split(value)
    except ValueError as error:
        raise Problem(f"{name} cannot be split into words: {error}; correct its quotes") from None


def handles_in(typed: str) -> list[str]:
    return [word.lstrip("@#") for word in typed.replace(",", " ").split()]
