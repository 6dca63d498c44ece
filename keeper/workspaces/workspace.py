"""One worktree. It belongs to a branch, or is a scratch copy for a step or a review."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from botboard.core import private_files
from keeper import git, locks
from keeper.errors import Problem
from keeper.workspaces.repository import Repository, set_aside

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


class Workspace:
    def __init__(self, repository: Repository, name: str) -> None:
        self.repository, self.path = repository, repository.folder / name
        self.git_dir = repository.git_dir / "worktrees" / name
        self.lock: int | None = None
        self._record_file = repository.folder / f"{name}.json"
        self.record = self._saved_record()

    @property
    def branch(self) -> str | None:
        """None for a scratch copy."""
        return self.record.get("branch")

    @property
    def is_for_steps(self) -> bool:
        """No model has been in it, so a check cannot pass on an ignored file that one left."""
        return bool(self.record.get("is_for_steps"))

    @property
    def used_at(self) -> float:
        return self._record_file.stat().st_mtime if self._record_file.exists() else 0

    def take(self) -> bool:
        self.lock = locks.take(self.path.with_suffix(".lock"))
        self.record = self._saved_record()
        return self.lock is not None

    def release(self) -> None:
        if self.lock is not None:
            os.close(self.lock)
        self.lock = None

    def note(self, **facts: object) -> None:
        self.record |= facts
        private_files.write(self._record_file, json.dumps(self.record))

    def git(self, *arguments: str | Path, index: str = "") -> str:
        """`index` names a file in its git folder to use in place of the usual one."""
        variables = {**self.repository.environment, **git.with_index(self.git_dir, index)}
        return git.run(self.path, *arguments, environment=variables, lock=self.lock)

    def ask(self, *arguments: str | Path) -> str | None:
        """None if the answer is no."""
        try:
            return self.git(*arguments)
        except git.Killed:
            raise
        except Problem:
            return None

    def lacks(self, commit: str) -> int:
        """How many commits of its history are not in HEAD's."""
        return int(self.git("rev-list", "--count", f"HEAD..{commit}"))

    def hand_over(self, commit: str) -> None:
        """So that the repository can push it. A worktree's commits are there already."""

    def head(self) -> str:
        return self.git("rev-parse", "--verify", "HEAD")

    def changed_paths(self, *options: str) -> list[str]:
        return git.changed_by(self.git, *options)

    def uncommitted(self, *options: str) -> list[str]:
        """But for what `setup` made."""
        made_by_setup = set(self.made_by_setup())
        return [path for path in self.changed_paths(*options) if path not in made_by_setup]

    def note_setup(self, paths: list[str]) -> None:
        self.note(setup_files={path: self._stamp(path) for path in paths})

    def made_by_setup(self) -> list[str]:
        """A file that has been edited since is work like any other."""
        return [path for path, stamp in self.record.get("setup_files", {}).items() if stamp == self._stamp(path)]

    def undo_setup(self) -> None:
        """Its changes to tracked files, such as a lock file, would be in the way of a merge."""
        made = set(self.made_by_setup())
        changed = (
            [path for path in self.git("diff", "--name-only", "-z", "HEAD").split("\0") if path in made] if made else []
        )
        if changed:
            self.git("--literal-pathspecs", "checkout", "--quiet", "HEAD", "--", *changed)
            self.note(set_up_for=None)

    def is_amid_merge(self) -> bool:
        return any((self.git_dir / name).exists() for name in _UNFINISHED)

    def unsaved(self, *, has_ended: bool = False) -> str | None:
        """What it holds that the remote lacks, in words. A branch that was squashed and deleted there still counts."""
        if self.record.get("is_scratch") or not self.path.exists():
            return None
        if not self.repair():
            return "files that git can no longer read"
        if self.uncommitted() or self.is_amid_merge():
            return "uncommitted changes"
        saved = ["--remotes", *filter(None, [self.record.get("pushed") if has_ended else None])]
        return "commits that are not pushed" if self._has_commits_beyond(saved) else None

    def repair(self) -> bool:
        """Whether it is sound now. Its holder calls this, so any lock file of git's is one that was left behind."""
        if not (self.path.is_dir() and (self.git_dir / "HEAD").is_file()):
            return False
        self._remove_locks()
        if not self._relink():
            return False
        is_readable = (self.git_dir / "index").exists() and self._has_a_sound_index()
        if not is_readable:
            (self.git_dir / "index").unlink(missing_ok=True)
        if not is_readable and self.ask("reset", "--quiet") is None:
            return False
        if self.record.get("is_catching_up"):
            self.git("reset", "--quiet", "--hard")
            self._clean(keeps_setup=True)
            self.note(is_catching_up=False)
        return True

    @contextmanager
    def catching_up(self) -> Iterator[None]:
        """For a merge of our own. What one that is killed has half written must not pass for the bot's work."""
        is_clean = bool(self.branch) and not self.uncommitted()
        if is_clean:
            self.note(is_catching_up=True)
        yield
        if is_clean:
            self.note(is_catching_up=False)

    def start_at(self, commit: str, branch: str | None, *, is_for_steps: bool = False) -> None:
        """Whatever it held goes, but for ignored files."""
        earlier = self.branch
        # Until it is whole it holds no work, so a crash in between leaves it to be started again.
        self.note(branch=None, is_scratch=True, is_catching_up=False)
        self._begin_again(commit, is_for_steps)
        onto = ["--ignore-other-worktrees", "--no-track", "-B", branch] if branch else ["--detach"]
        self.git("-c", "checkout.workers=0", "checkout", "--quiet", "--force", *onto, commit, "--")
        self._clean(keeps_setup=not branch)
        if is_for_steps and not self.is_for_steps:
            self.git("clean", "-ffdqx")
            self.note(set_up_for=None)
        if earlier and earlier != branch:
            self.repository.ask("branch", "--quiet", "-D", earlier)
        self.note(branch=branch, is_scratch=not branch, is_for_steps=is_for_steps, pushed=None)

    def discard(self) -> Path | None:
        """One that is beyond repair. Returns where its files are now, if they may have been work."""
        kept = set_aside(self.path) if self.path.exists() and not self.record.get("is_scratch") else None
        self.remove()
        return kept

    def remove(self) -> None:
        for path in (self.path, self.git_dir):
            shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            self.path.unlink(missing_ok=True)
        self.record = {}
        self._record_file.unlink(missing_ok=True)

    def _begin_again(self, commit: str, is_for_steps: bool) -> None:
        if not self.repair():
            self.remove()
            with self.repository.locked():
                self.repository.git(
                    "worktree", "add", "--quiet", "--force", "--no-checkout", "--detach", self.path, commit
                )
        for name in ("rebase-merge", "rebase-apply", "sequencer"):
            shutil.rmtree(self.git_dir / name, ignore_errors=True)

    def _has_a_sound_index(self) -> bool:
        return self.ask("diff-index", "--cached", "--stat", "HEAD") is not None

    def _remove_locks(self) -> None:
        own_ref = [self.repository.git_dir / f"refs/heads/{self.branch}.lock"] if self.branch else []
        for stale in (*self.git_dir.glob("*.lock"), *own_ref):
            stale.unlink(missing_ok=True)

    def _relink(self) -> bool:
        """Whether its .git leads to its git folder now."""
        link = self.path / ".git"
        if link.is_dir():
            return False
        if Path(private_files.read(link).removeprefix("gitdir: ")).resolve() != self.git_dir.resolve():
            private_files.write(link, f"gitdir: {self.git_dir}")
        return True

    def _has_commits_beyond(self, saved: Sequence[str]) -> bool:
        return bool(self.git("rev-list", "-1", "--ignore-missing", *self._tips(), "--not", *saved))

    def _tips(self) -> Sequence[str]:
        return ["HEAD", *([f"--glob=refs/heads/{self.branch[:-1]}[{self.branch[-1]}]"] if self.branch else [])]

    def _checked_out(self) -> str:
        return private_files.read(self.git_dir / "HEAD")

    def _clean(self, *, keeps_setup: bool) -> None:
        kept = self.made_by_setup()[:1000] if keeps_setup else []
        self.git("clean", "-ffdq", *(f"--exclude=/{path}" for path in kept))

    def _stamp(self, path: str) -> list[int] | None:
        with suppress(OSError):
            facts = (self.path / path).lstat()
            return [facts.st_size, facts.st_mtime_ns]
        return None

    def _saved_record(self) -> dict[str, Any]:
        """Without one, the branch that is checked out says whose it is."""
        with suppress(ValueError):
            if isinstance(saved := json.loads(private_files.read(self._record_file)), dict):
                return saved
        checked_out = self._checked_out()
        return {"branch": checked_out.removeprefix("ref: refs/heads/")} if checked_out.startswith("ref: ") else {}
