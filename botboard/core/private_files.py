"""Small files for their owner alone, which are there whole or not at all."""

import os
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
    """One that exists keeps its permissions."""
    for folder in reversed([folder for folder in (path, *path.parents) if not folder.exists()]):
        folder.mkdir(mode=0o700, exist_ok=True)
