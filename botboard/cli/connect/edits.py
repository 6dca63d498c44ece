"""Changing a user's files: each is worked out whole in memory, and is then written whole or not at all."""

import codecs
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from botboard.cli.connect import additions
from botboard.cli.connect.additions import Addition
from botboard.core import private_files

MAX_BYTES = 64 * 1024 * 1024


class Edit:
    """`made` lists what connecting brought into being, each as a path and the keys within that file."""

    def __init__(self, path: str, made: list[list[str]]) -> None:
        """Raises OSError or ValueError if the file cannot be read."""
        self._name, self._made = path, made
        # A link stays a link, as those who keep their settings in a repository expect.
        self._path = Path(os.path.realpath(path))
        self._existed = self._path.exists()
        if self._existed and (not self._path.is_file() or self._path.stat().st_size > MAX_BYTES):
            raise ValueError(f"it is not a plain file of at most {MAX_BYTES // 1024**2} MiB")
        raw = self._path.read_bytes() if self._existed else b""
        self._mark = codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b""
        if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in raw:
            raise ValueError("it is not UTF-8")
        self._before = self._text = raw.removeprefix(self._mark).decode(errors="surrogateescape")
        self._newly_made: list[list[str]] = []

    @property
    def has_changed(self) -> bool:
        return self._text != self._before

    def has(self, addition: Addition) -> bool:
        return additions.is_in(addition, self._text)

    def add(self, addition: Addition) -> None:
        self._text, containers = additions.add(addition, self._text)
        self._newly_made += ([self._name, *keys] for keys in containers)

    def remove(self, addition: Addition) -> None:
        self._text = additions.remove(addition, self._text, [keys for path, *keys in self._made if path == self._name])

    def save(self, mode: int) -> None:
        """`mode` is for a new file."""
        if self._existed and not self._path.stat().st_mode & stat.S_IWUSR:
            raise ValueError("it is read-only")
        if self._text.strip() in ("", "{}") and [self._name] in self._made:
            return self._delete()
        missing = [path for path in (self._path, *self._path.parents) if not path.exists()]
        self._path.parent.mkdir(parents=True, exist_ok=True)
        before = self._path.stat() if self._existed else None
        private_files.write(self._path, self._mark + self._text.encode(errors="surrogateescape"), mode)
        if before:
            self._path.chmod(stat.S_IMODE(before.st_mode))
        names = [self._name if path == self._path else str(path) for path in missing]
        self._made += (own for own in (*([name] for name in names), *self._newly_made) if own not in self._made)
        return None

    def _delete(self) -> None:
        self._path.unlink(missing_ok=True)
        self._made[:] = [own for own in self._made if own[0] != self._name]
        with suppress(OSError):
            for folder in self._path.parents:
                if [str(folder)] not in self._made:
                    break
                folder.rmdir()
                self._made.remove([str(folder)])


def why_not(error: Exception) -> str:
    return str(error.strerror if isinstance(error, OSError) else error)


def described(changed: Sequence[Addition]) -> str:
    return ", ".join(dict.fromkeys(addition.what for addition in changed))
