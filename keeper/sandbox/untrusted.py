"""Files in a folder that a sandbox has written, where any name may be a link, a pipe, or have no permissions."""

import os
import shutil
import stat
import subprocess
from contextlib import suppress
from pathlib import Path

from botboard.core import private_files

MAX_BYTES = 1_000_000


def kind(path: Path) -> int:
    """One of stat's S_IF constants, or 0 if nothing is there."""
    try:
        return stat.S_IFMT(path.lstat().st_mode)
    except OSError:
        return 0


def read(folder: Path, name: str) -> bytes:
    """Empty unless it is a plain file. Safe during a run too, which cannot replace a folder that is mounted."""
    with (
        suppress(OSError),
        os.fdopen(os.open(folder / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file,
    ):
        return file.read(MAX_BYTES) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else b""
    return b""


def write(folder: Path, name: str, content: bytes) -> None:
    """Only while no sandbox has the folder, as for all that follows."""
    if read(folder, name) != content:
        make_way(folder, Path(name), is_folder=False)
        private_files.write(folder / name, content)


def make_way(folder: Path, relative: Path, *, is_folder: bool = True) -> None:
    """Make it a real folder or file with only real folders above it. Whatever else has one of the names is removed."""
    path = folder
    for part in relative.parts:
        if not os.access(path, os.R_OK | os.W_OK | os.X_OK):
            path.chmod(0o700)
        path /= part
        is_the_file = not is_folder and path == folder / relative
        if kind(path) != (stat.S_IFREG if is_the_file else stat.S_IFDIR):
            remove(path)
            path.touch(0o600) if is_the_file else path.mkdir(0o700)


def remove(path: Path) -> None:
    if kind(path) != stat.S_IFDIR:
        return path.unlink(missing_ok=True)
    try:
        return shutil.rmtree(path)
    except (OSError, RecursionError):
        # Go leaves its modules read-only. Neither program follows a link that it meets on the way down.
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, "--", path], capture_output=True)
    return None


def keep_plain_files(folder: Path) -> None:
    folder.chmod(0o700)
    for path in folder.iterdir():
        if kind(path) != stat.S_IFREG or path.stat().st_size > MAX_BYTES:
            remove(path)
