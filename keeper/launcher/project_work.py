"""A turn's use of its project's workspaces: fetching, getting one ready, running commands in it, and pushing."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from botboard.client import BoardError, Json
from botboard.core import delivery, runs, supervised
from keeper import git
from keeper.checkouts import Workplace
from keeper.errors import Outage, Problem
from keeper.launcher import submodules
from keeper.launcher.confinement import Access
from keeper.launcher.kit import Kit
from keeper.launcher.watch import Watch
from keeper.workspaces import branches, choosing, includes, stashes
from keeper.workspaces.confined import ConfinedWorkspace
from keeper.workspaces.repository import Repository
from keeper.workspaces.workspace import Workspace

LOG_LINES = 400


class Ran(NamedTuple):
    has_passed: bool
    log: str
    has_hung: bool = False


class ProjectWork:
    def __init__(self, kit: Kit, watch: Watch, brief: Json) -> None:
        self._kit, self._watch, self._brief = kit, watch, brief
        self.given: Json = brief["workspace"]
        self.branch: str = self.given["branch"]
        if not (delivery.is_branch_name(self.branch) and self.branch.startswith(delivery.BRANCH_PREFIX)):
            raise Problem("the board named a branch that cannot be one")
        self.repository = Repository.of(
            self.given["url"], watch.environment, watch.confinement.sandbox if watch.confinement else None
        )
        self.base, self.notes = "", list[str]()
        self._own: Workspace | None = None
        self._is_fetched = self._has_uncommitted_work = False
        self._held: list[Workspace] = []

    @contextmanager
    def opened(self) -> Iterator[None]:
        """A model can work from the last fetch. A step cannot."""
        try:
            self.repository.fetch(self._watch.slow_git)
            self._is_fetched = True
        except Problem as problem:
            if (
                self.given["step"]
                or self._watch.cut
                or not self.repository.ask("for-each-ref", "--count=1", "refs/remotes")
            ):
                raise
            self.notes.append(f"The remote could not be fetched, so the base may be behind: {problem}")
        self._watch.environment |= git.identity(
            self.repository.git_dir, self._kit.bot.handle, self._watch.environment, is_whole=self._kit.is_confined
        )
        self.base = self.repository.base(self.given["settings"]["base"], self._watch.slow_git)
        try:
            yield
        finally:
            self._watch.locks.clear()
            for workspace in self._held:
                workspace.release()

    def workplace(self) -> Workplace:
        """For a model's run."""
        try:
            workspace = self._ready_for_a_model()
        except Problem:
            if self._watch.cut or not self.repository.mend():
                raise
            self._watch.locks.clear()
            while self._held:
                self._held.pop().release()
            self.repository.fetch(self._watch.slow_git)
            workspace = self._ready_for_a_model()
        if not (setup := self.set_up(workspace)).has_passed:
            self.notes.append(f"The project's setup failed here:\n{delivery.end_of(setup.log, 2000)}")
        workplace = Workplace(workspace.path, notes=self.notes, base=self.base)
        workplace.add(workspace)
        return workplace

    def own(self) -> Workspace:
        """The one of its branch, once whoever is in it has left."""
        while True:
            with self.repository.assigning():
                workspace = choosing.of_branch(self.repository, self.branch)
                if workspace is None or workspace.take():
                    self._own = self._sound(self._hold(workspace) if workspace else None)
                    return self._own
            self._wait()

    def _sound(self, workspace: Workspace | None) -> Workspace:
        """A new one goes on from what this box or the remote has of the branch."""
        repository, branch = self.repository, self.branch
        if workspace and workspace.repair():
            return workspace
        if workspace and (kept := workspace.discard()):
            self.notes.append(f"The workspace was damaged. What was not committed is in {kept}.")
        workspace = workspace or self._spare()
        local = repository.ask("rev-list", "-1", f"refs/heads/{branch}", "--not", "--remotes", "--")
        workspace.start_at(local or repository.commit(branch) or self.tip(), branch)
        return workspace

    def scratch(self, commit: str) -> Workspace:
        is_for_steps = bool(self.given["step"])
        workspace = next((own for own in self._held if not own.branch), None)
        if workspace is None:
            with self.repository.assigning():
                workspace = self._spare(is_for_steps=is_for_steps)
        workspace.start_at(commit, None, is_for_steps=is_for_steps)
        return workspace

    @contextmanager
    def merging(self, tip: str) -> Iterator[Workspace]:
        """Where a step makes the commit that it may push. A confined check's leftovers must have no say in that."""
        if not self.repository.sandbox:
            yield self.scratch(tip)
            return
        workspace = ConfinedWorkspace(self.repository, f"merge-by-{self._kit.bot.handle}")
        try:
            workspace.start_empty(tip)
            yield workspace
        finally:
            workspace.remove()

    def tip(self) -> str:
        return self.repository.commit(self.base) or ""

    def set_up(self, workspace: Workspace) -> Ran:
        """Once for each piece of work, and in a scratch copy for each tree, whose dependencies may be others."""
        setup = self.given["settings"]["setup"]
        purpose = [self.branch, setup, *([] if workspace.branch else [workspace.git("rev-parse", "HEAD^{tree}")])]
        is_set_up = workspace.record.get("set_up_for") == purpose
        # An update would undo what a model has done in a submodule.
        if not (is_set_up and self._has_uncommitted_work):
            try:
                submodules.update(self._watch, workspace, self.base, [] if workspace.branch else ["--force"])
            except Problem as problem:
                return Ran(False, str(problem))
        if is_set_up:
            return Ran(True, "")
        bot = self._kit.bot
        nearby = [bot.root / self._brief["place"]] if bot.is_pool else [bot.root]
        if source := includes.checkout_of(self.repository.url, nearby):
            self.repository.exclude(includes.copy(source, workspace.path, workspace))
        before = set(workspace.uncommitted()) if setup else set()
        ran = self.run(setup, workspace) if setup else Ran(True, "")
        made = [path for path in workspace.changed_paths() if path not in before] if setup else []
        workspace.note_setup(made)
        workspace.note(set_up_for=purpose if ran.has_passed else None)
        return ran

    def run(self, script: str, workspace: Workspace) -> Ran:
        """One of the project's commands. It is the branch's code, so it does not get the bot's token."""
        watch, lines = self._watch, deque[str](maxlen=LOG_LINES)
        limit = self.given["settings"]["check_timeout"]
        deadline = watch.seconds + limit

        def on_line(line: str) -> None:
            lines.append(line[-delivery.MAX_LOG_BYTES * 2 :])
            watch.events.add({"kind": "text", "text": line})

        watch.events.add({"kind": "tool_call", "text": script, "tool": "shell"})
        ending = watch.run(
            ["sh", "-c", script],
            workspace.path,
            {"BOT_BOARD_TOKEN": "", "BOT_BOARD_HANDLE": ""},
            Access([workspace]),
            on_line=on_line,
            on_error_line=on_line,
            is_over=lambda: watch.seconds > deadline,
        )
        if watch.cut:
            raise Problem(watch.cut[1])
        last = f"It was ended after {limit:g} seconds." if ending.was_cut else f"It exited with {ending.exit_code}."
        has_passed = not (ending.exit_code or ending.was_cut)
        watch.events.add({"kind": "tool_result", "text": last, "is_error": not has_passed})
        # Its author reads it in another folder.
        log = "\n".join([*lines, last]).replace(f"{workspace.path}/", "")
        log = self._kit.journal.masked(runs.without_colours(log)).replace("\0", "")
        return Ran(has_passed, delivery.end_of(log, delivery.MAX_LOG_BYTES), ending.was_cut)

    def push(self, *, is_submitted: bool) -> Json:
        """What the board is to know of the branch."""
        assert self._own
        if is_submitted:
            branches.commit_the_rest(self._own)
        head = branches.push(self._own, self.base, self._watch.slow_git)
        is_whole = not self._own.is_amid_merge() and not self._own.uncommitted("--ignore-submodules=dirty")
        return {"thread_id": self.given["thread_id"], "head": head, "is_pushed": is_whole}

    def push_after_run(self) -> Json | None:
        """Whatever keeps it from that is met again by the check, which reports it."""
        if not (self._own and self._watch.is_still_ours):
            return None
        try:
            asked = {"thread": self.given["thread_id"]}
            task = next(iter(self._kit.board.request("GET", "/api/tasks", asked)["tasks"]), None)
            is_submitted = task is not None and (task["status"], task["assignee_id"]) == (
                "review",
                self._kit.bot.handle,
            )
            if not self._own.repair():
                return None
            stashes.put_away(self._own)
            return self.push(is_submitted=is_submitted)
        except (Problem, BoardError, OSError) as error:
            self._watch.events.add({"kind": "notice", "text": f"Its branch was not pushed: {error}"})
            return None

    def _ready_for_a_model(self) -> Workspace:
        if self._brief["items"][0]["why"] == "review":
            if self.repository.ask("cat-file", "-e", f"{self.given['head']}^{{commit}}") is None:
                raise (Problem if self._is_fetched else Outage)("the commit to review could not be fetched")
            return self.scratch(self.given["head"])
        if not self.given["is_own"]:
            return self.scratch(self.repository.commit(self.branch) or self.tip())
        workspace, task = self.own(), self._brief["items"][0]["task"]
        stashes.put_away(workspace)
        self.notes += (f"An earlier run stashed some work: `git stash apply {own}`." for own in stashes.kept(workspace))
        self._has_uncommitted_work = workspace.is_amid_merge() or bool(workspace.uncommitted())
        if self._has_uncommitted_work:
            self.notes.append("It has uncommitted work from an earlier run on this; look at `git status` first.")
        elif branches.take_in_pushed(workspace):
            self.notes.append(
                f"Your branch conflicts with what was pushed to it. Run `git merge origin/{self.branch}`."
            )
        elif not (task and task["status"] == "review") and workspace.lacks(self.tip()):
            branches.merge(workspace, self.tip(), "--ff", f"--message=Merge {self.base}")
        if behind := workspace.lacks(self.tip()):
            self.notes.append(f"It lacks {behind} commits of the base: `git merge origin/{self.base}` brings them in.")
        return workspace

    def _spare(self, *, is_for_steps: bool = False) -> Workspace:
        most = round(self._kit.rules.workspaces)
        return self._hold(choosing.spare(self.repository, self._kit.board, most, is_for_steps=is_for_steps))

    def _hold(self, workspace: Workspace) -> Workspace:
        assert workspace.lock is not None
        self._held.append(workspace)
        self._watch.locks.append(workspace.lock)
        return workspace

    def _wait(self) -> None:
        time.sleep(supervised.TICK_SECONDS)
        if self._watch.should_cut():
            raise Problem("its workspace was in use")
