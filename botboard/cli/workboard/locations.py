"""Where a project's workboard is."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from botboard.core.errors import Invalid

FILE_NAME = "workboard.sqlite3"
OUTSIDE_GIT = "~/.codex/orchestration"


class Project(NamedTuple):
    root: Path
    storage_kind: str
    database: Path


def project(cwd: str | None) -> Project:
    """Found without running git, which would take longer than the whole command."""
    start = Path(cwd or ".").expanduser().resolve()
    if not start.is_dir():
        raise Invalid(f"--cwd {start} is not a folder; name the project's, or leave the flag out.")
    for folder in (start, *start.parents):
        if git := _git_folder(folder):
            pointer = git / "commondir"
            common = (git / pointer.read_text().strip()).resolve() if pointer.is_file() else git
            return Project(folder, "git", common / "codex" / FILE_NAME)
    return Project(start, "directory", private_folder("projects", str(start)) / FILE_NAME)


def private_folder(kind: str, name: str) -> Path:
    return Path(OUTSIDE_GIT).expanduser() / kind / hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()


def _git_folder(folder: Path) -> Path | None:
    marker = folder / ".git"
    if marker.is_file():
        # A linked worktree or a submodule.
        marker = folder / marker.read_text().removeprefix("gitdir:").strip()
    if (marker / "HEAD").is_file():
        return marker.resolve()
    is_bare = (folder / "HEAD").is_file() and (folder / "objects").is_dir() and (folder / "refs").is_dir()
    return folder if is_bare else None
