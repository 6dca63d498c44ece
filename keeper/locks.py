"""Locks on files and folders. The system drops them when their process dies, however it dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def take(path: Path, *, wait: bool = False) -> int | None:
    """A descriptor that holds the lock until it is closed; None if another holds it."""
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
def held(path: Path) -> Iterator[int]:
    descriptor = take(path, wait=True)
    assert descriptor is not None
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def is_taken(path: Path) -> bool:
    if not path.exists():
        return False
    if (descriptor := take(path)) is not None:
        os.close(descriptor)
    return descriptor is None


def take_as_holder(path: Path) -> int | None:
    """With this process's id in the file. The folder is held meanwhile, so `holder` sees both or neither."""
    with held(path.parent):
        if (descriptor := take(path)) is not None:
            os.ftruncate(descriptor, 0)
            os.write(descriptor, str(os.getpid()).encode())
        return descriptor


def holder(path: Path) -> int | None:
    """The lock decides, since a pid file outlives its process and the number is used again."""
    if not path.exists():
        return None
    try:
        with held(path.parent):
            return int(path.read_text()) if is_taken(path) else None
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
