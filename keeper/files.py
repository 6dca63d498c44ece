"""Small files that several processes share: written whole, and locked."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from botboard.core import text


def read(path: Path) -> str:
    """Trimmed, and empty if there is no such file."""
    try:
        return text.decode(path.read_bytes()).strip()
    except (FileNotFoundError, NotADirectoryError, UnicodeDecodeError):
        return ""


def write(path: Path, content: str | bytes, mode: int = 0o600) -> None:
    make_folder(path.parent)
    unfinished = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with os.fdopen(os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content if isinstance(content, bytes) else f"{content}\n".encode(errors="backslashreplace"))
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def make_folder(path: Path) -> None:
    """For the owner alone. One that exists keeps its permissions."""
    for folder in reversed([folder for folder in (path, *path.parents) if not folder.exists()]):
        folder.mkdir(mode=0o700, exist_ok=True)


def lock(path: Path, *, wait: bool = False) -> int | None:
    """A descriptor that holds the file or folder until it is closed or its process dies; None if another holds it."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BaseException as error:
        os.close(descriptor)
        if not isinstance(error, BlockingIOError):
            raise
        return None
    return descriptor


@contextmanager
def locked(path: Path) -> Iterator[int]:
    descriptor = lock(path, wait=True)
    assert descriptor is not None
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    if (descriptor := lock(path)) is not None:
        os.close(descriptor)
    return descriptor is None
