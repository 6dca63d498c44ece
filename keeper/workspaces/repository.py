"""A box's own bare clone of a project's repository. No checkout of the user's is ever fetched into or switched."""

import hashlib
import math
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from botboard.core import delivery, git_urls, private_files
from keeper import git, locks
from keeper.errors import Problem
from keeper.sandbox.bubblewrap import Sandbox

# Runs a git command that may take long, with the turn's secrets, and raises a Problem if it fails.
SlowGit = Callable[[Sequence[str]], None]

STALE_LOCK_SECONDS = 60
FSCK_TRIES = 3
# What running a project's tests leaves, where its own .gitignore has not thought of it.
LITTER = ("__pycache__/", ".pytest_cache/", "node_modules/", ".DS_Store")

_HOOKS = {
    "prepare-commit-msg": """#!/bin/sh
[ -n "$BOT_BOARD_HANDLE" ] || exit 0
branch=$(git symbolic-ref --quiet --short HEAD)
exec git interpret-trailers --in-place --if-exists doNothing \\
  --trailer "Bot: $BOT_BOARD_HANDLE" --trailer "Task: ${BOT_TASK:-${branch#botboard/}}" "$1"
""",
    "pre-push": """#!/bin/sh
[ -n "$BOT_TURN_FILE" ] && grep -qv '^[^ ]* [^ ]* refs/heads/botboard/' || exit 0
echo 'Do not push. Commit, and run `botboard task submit`: your launcher pushes, and the queue merges.' >&2
exit 1
""",
}


def root(*, is_confined: bool = False) -> Path:
    """The two are kept apart, or a bot that is not confined would run what a confined one left in node_modules."""
    return Path.home() / ".bot_board" / ("confined" if is_confined else "workspaces")


def set_aside(path: Path) -> Path:
    """Nothing that may hold work is removed unasked."""
    target = path.parent / "aside" / f"{path.name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    private_files.make_folder(target.parent)
    return path.rename(target)


class Repository:
    def __init__(
        self, folder: Path, environment: Mapping[str, str] = os.environ, url: str = "", sandbox: Sandbox | None = None
    ) -> None:
        """With a `sandbox`, its workspaces are confined ones."""
        self.sandbox = sandbox
        # What the addresses of its submodules are relative to.
        self.upstream = url
        # On the monotonic clock: when a box that shuts down stops waiting for the remote.
        self.deadline = math.inf
        self.folder, self.git_dir, self.environment, self.url = folder, folder / "repository.git", environment, url

    @classmethod
    def of(cls, typed_url: str, environment: Mapping[str, str], sandbox: Sandbox | None = None) -> "Repository":
        # The board has checked it. It is checked again because it is about to be an argument.
        try:
            url = git_urls.tidy(typed_url)
        except ValueError as expected:
            raise Problem(f"the project's repository is not {expected}") from None
        name = _folder_name(git_urls.full_name(url).rpartition("/")[2], url)
        return cls(root(is_confined=bool(sandbox)) / name, environment, url, sandbox)

    def git(self, *arguments: str | Path, timeout: float = git.TIMEOUT_SECONDS) -> str:
        environment = {**self.environment, "GIT_DIR": str(self.git_dir)}
        return git.run(self.git_dir, *arguments, environment=environment, timeout=timeout)

    def ask(self, *arguments: str | Path) -> str | None:
        return git.ask(self.git_dir, *arguments, environment={**self.environment, "GIT_DIR": str(self.git_dir)})

    @contextmanager
    def assigning(self) -> Iterator[None]:
        """So that a branch never gets two workspaces."""
        with locks.held(self.folder / "assigning"):
            yield

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Its refs and its list of worktrees are shared by the box's bots."""
        private_files.make_folder(self.folder)
        with locks.held(self.folder / "lock"):
            yield

    def seconds_for_remote(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise git.Killed("its remote did not answer in time")
        return min(left, git.TIMEOUT_SECONDS)

    def push(self, refspec: str, *options: str) -> None:
        self.git("push", *self.push_options(), *options, "origin", refspec, timeout=self.seconds_for_remote())

    def fetch(self, slow_git: SlowGit) -> None:
        with self.locked():
            if self.ask("config", "remote.origin.url") != self.url:
                self._start_afresh()
            try:
                self._fetch(slow_git)
            except Problem:
                if time.monotonic() >= self.deadline or not self._mend():
                    raise
                self._fetch(slow_git)

    def mend(self) -> bool:
        with self.locked():
            return self._mend()

    def base(self, configured: str | None, slow_git: SlowGit) -> str:
        if not configured and not self.commit("HEAD"):
            slow_git([f"--git-dir={self.git_dir}", "remote", "set-head", "origin", "--auto"])
        base = configured or self.git("symbolic-ref", "refs/remotes/origin/HEAD").removeprefix("refs/remotes/origin/")
        if not delivery.is_branch_name(base) or not self.commit(base):
            raise Problem(f"{self.url} has no branch {base!r}; push one, or set the project's `base`")
        return base

    def commit(self, branch: str) -> str | None:
        """What the remote had there at the last fetch."""
        return self.ask("rev-parse", "--quiet", "--verify", f"refs/remotes/origin/{branch}^{{commit}}")

    def contains(self, descendant: str, commit: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", commit, descendant) is not None

    def exclude(self, paths: Sequence[str]) -> None:
        """So that no `git add` takes them, whatever the branch's .gitignore says."""
        file = self.git_dir / "info" / "exclude"
        escaped = ("/" + re.sub(r"([][*?\\ ])", r"\\\1", path) for path in paths if "\n" not in path)
        private_files.write(file, "\n".join(dict.fromkeys([*LITTER, *private_files.read(file).splitlines(), *escaped])))

    def push_options(self) -> list[str]:
        """A local repository may have the base checked out. It then follows, and refuses if it has changes."""
        receiving = "git -c receive.denyCurrentBranch=updateInstead receive-pack"
        return ["--no-verify", "--porcelain", *([f"--receive-pack={receiving}"] if self.url.startswith("/") else [])]

    def _fetch(self, slow_git: SlowGit) -> None:
        slow_git([f"--git-dir={self.git_dir}", "fetch", "--quiet", "--prune", "--no-recurse-submodules", "origin"])

    def _mend(self) -> bool:
        """Whether there was damage here. A git that is killed leaves its lock files."""
        stale = [
            path
            for path in (*self.git_dir.glob("*.lock"), *self.git_dir.glob("refs/remotes/**/*.lock"))
            if path.parent != self.git_dir or path.stat().st_mtime < time.time() - STALE_LOCK_SECONDS
        ]
        for path in stale:
            path.unlink(missing_ok=True)
        self.ask("worktree", "prune")
        is_damaged = not stale and self._is_damaged()
        if is_damaged:
            self._start_afresh()
        return bool(stale) or is_damaged

    def _is_damaged(self) -> bool:
        """fsck misses objects that another bot commits while it runs, so only a complaint that stays is believed."""
        complaints = set()
        for _ in range(FSCK_TRIES):
            try:
                self.git("fsck", "--connectivity-only", "--no-dangling", "--no-reflogs")
            except git.Killed:
                raise
            except Problem as problem:
                complaints.add(str(problem))
            else:
                return False
        return len(complaints) == 1

    def _start_afresh(self) -> None:
        if self.git_dir.exists():
            set_aside(self.git_dir)
        in_files = {**os.environ, "GIT_DEFAULT_REF_FORMAT": "files"}
        git.run(self.folder, "init", "--quiet", "--bare", "--template=", self.git_dir, environment=in_files)
        if self.sandbox:
            # Its workspaces read its refs as files, and may need objects that it no longer does.
            for setting in ("gc.packRefs=false", "gc.pruneExpire=never", "gc.cruftPacks=true"):
                self.git("config", *setting.split("="))
        for name, script in _HOOKS.items():
            private_files.write(self.git_dir / "hooks" / name, script, 0o700)
        self.exclude([])
        # A collection in the background would be killed with the run that set it off.
        self.git("config", "gc.autoDetach", "false")
        self.git("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
        # It comes last, so it wins over a `setup` that installs hooks of the project's own, as husky does.
        self.git("config", "--file", self.git_dir / "own.config", "core.hooksPath", self.git_dir / "hooks")
        self.git("config", "include.path", "own.config")
        self.git("config", "remote.origin.url", self.url)


class CheckoutClone(Repository):
    """Of a checkout on this box, for confined bots. Its branch HEAD is the checkout's ref `start`."""

    def __init__(self, top: Path, start: str, environment: Mapping[str, str], sandbox: Sandbox) -> None:
        super().__init__(root(is_confined=True) / _folder_name(top.name, f"copy {top}"), environment, str(top), sandbox)
        self._start = start
        with suppress(ValueError):
            self.upstream = git_urls.tidy(git.ask(top, "config", "remote.origin.url") or "")

    def push_options(self) -> list[str]:
        """git refuses the branch that is checked out there, so that no file in the checkout changes."""
        return ["--no-verify", "--porcelain", "--receive-pack=git -c receive.denyCurrentBranch=refuse receive-pack"]

    def _fetch(self, slow_git: SlowGit) -> None:
        refs = ["+refs/heads/*:refs/remotes/origin/*", f"+{self._start}:refs/remotes/origin/HEAD"]
        slow_git([f"--git-dir={self.git_dir}", "fetch", "--quiet", "--prune", "--update-shallow", "origin", *refs])


def _folder_name(name: str, key: str) -> str:
    plain = re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII).strip(".-")[:40]
    return f"{plain}-{hashlib.sha256(os.fsencode(key)).hexdigest()[:8]}"
