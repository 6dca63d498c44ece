"""A box's settings: the environment, and under it the config file."""

import argparse
import difflib
import math
import os
import shlex
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from botboard import client
from keeper import config_file, known_settings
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

    def number(self, name: str, default: float = 0) -> float:
        """A duration comes in its declared unit. `default` is for a setting that declares none."""
        known = known_settings.ALL[name]
        assert isinstance(known, known_settings.Number)
        if not (typed := self.get(name)):
            return default if known.default is None else known.default
        try:
            value = client.seconds(typed, known.unit) / client.seconds("1", known.unit) if known.unit else float(typed)
        except ValueError:
            value = math.nan
        if not known.low <= value <= known.high or (known.is_whole and not value.is_integer()):
            raise Problem(f"{name} must be {known.takes}, not {typed!r}")
        return value

    def choice(self, name: str) -> str:
        known = known_settings.ALL[name]
        assert isinstance(known, known_settings.Choice)
        if (value := self.get(name, known.default).lower()) not in (known.default, known.other):
            raise Problem(f"{name} must be {known.takes}, not {self.get(name)!r}")
        return value

    def misspellings(self) -> Iterator[str]:
        """A line for each name in the file that is nearly a setting, since BOT_SANDBX=on confines nothing."""
        for name in self.in_file:
            if name not in known_settings.ALL and not name.startswith("BOT_BOARD_"):
                for likely in difflib.get_close_matches(name.upper(), known_settings.ALL, 1, 0.85):
                    yield f"{self.path}: {name} is not a setting; did you mean {likely}?"

    @property
    def pool(self) -> Path:
        return absolute(self.get("BOT_POOL", str(known_settings.ALL["BOT_POOL"].default)))


def _plain(url: str) -> str:
    return url.removeprefix("http://").replace("localhost", "127.0.0.1").rstrip("/")


def split(value: str, name: str) -> list[str]:
    try:
        return shlex.split(value)
    except ValueError as error:
        raise Problem(f"{name} cannot be split into words: {error}; correct its quotes") from None


def handles_in(typed: str) -> list[str]:
    return [word.lstrip("@#") for word in typed.replace(",", " ").split()]
