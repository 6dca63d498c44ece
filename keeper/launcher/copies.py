"""Where a confined bot works if its project does not deliver: in a copy, whose commits the checkout gets as a branch.

Never in the checkout itself, where a person's git, editor and CLI would run what it wrote.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from botboard.client import Json
from botboard.core.delivery import BRANCH_PREFIX
from keeper import git, unpushed
from keeper.checkouts import FETCH_SECONDS, Workplace
from keeper.errors import Problem
from keeper.launcher import submodules
from keeper.launcher.confinement import Confinement
from keeper.launcher.kit import Kit
from keeper.launcher.watch import Watch
from keeper.workspaces import branches, choosing, includes
from keeper.workspaces.repository import CheckoutClone
from keeper.workspaces.workspace import Workspace


class Copies:
    def __init__(self, kit: Kit, watch: Watch, brief: Json, confinement: Confinement) -> None:
        self._kit, self._watch, self._brief, self._confinement = kit, watch, brief, confinement
        task = brief["items"][0]["task"]
        self._branch = BRANCH_PREFIX + (task["id"] if task else f"thread-{brief['threads'][0]}")
        self._held: list[Workspace] = []

    @contextmanager
    def opened(self) -> Iterator[None]:
        try:
            yield
        finally:
            for workspace in self._held:
                if workspace.branch == self._branch:
                    self._hand_back(workspace)
            self._watch.locks.clear()
            for workspace in self._held:
                workspace.release()

    def workplace(self) -> Workplace:
        folders, notes = self._kit.checkouts.sources(self._brief, self._watch.slow_git)
        workplace = Workplace(self._confinement.folder_for_talk(), notes=notes)
        if copies := self._add(workplace, folders):
            workplace.directory, *workplace.beside = copies
        return workplace

    def add_others(self, workplace: Workplace) -> None:
        """A project delivers its first repository alone, and the others lie beside that."""
        if self._kit.bot.is_pool and len(self._brief["repositories"]) > 1:
            folders, _ = self._kit.checkouts.sources(self._brief, self._watch.slow_git, first=1)
            workplace.beside += self._add(workplace, folders)

    def _add(self, workplace: Workplace, folders: list[Path]) -> list[Path]:
        copies = []
        for folder in folders:
            if self._kit.checkouts.has_commits(folder):
                top = Path(git.run(folder, "rev-parse", "--show-toplevel"))
                workspace = self._copy(top, workplace.notes)
                workplace.add(workspace)
                within = workspace.path / folder.resolve().relative_to(top)
                copies.append(within if within.is_dir() and not within.is_symlink() else workspace.path)
            elif (
                folder.is_dir() and any(folder.iterdir()) and not Path.home().resolve().is_relative_to(folder.resolve())
            ):
                workplace.readable.append(folder)
                workplace.notes.append(f"You can read {folder}, and not change it, since it is no git repository.")
        return copies

    def _copy(self, top: Path, notes: list[str]) -> Workspace:
        watch, start = self._watch, "HEAD"
        if self._kit.bot.is_pool and git.ask(top, "config", "remote.origin.url"):
            with suppress(Problem):
                git.run(top, "fetch", "--quiet", "origin", environment=watch.environment, timeout=FETCH_SECONDS)
            start = git.ask(top, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or start
        clone = CheckoutClone(top, start, watch.environment, self._confinement.sandbox)
        clone.fetch(watch.slow_git)
        watch.environment |= git.identity(top, self._kit.bot.handle, watch.environment, is_whole=True)
        workspace, tip = self._take(clone), clone.commit("HEAD") or ""
        if workspace.branch == self._branch and workspace.repair():
            if not workspace.uncommitted() and not branches.take_in_pushed(workspace):
                workspace.ask("merge", "--quiet", "--ff-only", tip)
        else:
            if workspace.branch == self._branch and (kept := workspace.discard()):
                notes.append(f"The copy was damaged. What was not committed is in {kept}.")
            workspace.start_at(clone.commit(self._branch) or tip, self._branch)
            workspace.note(pushed=clone.commit(self._branch))
            clone.exclude(includes.copy(top, workspace.path, workspace))
            try:
                submodules.update(watch, workspace, "HEAD")
            except Problem as problem:
                notes.append(f"Its submodules are missing: {problem}")
        # Before the run, in which the launcher may die.
        unpushed.note_copy(self._kit.bot, workspace.path, is_handed_back=False)
        notes.append(
            f"{workspace.path} is your copy of what is committed in {top}. Commit there, and do not push: after your"
            f" run, that checkout gets your work as the branch {self._branch}. Name the branch when you report."
        )
        return workspace

    def _take(self, clone: CheckoutClone) -> Workspace:
        """Where another bot is at the same work, this one goes on from what that one last handed back."""
        with clone.assigning():
            own = (one for one in choosing.existing(clone) if one.branch == self._branch)
            workspace = next((one for one in own if one.take()), None) or choosing.spare(
                clone, self._kit.board, round(self._kit.rules.workspaces), is_for_steps=False
            )
        assert workspace.lock is not None
        self._held.append(workspace)
        self._watch.locks.append(workspace.lock)
        return workspace

    def _hand_back(self, workspace: Workspace) -> None:
        try:
            if workspace.repair():
                branches.commit_the_rest(workspace, "Commit what was left after the run")
                if branches.push(workspace, "HEAD", self._watch.slow_git):
                    text = f"Its work is the branch {self._branch} of {workspace.repository.url}."
                    self._watch.events.add({"kind": "notice", "text": text})
            why = (left := workspace.unsaved(has_ended=True)) and f"it has {left}"
        except (Problem, OSError) as error:
            why = str(error)
        unpushed.note_copy(self._kit.bot, workspace.path, is_handed_back=not why)
        if why:
            text = f"Its work stays in {workspace.path}, and is not all in the checkout: {why}"
            self._watch.events.add({"kind": "notice", "text": text})
