"""Getting work off an ephemeral box before it goes. No bot runs meanwhile, and nothing here is deleted."""

import copy
import hashlib
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from botboard.client import Board, BoardError, Json
from botboard.core.delivery import BRANCH_PREFIX
from keeper import checkouts, git
from keeper.bots import Bot
from keeper.errors import Problem
from keeper.occupancy import Occupancy
from keeper.workspaces import branches, choosing, repository, stashes
from keeper.workspaces.repository import Repository
from keeper.workspaces.workspace import Workspace

# There are other ways than the board, and little time.
PATIENCE_SECONDS = 3
# `launcher` keeps a post from waking any bot.
_META = {"launcher": "saved"}


class Saver:
    def __init__(self, board: Board, box: str, environment: Mapping[str, str]) -> None:
        self._board, self._box, self._environment = copy.copy(board), box, environment
        self._board.patience = PATIENCE_SECONDS
        self._message = f"Save unfinished work as {box} shuts down"

    def jobs(self) -> Iterator[tuple[Path, Callable[[], str | None]]]:
        """Each folder that may hold work, and what saves it and says where. The newest workspaces come first."""
        for folder in sorted(repository.root().glob("*/")):
            url = Repository(folder, self._environment).ask("config", "remote.origin.url") or ""
            own = Repository(folder, self._as_author(folder), url)
            yield from ((one.path, partial(self._workspace, one)) for one in choosing.existing(own) if one.branch)
            yield from ((path, _refuse_damaged) for path in sorted(folder.glob("aside/[0-9]*")))
        tops = {path for bot in Bot.all() for path in (bot.root, *checkouts.in_pool(bot).values())}
        for top in sorted(path for path in tops if path.is_absolute() and (path / ".git").exists()):
            listed = git.ask(top, "worktree", "list", "--porcelain") or ""
            trees = [Path(line.partition(" ")[2]) for line in listed.splitlines() if line.startswith("worktree ")]
            yield from ((tree, partial(self._checkout, tree)) for tree in trees if tree.is_dir())

    def _slow_git(self, words: Sequence[str]) -> None:
        git.run(Path.home(), *words, environment=self._environment)

    def _as_author(self, folder: Path) -> dict[str, str]:
        return {**self._environment, **git.identity(folder, f"keeper-{self._box}", self._environment)}

    def _workspace(self, workspace: Workspace) -> str | None:
        if not workspace.take():
            raise Problem("a bot is still in it")
        try:
            return self._taken_workspace(workspace)
        finally:
            workspace.release()

    def _taken_workspace(self, workspace: Workspace) -> str | None:
        own, branch = workspace.repository, workspace.branch or ""
        if not workspace.path.exists():
            return None
        if not workspace.repair():
            return _refuse_damaged()
        stashes.put_away(workspace)
        if not (workspace.unsaved(has_ended=True) or stashes.kept(workspace)):
            return None
        said, thread = None, None
        # If the board or the remote says no, or nothing, the work still has the ways below.
        with suppress(BoardError, Problem):
            task, thread = self._work_of(branch)
            if workspace.unsaved(has_ended=True) and not workspace.is_amid_merge() and _is_still_here(task):
                branches.commit_the_rest(workspace, self._message)
                branches.push(workspace, "HEAD", self._slow_git)
                said = f"pushed to {branch}"
        tips = [*filter(None, [own.ask("rev-parse", "--verify", f"refs/heads/{branch}")]), *stashes.kept(workspace)]
        snapshot = _Snapshot(workspace.path, own.environment, tips, workspace.made_by_setup())
        if not snapshot.is_needed:
            return said
        spare = f"{branch}.saved-{snapshot.name}"
        commit = snapshot.commit(self._message)
        try:
            own.git("push", *own.push_options(), "origin", f"+{commit}:refs/heads/{spare}")
        except Problem:
            if thread is None:
                raise
            return self._attach(snapshot, commit, thread)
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

    def _checkout(self, tree: Path) -> str | None:
        """Its project does not deliver, so nobody has allowed a push."""
        if not (threads := Occupancy(tree).threads):
            return None
        others = [git.run(tree, "rev-parse", "--branches"), git.run(tree, "stash", "list", "--format=%H")]
        # Branches and stashes are shared with the checkout's other worktrees.
        snapshot = _Snapshot(tree, self._as_author(tree), " ".join(others).split() if (tree / ".git").is_dir() else [])
        return self._attach(snapshot, snapshot.commit(self._message), max(threads)) if snapshot.is_needed else None

    def _attach(self, snapshot: "_Snapshot", commit: str, thread: int) -> str:
        with tempfile.TemporaryDirectory() as folder:
            bundle = Path(folder) / f"saved-{snapshot.name}.bundle"
            snapshot.git("update-ref", "refs/unsaved", commit)
            snapshot.git("bundle", "create", "--quiet", bundle, "refs/unsaved", "--not", "--remotes")
            how = f"To go on from it in a clone: `git pull {bundle.name} refs/unsaved`."
            body = f"The box {self._box} shut down with work that was not pushed, which is attached. {how}"
            self._board.reply(thread, body, meta=_META, files=[bundle])
        snapshot.mark_saved(commit)
        return f"attached to thread {thread}"


class _Snapshot:
    """One commit with the files as they are, whose parents are all the commits that the remote lacks."""

    def __init__(
        self, tree: Path, environment: Mapping[str, str], tips: list[str], left_out: Sequence[str] = ()
    ) -> None:
        self.git = partial(git.run, tree, environment=environment)
        with tempfile.TemporaryDirectory() as folder:
            indexed = partial(git.run, tree, environment={**environment, "GIT_INDEX_FILE": f"{folder}/index"})
            indexed("read-tree", "HEAD")
            indexed("add", "--all", "--", ".", *(f":(exclude,literal){path}" for path in left_out))
            self._files = indexed("write-tree")
        head = self.git("rev-parse", "HEAD")
        unpushed = [found for tip in (head, *tips) if (found := self.git("rev-list", "-1", tip, "--not", "--remotes"))]
        self._parents = list(dict.fromkeys([head, *unpushed]))
        self.name = hashlib.sha256(" ".join([self._files, head, *tips]).encode()).hexdigest()[:8]
        has_work = unpushed or self._files != self.git("rev-parse", "HEAD^{tree}")
        # A box that keeps its files shuts down with the same work again.
        self.is_needed = bool(has_work) and not self.git("for-each-ref", f"refs/saved/{self.name}")

    def commit(self, message: str) -> str:
        return self.git(
            "commit-tree", "-m", message, *(word for own in self._parents for word in ("-p", own)), self._files
        )

    def mark_saved(self, commit: str) -> None:
        self.git("update-ref", f"refs/saved/{self.name}", commit)


def _is_still_here(task: Json | None) -> bool:
    """A branch that another box has taken over, or that is under review or merged, must not get stale work."""
    if task is None or task["status"] == "open":
        return True
    is_ours = (task["assignee_id"] or "").lower() in {bot.handle for bot in Bot.all() if not bot.has("moved")}
    return is_ours and task["status"] in ("assigned", "in_progress", "blocked")


def _refuse_damaged() -> str:
    raise Problem("git can no longer read it")
