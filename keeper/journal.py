"""A log on the terminal and in a file that rotates, with no secret in it."""

import json
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from botboard.client import printable
from botboard.core import masking

MAX_BYTES = 1_000_000
MAX_ENTRY_CHARS = 10_000
SHORTEST_LINE = 16


class Journal:
    def __init__(self, path: Path, *, echoes: bool = True) -> None:
        self._path = path
        self.echoes = echoes
        self._secrets: set[str] = set()

    def keep_secret(self, values: Iterable[str]) -> None:
        for value in values:
            self._secrets.add(json.dumps(value, ensure_ascii=False)[1:-1])
            # A key of several lines is printed, and passed on, a line at a time.
            self._secrets.update(
                [value, *(line for line in map(str.strip, value.splitlines()) if len(line) >= SHORTEST_LINE)]
            )

    @property
    def secrets(self) -> set[str]:
        return self._secrets.copy()

    def masked(self, text: str) -> str:
        return masking.in_text(text, self.secrets)

    def say(self, text: str) -> None:
        entry = printable(self.masked(text)[:MAX_ENTRY_CHARS]).replace("\n", "\n    ")
        line = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {entry}\n"
        # A closed terminal or a full disk is no reason to stop work.
        with suppress(OSError):
            if self._path.exists() and self._path.stat().st_size > MAX_BYTES:
                self._path.replace(previous(self._path))
            with self._path.open("a", encoding="utf-8", errors="backslashreplace") as file:
                file.write(line)
        with suppress(OSError):
            if self.echoes:
                sys.stderr.write(line)


def previous(path: Path) -> Path:
    return path.with_name(f"{path.name}.1")


def last_lines(path: Path, count: int) -> list[str]:
    lines: list[str] = []
    for part in (path, previous(path)):
        if len(lines) < count and part.exists():
            lines[:0] = part.read_text(encoding="utf-8", errors="replace").splitlines()
    return lines[-count:] if count else []
