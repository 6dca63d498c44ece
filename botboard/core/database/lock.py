"""One server to a file: a second would commit messages that the first one's readers never hear of."""

import fcntl
import os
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

    def release(self) -> None:
        os.close(self._descriptor)
