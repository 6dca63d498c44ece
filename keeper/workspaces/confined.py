"""A confined bot's workspace: a repository of its own, on which git only ever runs inside a sandbox.

It borrows the objects and the remote's branches of the box's clone, which it can only read. Commits come out as they
would from a stranger's server, by a fetch that checks each object. Its .git names a folder that exists only inside, so
to git out here, a person's included, it is no repository, and its hooks and configuration mean nothing.
"""

import os
import re
import shlex
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from botboard.core import private_files
from keeper import git
from keeper.errors import Problem
from keeper.sandbox import mounts, untrusted
from keeper.sandbox.bubblewrap import INSIDE
from keeper.sandbox.mounts import Mount
from keeper.workspaces.repository import Repository, set_aside
from keeper.workspaces.workspace import Workspace

_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_BORROWED = ("refs/remotes", "refs/tags")


def workspace(repository: Repository, name: str) -> Workspace:
    return (ConfinedWorkspace if repository.sandbox else Workspace)(repository, name)


class ConfinedWorkspace(Workspace):
    def __init__(self, repository: Repository, name: str) -> None:
        assert repository.sandbox
        self._sandbox = repository.sandbox
        super().__init__(repository, name)
        self.git_dir = repository.folder / "git" / name
        # Caches that `setup` fills are there for the runs and checks that follow it.
        self.home = repository.folder / "homes" / name
        self.git_dir_inside = INSIDE / "git" / f"{repository.folder.name}-{name}"
        # Each question to git costs a sandbox, so this answer is kept until something has run in it.
        self._changed: list[str] | None = None

    def mounts(self) -> list[Mount]:
        """For a sandbox that is about to start."""
        clone, inside, self._changed = self.repository.git_dir, self.git_dir_inside, None
        for folder in _BORROWED:
            (clone / folder).mkdir(parents=True, exist_ok=True)
        self._relink()
        return [
            mounts.writable(self.path),
            mounts.readable(self.path / ".git"),
            mounts.readable(clone),
            Mount(inside, self.git_dir, is_writable=True),
            *(Mount(inside / folder, clone / folder) for folder in _BORROWED),
        ]

    def git(self, *arguments: str | Path, index: str = "") -> str:
        variables = self._sandbox.variables_for_git(self.repository.environment)
        variables |= git.with_index(self.git_dir_inside, index)
        program = self._sandbox.for_git(self.mounts())
        return git.run(self.path, *arguments, environment=variables, lock=self.lock, program=program)

    def changed_paths(self, *options: str) -> list[str]:
        if options:
            return super().changed_paths(*options)
        if self._changed is None:
            self._changed = super().changed_paths()
        return self._changed

    def lacks(self, commit: str) -> int:
        """The box's clone can say, once it has been handed HEAD."""
        head = self._head_on_file()
        count = self.repository.ask("rev-list", "--count", f"{head}..{commit}") if head else None
        return super().lacks(commit) if count is None else int(count)

    def unsaved(self, *, has_ended: bool = False) -> str | None:
        """Whatever a run has left in one must not keep the others from being used or swept."""
        try:
            return super().unsaved(has_ended=has_ended)
        except (Problem, OSError) as error:
            return f"files that cannot be looked at ({error})"

    def repair(self) -> bool:
        # git would wait for ever on a pipe.
        if untrusted.kind(index := self.git_dir / "index") not in (0, stat.S_IFREG):
            untrusted.remove(index)
        return super().repair()

    def hand_over(self, commit: str) -> None:
        if not _COMMIT.fullmatch(commit):
            raise Problem("its git named a commit that cannot be one")
        serving = shlex.join([*self._sandbox.for_git(self.mounts()), "upload-pack"])
        # Its side must not be given the variables that hold secrets, so this one has none either.
        git.run(
            self.repository.git_dir,
            *("-c", "protocol.version=2", "-c", "fetch.fsckObjects=true", "--git-dir=.", "fetch", "--quiet"),
            *("--no-tags", "--no-recurse-submodules", "--no-auto-gc", f"--upload-pack={serving}"),
            self.git_dir_inside,
            commit,
            environment=self._sandbox.variables_for_git({}),
        )

    def release(self) -> None:
        if self.lock is not None and self.path.is_dir():
            with suppress(OSError):
                self._relink()
        super().release()

    def start_at(self, commit: str, branch: str | None, *, is_for_steps: bool = False) -> None:
        super().start_at(commit, branch, is_for_steps=is_for_steps)
        self._changed = [] if branch else None

    def start_empty(self, commit: str) -> None:
        """For a merge that no earlier run or check can have had a hand in. Only files that conflict are written."""
        self.remove()
        self._create(commit)
        private_files.write(self.git_dir / "info" / "sparse-checkout", ".gitattributes")
        self.git("config", "core.sparseCheckout", "true")
        self.git("checkout", "--quiet", "--force", "--detach", commit, "--")

    def discard(self) -> Path | None:
        """Its commits are in no other repository."""
        if self.git_dir.exists() and not self.record.get("is_scratch"):
            set_aside(self.git_dir.rename(self.path.with_name(f"commits-of-{self.path.name}")))
        return super().discard()

    def remove(self) -> None:
        for folder in (self.path, self.git_dir, self.home):
            untrusted.remove(folder)
        super().remove()

    def _begin_again(self, commit: str, is_for_steps: bool) -> None:
        """New work inherits no hook, setting or ref. Files that need no change keep their times."""
        if self.record.get("is_for_steps", is_for_steps) != is_for_steps:
            untrusted.remove(self.home)
        index = self.git_dir / "index"
        is_plain = not any(self.git_dir.glob("sharedindex.*")) and not (self.git_dir / "info/sparse-checkout").exists()
        # An index can tell git to overlook a file, and a check has to run on the very tree.
        is_kept = is_plain and not is_for_steps and self.repair() and untrusted.kind(index) == stat.S_IFREG
        kept = index.replace(self.git_dir.with_name(f"{self.path.name}.index")) if is_kept else None
        self._create(commit)
        if kept:
            kept.replace(index)
        if self.repository.ask("cat-file", "-e", f"{commit}:.gitmodules") is not None:
            for entry in self.repository.git("ls-tree", "-rz", commit).split("\0"):
                if entry.startswith("160000 "):
                    self._empty(Path(entry.partition("\t")[2]))
        if not kept:
            self.git("reset", "--quiet", commit, "--")

    def _has_a_sound_index(self) -> bool:
        try:
            self.changed_paths()
        except git.Killed:
            raise
        except Problem:
            return False
        return True

    def _head_on_file(self) -> str | None:
        name = self._checked_out()
        if self.branch and name == f"ref: refs/heads/{self.branch}":
            name = untrusted.read(self.git_dir, f"refs/heads/{self.branch}").decode(errors="replace").strip()
        return name if _COMMIT.fullmatch(name) else None

    def _create(self, commit: str) -> None:
        clone, url = self.repository.git_dir, self.repository.upstream
        untrusted.remove(self.git_dir)
        for folder in (self.path, self.home, self.git_dir / "refs" / "heads", self.git_dir / "objects" / "info"):
            private_files.make_folder(folder)
        (self.git_dir / "HEAD").write_text(f"{commit}\n")
        (self.git_dir / "objects/info/alternates").write_bytes(os.fsencode(clone / "objects") + b"\n")
        if (clone / "shallow").exists():
            shutil.copy(clone / "shallow", self.git_dir)
        sections: dict[str, dict[str, object]] = {
            "core": {"repositoryFormatVersion": 0, "bare": "false", "excludesFile": clone / "info" / "exclude"},
            "gc": {"auto": 0, "packRefs": "false"},
            # `git fetch` finds nothing new in the box's clone, and needs no credentials for that.
            'remote "origin"': {"url": url, "fetch": "+refs/remotes/origin/*:refs/remotes/origin/*"},
            f"url {_quoted(clone)}": {"insteadOf": url},
            "include": {"path": clone / "own.config"},
        }
        lines = (
            line
            for section, values in sections.items()
            for line in (f"[{section}]", *(f"\t{name} = {_quoted(value)}" for name, value in values.items()))
        )
        (self.git_dir / "config").write_bytes(os.fsencode("\n".join([*lines, ""])))

    def _empty(self, submodule: Path) -> None:
        """Its repository went with the old git folder."""
        if not submodule.is_absolute() and ".." not in submodule.parts and submodule.parts:
            untrusted.make_way(self.path, submodule)
            untrusted.remove(self.path / submodule)
            (self.path / submodule).mkdir()

    def _remove_locks(self) -> None:
        for stale in self.git_dir.glob("*.lock"):
            untrusted.remove(stale)
        own_ref = Path(f"refs/heads/{self.branch}.lock")
        if self.branch and untrusted.kind(self.git_dir / own_ref) == stat.S_IFREG:
            untrusted.make_way(self.git_dir, own_ref.parent)
            untrusted.remove(self.git_dir / own_ref)

    def _relink(self) -> bool:
        untrusted.write(self.path, ".git", os.fsencode(f"gitdir: {self.git_dir_inside}\n"))
        return True

    def _has_commits_beyond(self, saved: Sequence[str]) -> bool:
        """Most hold only their own branch, which the box's clone has been handed."""
        refs = self.git_dir / "refs"
        names = {Path(folder, name) for folder, _, files in os.walk(refs / "heads") for name in files}
        has_others = any(map(untrusted.kind, (refs / "stash", self.git_dir / "packed-refs")))
        is_on_its_branch = self._checked_out() == f"ref: refs/heads/{self.branch}"
        if is_on_its_branch and names == {refs / f"heads/{self.branch}"} and not has_others:
            head = self._head_on_file()
            if head and self.repository.ask("rev-list", "-1", head, "--not", *saved) == "":
                return False
        return super()._has_commits_beyond(saved)

    def _tips(self) -> Sequence[str]:
        """No other repository has its branches or its stash."""
        return "HEAD", "--branches", "--glob=refs/stas[h]"

    def _checked_out(self) -> str:
        return untrusted.read(self.repository.folder / "git" / self.path.name, "HEAD").decode(errors="replace").strip()


def _quoted(value: object) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", str(value)) + '"'
