"""What a new worktree lacks: its submodules, and the ignored files that `.worktreeinclude` lists."""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from botboard.core import private_files
from keeper import git, settings
from keeper.workspaces.workspace import Workspace

LIST = ".worktreeinclude"
MAX_FILES = 1000


def checkout_of(url: str, candidates: Iterable[Path]) -> Path | None:
    """A checkout of the user's to copy from. `botboard init` notes the one that it is run in."""
    noted = []
    with suppress(ValueError, LookupError, TypeError):
        noted = [Path(json.loads(private_files.read(settings.home() / "checkouts.json"))[url])]
    local = [Path(url)] if url.startswith("/") else []
    return next((path for path in (*noted, *candidates, *local) if (path / ".git").exists()), None)


def copy(source: Path, worktree: Path, workspace: Workspace | None = None) -> list[str]:
    """Returns their paths. One that is tracked, or lies behind a link that leads outside, is left alone."""
    # A confined bot could list any of the user's ignored files.
    lists = [source / LIST] if workspace and workspace.repository.sandbox else [source / LIST, worktree / LIST]
    listing = next((path for path in lists if path.is_file()), None)
    if listing is None:
        return []
    others = ("ls-files", "-z", "--others", "--ignored")
    listed = set((git.ask(source, *others, f"--exclude-from={listing}") or "").split("\0"))
    ignored = set((git.ask(source, *others, "--exclude-standard") or "").split("\0")) if listed - {""} else set()
    paths = sorted(listed & ignored - {""})[:MAX_FILES]
    ask = workspace.ask if workspace else partial(git.ask, worktree)
    tracked = set((ask("ls-files", "-z") or "").split("\0")) if paths else set()
    copied = []
    for path in paths:
        target = worktree / path
        is_within = all(
            Path(os.path.realpath(own)).is_relative_to(worktree.resolve()) for own in (target, target.parent)
        )
        if path not in tracked and (source / path).is_file() and is_within:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            shutil.copy2(source / path, target)
            copied.append(path)
    return copied


def submodule_command(worktree: Path, origin: str) -> list[str] | None:
    """git takes a submodule from a local path only if it is told to, which is sound if the project is one itself."""
    allowed = ["-c", "protocol.file.allow=always"] if origin.startswith("/") else []
    command = [*allowed, "-C", str(worktree), "submodule", "update", "--init", "--recursive", "--quiet"]
    return command if (worktree / ".gitmodules").is_file() else None
