"""Keeping a workspace's branch in step with the remote."""

import re

from keeper.errors import Problem
from keeper.git import Killed
from keeper.workspaces.repository import SlowGit
from keeper.workspaces.workspace import Workspace

_REMEDIES = {
    r"unstaged changes|staged changes|could not update working tree|would be overwritten": (
        "The base is checked out in that repository, with uncommitted changes. Commit or stash them, or switch branch."
    ),
    r"authentication|could not read (username|password)|permission.{0,60}denied|publickey|error: 40[13]|not allowed": (
        "This box may not push there. Give its git a credential or a key with write access."
    ),
    r"protected|hook declined|rule violations|remote rejected": (
        "The remote refuses pushes to that branch. Let the bots' account push to it, or set another `base`."
    ),
}


class Unfinished(Problem):
    """Only a model can go on from here."""


def remedy(refusal: str) -> str | None:
    """None if it was no refusal, as when the network is down."""
    return next((words for pattern, words in _REMEDIES.items() if re.search(pattern, refusal, re.IGNORECASE)), None)


def merge(workspace: Workspace, commit: str, *options: str) -> str | None:
    """Returns what conflicts, and then leaves the workspace as it was."""
    workspace.undo_setup()
    with workspace.catching_up():
        return _merge(workspace, commit, *options)


def _merge(workspace: Workspace, commit: str, *options: str) -> str | None:
    try:
        workspace.git("merge", "--quiet", "--no-edit", "--no-verify", "--no-autostash", *options, commit)
    except Killed:
        raise
    except Problem as problem:
        if not workspace.is_amid_merge():
            if "unrelated histories" in str(problem):
                return str(problem)
            raise
        paths = workspace.git("diff", "--name-only", "-z", "--diff-filter=U").strip("\0").split("\0")
        workspace.git("merge", "--abort")
        return "\n".join(["These files conflict:", *paths])
    return None


def take_in_pushed(workspace: Workspace) -> str | None:
    """What another box or a person has pushed to its branch since. Returns what conflicts."""
    pushed = workspace.repository.commit(workspace.branch or "")
    is_new = pushed and pushed != workspace.record.get("pushed") and workspace.lacks(pushed)
    conflict = merge(workspace, pushed, "--ff") if pushed and is_new else None
    if not conflict:
        workspace.note(pushed=pushed)
    return conflict


def commit_the_rest(workspace: Workspace, message: str = "Commit what was left at submit") -> None:
    """A model may submit and forget to commit."""
    if workspace.ask("ls-files", "--unmerged") or (
        workspace.is_amid_merge() and not (workspace.git_dir / "MERGE_HEAD").exists()
    ):
        raise Unfinished("a merge or a rebase is not finished")
    if workspace.uncommitted("--ignore-submodules=dirty") or workspace.is_amid_merge():
        made_by_setup = [f":(exclude,literal){path}" for path in workspace.made_by_setup()]
        workspace.git("add", "--all", "--", ".", *made_by_setup)
        workspace.git("commit", "--quiet", "--no-verify", "--allow-empty", f"--message={message}")


def push(workspace: Workspace, base: str, slow_git: SlowGit) -> str | None:
    """Returns its head, or None if that adds nothing to the base. Nothing that another pushed is overwritten."""
    repository, branch = workspace.repository, workspace.branch or ""
    _return_to_branch(workspace)
    for is_last in (False, True):
        if conflict := not workspace.is_amid_merge() and take_in_pushed(workspace):
            raise Unfinished(conflict)
        head, pushed = workspace.git("rev-parse", "--verify", f"refs/heads/{branch}"), workspace.record.get("pushed")
        workspace.hand_over(head)
        tip = repository.commit(base) or ""
        adds_nothing = repository.contains(tip, head)
        if adds_nothing and (not pushed or repository.contains(tip, pushed)):
            return pushed
        # A branch that was reset to the base is deleted, or it would pass for one that is merged.
        head = "" if adds_nothing else head
        try:
            if head != pushed:
                lease = f"--force-with-lease=refs/heads/{branch}:{pushed or ''}"
                with repository.locked():
                    repository.push(f"{head}:refs/heads/{branch}", lease)
        except Problem:
            repository.fetch(slow_git)
            if is_last or repository.commit(branch) == pushed:
                raise
        else:
            break
    workspace.note(pushed=head or None)
    return head or None


def _return_to_branch(workspace: Workspace) -> None:
    """A model may have made a branch of its own, whose commits count, or have gone to look at another."""
    branch = workspace.branch or ""
    if workspace.ask("symbolic-ref", "--quiet", "HEAD") != f"refs/heads/{branch}" and not workspace.is_amid_merge():
        tip = workspace.ask("rev-parse", "--quiet", "--verify", f"refs/heads/{branch}")
        has_new_commits = workspace.git("rev-list", "-1", "HEAD", "--not", "--remotes", *filter(None, [tip]))
        if tip and has_new_commits and workspace.git("rev-list", "-1", tip, "--not", "--remotes", "HEAD"):
            raise Unfinished(f"there are commits both on {branch} and on what is checked out; merge them")
        workspace.git(
            "checkout",
            "--quiet",
            "--ignore-other-worktrees",
            *(["-B"] if has_new_commits or not tip else []),
            branch,
            "--",
        )
