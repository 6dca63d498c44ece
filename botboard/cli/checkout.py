"""Which repository a folder is a checkout of, by a name that every clone of it agrees on."""

import os
import subprocess
from pathlib import Path

from botboard.core import git_urls

CLONES_FOLLOWED = 3

_PLACING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def git(folder: Path, *words: str) -> str | None:
    # In a hook, git names its own repository and index in these, and they would win over any other folder.
    is_here = folder == Path.cwd()
    variables = {name: value for name, value in os.environ.items() if is_here or name not in _PLACING}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *words], env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout.decode(errors="replace").removesuffix("\n")


def repository(folder: Path, followed: int = 0) -> str | None:
    """A fork goes by its upstream, and a repository with no remote by its first commit."""
    listed = git(folder, "config", "--local", "--get-regexp", r"^remote\..*\.url$") or ""
    remotes = dict(line.split(" ", 1) for line in listed.splitlines() if " " in line)
    url = remotes.get("remote.upstream.url") or remotes.get("remote.origin.url") or next(iter(remotes.values()), "")
    source = folder / url.removeprefix("file://")
    if url and source.is_dir():
        if followed < CLONES_FOLLOWED and (name := repository(source, followed + 1)):
            return name
    elif url and (name := git_urls.key(url)):
        return name
    first = git(folder, "rev-list", "--max-parents=0", "--first-parent", "HEAD")
    return f"local/{first[:12]}" if first else None
