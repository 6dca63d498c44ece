"""Getting work off an ephemeral box before it goes. No bot runs meanwhile, and nothing here is deleted."""

import copy
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from botboard.client import Board, BoardError, Json
from botboard.core.delivery import BRANCH_PREFIX
from keeper import checkouts, git
from keeper.bots import Bot
from keeper.errors import Problem
from keeper.launcher import environment
from keeper.occupancy import Occupancy
from keeper.sandbox.bubblewrap import Sandbox
from keeper.settings import Settings
from keeper.workspaces import branches, choosing, repository, snapshots, stashes
from keeper.workspaces.repository import CheckoutClone, Repository
from keeper.workspaces.snapshots import Snapshot
from keeper.workspaces.workspace import Workspace

# There are other ways than the board, and little time.
PATIENCE_SECONDS = 1
# `launcher` keeps a post from waking any bot.
_META = {"launcher": "saved"}


class Saver:
    def __init__(self, board: Board, box: str, given: Settings) -> None:
        self._board, self._box, self._settings = copy.copy(board), box, given
        self._environment = environment.of_the_box(given)
        self._board.patience = PATIENCE_SECONDS
        self._hanging: set[Repository] = set()
        self._message = f"Save unfinished work as {box} shuts down"

    def jobs(self, until: float) -> Iterator[tuple[Path, Callable[[], str | None]]]:
        """Each folder that may hold work, and what saves it and says where. The newest workspaces come first."""
        for folder in sorted(path for own in (False, True) for path in repository.root(is_confined=own).glob("*/")):
            sandbox = Sandbox(self._settings) if folder.parent == repository.root(is_confined=True) else None
            url = Repository(folder, self._environment).ask("config", "remote.origin.url") or ""
            own = Repository(folder, self._as_author(folder), url, sandbox)
            if sandbox and (clone := CheckoutClone(Path(url), "HEAD", own.environment, sandbox)).folder == folder:
                own = clone
            yield from (
                (one.path, partial(self._workspace, one, until)) for one in choosing.existing(own) if one.branch
            )
            yield from ((path, _refuse_damaged) for path in sorted(folder.glob("aside/[0-9]*")))
        tops = {path for bot in Bot.all() for path in (bot.root, *checkouts.in_pool(bot).values())}
        for top in sorted(path for path in tops if path.is_absolute() and (path / ".git").exists()):
            listed = git.ask(top, "worktree", "list", "--porcelain") or ""
            trees = [Path(line.partition(" ")[2]) for line in listed.splitlines() if line.startswith("worktree ")]
            yield from ((tree, partial(self._checkout, tree)) for tree in trees if tree.is_dir())

    def _slow_git(self, own: Repository, words: Sequence[str]) -> None:
        git.run(Path.home(), *words, environment=self._environment, timeout=own.seconds_for_remote())

    def _as_author(self, folder: Path) -> dict[str, str]:
        return {**self._environment, **git.identity(folder, f"keeper-{self._box}", self._environment, is_whole=True)}

    def _workspace(self, workspace: Workspace, until: float) -> str | None:
        if not workspace.take():
            raise Problem("a bot is still in it")
        try:
            return self._taken_workspace(workspace, until)
        finally:
            workspace.release()

    def _taken_workspace(self, workspace: Workspace, until: float) -> str | None:
        own, branch = workspace.repository, workspace.branch or ""
        if not workspace.path.exists():
            return None
        if not workspace.repair():
            return _refuse_damaged()
        stashes.put_away(workspace)
        # A confined workspace has a stash of its own.
        stashed = workspace.git("stash", "list", "--format=%H").split() if own.sandbox else stashes.kept(workspace)
        if not (workspace.unsaved(has_ended=True) or stashed):
            return None
        said, thread = None, None
        # A remote that hangs must leave time for the board, and is waited for only once.
        if own not in self._hanging:
            own.deadline = (time.monotonic() + until) / 2
        # If the board or the remote says no, or nothing, the work still has the ways below.
        with suppress(BoardError, Problem):
            task, thread = self._work_of(branch)
            if workspace.unsaved(has_ended=True) and not workspace.is_amid_merge() and self._is_still_here(task):
                branches.commit_the_rest(workspace, self._message)
                branches.push(workspace, "HEAD", partial(self._slow_git, own))
                said = f"pushed to {branch}"
        # All the branches in a confined workspace are its own too.
        tips = workspace.ask("rev-parse", *(["--branches"] if own.sandbox else ["--verify", f"refs/heads/{branch}"]))
        snapshot = Snapshot(workspace.git, [*(tips or "").split(), *stashed], workspace.made_by_setup())
        if not snapshot.is_needed:
            return said
        spare = f"{branch}.saved-{snapshot.name}"
        commit = snapshot.commit(self._message)
        workspace.hand_over(commit)
        if thread is None:
            own.deadline = until
        try:
            own.push(f"+{commit}:refs/heads/{spare}")
        except Problem:
            if time.monotonic() >= own.deadline:
                self._hanging.add(own)
            if thread is None:
                raise
            return self._attach(snapshot, commit, thread, own.git)
        snapshot.mark_saved(commit)
        with suppress(BoardError):
            if thread:
                how = f"It could not go on `{branch}`, so it is on the branch `{spare}`."
                self._board.reply(thread, f"The box {self._box} shut down with work on this. {how}", meta=_META)
        return f"pushed to {spare}"

    def _work_of(self, branch: str) -> tuple[Json | None, int | None]:
        """Its task, if it has one yet, and its thread."""
        name = branch.removeprefix(BRANCH_PREFIX)
        try:
            task = self._board.request("GET", f"/api/tasks/{name}", {"limit": 1})["task"]
        except BoardError as error:
            if error.code != "not_found":
                raise
            return None, int(number) if (number := name.removeprefix("thread-")).isdecimal() else None
        return task, task["thread_id"]

    def _is_still_here(self, task: Json | None) -> bool:
        """A branch that another box has taken over, or that is under review or merged, must not get stale work."""
        if task is None or task["status"] == "open":
            return True
        here = {bot.handle: bot for bot in Bot.all() if not bot.has("moved")}
        bot = here.get((task["assignee_id"] or "").lower())
        if bot is None or task["status"] not in ("assigned", "in_progress", "blocked"):
            return False
        # The board refuses this if it took the box for gone, and has given the name to a bot on another.
        as_the_bot = copy.copy(self._board)
        as_the_bot.token = bot.token
        return bool(as_the_bot.request("GET", "/api/me"))

    def _checkout(self, tree: Path) -> str | None:
        """Its project does not deliver, so nobody has allowed a push."""
        variables, git_dir = self._as_author(tree), Path(git.run(tree, "rev-parse", "--absolute-git-dir"))

        def in_tree(*arguments: str | Path, index: str = "") -> str:
            return git.run(tree, *arguments, environment=variables | git.with_index(git_dir, index))

        # A confined bot works in a copy, and its work comes here as a branch.
        newest = ("for-each-ref", "--count=1", "--sort=-committerdate", "--format=%(refname:lstrip=2)")
        threads, handed_back = Occupancy(tree).threads, in_tree(*newest, f"refs/heads/{BRANCH_PREFIX}")
        if not (threads or handed_back):
            return None
        # Branches and stashes are shared with the checkout's other worktrees.
        snapshot = Snapshot(in_tree, snapshots.branches_and_stashes(in_tree) if (tree / ".git").is_dir() else [])
        if not snapshot.is_needed:
            return None
        if (thread := max(threads) if threads else self._work_of(handed_back)[1]) is None:
            raise Problem("no thread is known for its work")
        return self._attach(snapshot, snapshot.commit(self._message), thread, in_tree)

    def _attach(self, snapshot: Snapshot, commit: str, thread: int, run_git: Callable[..., str]) -> str:
        with tempfile.TemporaryDirectory() as folder:
            bundle = Path(folder) / f"saved-{snapshot.name}.bundle"
            run_git("update-ref", "refs/unsaved", commit)
            run_git("bundle", "create", "--quiet", bundle, "refs/unsaved", "--not", "--remotes")
            how = f"To go on from it in a clone: `git pull {bundle.name} refs/unsaved`."
            body = f"The box {self._box} shut down with work that was not pushed, which is attached. {how}"
            self._board.reply(thread, body, meta=_META, files=[bundle])
        snapshot.mark_saved(commit)
        return f"attached to thread {thread}"


def _refuse_damaged() -> str:
    raise Problem("git can no longer read it")
