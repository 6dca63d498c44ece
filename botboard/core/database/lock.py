"""One server to a file: a second would commit messages that the first one's readers never hear of."""

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from botboard.core.errors import StartupError


def beside(database: Path, suffix: str) -> Path:
    return database.with_name(f"{database.name}.{suffix}")


class ServerLock:
    """Held until it is released or its process ends, however that happens."""

    def __init__(self, database: Path) -> None:
        self._descriptor = os.open(beside(database, "lock"), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._descriptor)
            raise StartupError(f"another botboard is serving {database}; stop it, or name another with --db") from None

    def leave_note(self, note: Mapping[str, str]) -> None:
        """Tell the owner's other commands how to reach this server."""
        # On a full disk, a board that can still be read is worth more than the note.
        with suppress(OSError):
            os.ftruncate(self._descriptor, 0)
            os.pwrite(self._descriptor, json.dumps(note).encode(), 0)

    def release(self) -> None:
        os.ftruncate(self._descriptor, 0)
        os.close(self._descriptor)


def read_note(database: Path) -> dict[str, str] | None:
    """What the file's server left, or None if it has none. One that was killed leaves its note behind."""
    try:
        return dict(json.loads(beside(database.expanduser().resolve(), "lock").read_bytes()))
    except (FileNotFoundError, ValueError):
        return None


@contextmanager
def without_server(database: Path) -> Iterator[None]:
    """Refuse a file that is being served, and keep a server from starting on it meanwhile."""
    with ExitStack() as stack:
        try:
            fcntl.flock(stack.enter_context(beside(database, "lock").open("rb")), fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            pass
        except BlockingIOError:
            url = (read_note(database) or {}).get("url", "its address")
            raise StartupError(f"a board is serving {database}; give {url} as --db instead") from None
        yield
