"""A large repository, and the least git that takes a change through each stage of delivery on it."""

import os
import random
import shutil
import subprocess
import time
from pathlib import Path

FILES, IN_A_FOLDER = 20_000, 50
LINES = (10, 90)
READY, PUSH, CHECK, REVIEW, MERGE = "ready", "push", "check", "review", "merge"


def git(folder: Path, *words: str | Path, stdin: bytes = b"") -> None:
    identity = {f"GIT_{role}_{part}": "bench" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    variables = {"PATH": os.defpath, **identity}
    subprocess.run(["git", "-C", folder, *words], env=variables, input=stdin, capture_output=True, check=True)


def make_remote(remote: Path) -> None:
    dice, stream = random.Random(1), ["commit refs/heads/main\ncommitter bench <bench> 0 +0000\ndata 0\n"]
    for number in range(FILES):
        text = "".join(f"value_{line} = compute({dice.getrandbits(64)})\n" for line in range(dice.randint(*LINES)))
        stream.append(f"M 644 inline src/part{number // IN_A_FOLDER}/file{number}.py\ndata {len(text)}\n{text}")
    git(remote.parent, "init", "--bare", "--initial-branch=main", remote)
    git(remote, "fast-import", stdin="".join(stream).encode())


class BareGit:
    def __init__(self, folder: Path, remote: Path) -> None:
        self._clone, self._own, self._scratch = folder / "clone.git", folder / "own", folder / "scratch"
        folder.mkdir()
        git(folder, "init", "--bare", self._clone)
        git(self._clone, "remote", "add", "origin", remote)

    def remove_worktrees(self) -> None:
        for path in (self._own, self._scratch, self._clone / "worktrees"):
            shutil.rmtree(path)

    def deliver(self, name: str) -> dict[str, float]:
        """The seconds of each stage."""
        own, scratch, branch = self._own, self._scratch, f"origin/{name}"
        seconds, started = {}, time.monotonic()

        def lap(stage: str) -> None:
            nonlocal started
            seconds[stage], started = time.monotonic() - started, time.monotonic()

        self._start(own, "origin/main")
        lap(READY)
        (own / name).write_text(name)
        git(own, "add", name)
        git(own, "commit", f"--message={name}")
        started = time.monotonic()
        git(own, "status", "--porcelain")
        git(own, "push", "origin", f"HEAD:refs/heads/{name}")
        lap(PUSH)
        self._start(scratch, "origin/main")
        git(scratch, "diff", f"origin/main...{branch}")
        git(scratch, "merge", "--no-ff", "--no-edit", branch)
        lap(CHECK)
        self._start(scratch, branch)
        lap(REVIEW)
        self._start(scratch, "origin/main")
        git(scratch, "merge", "--no-ff", "--no-edit", branch)
        git(scratch, "push", "origin", "HEAD:refs/heads/main", f":refs/heads/{name}")
        lap(MERGE)
        return seconds

    def _start(self, worktree: Path, commit: str) -> None:
        git(self._clone, "fetch", "--prune", "origin")
        if worktree.exists():
            git(worktree, "checkout", "--force", "--detach", commit)
            git(worktree, "clean", "-ffdq")
        else:
            git(self._clone, "-c", "checkout.workers=0", "worktree", "add", "--detach", worktree, commit)
