"""git has one stash for all worktrees, from which another task could pop a branch's work."""

import re

from keeper.workspaces.workspace import Workspace


def put_away(workspace: Workspace) -> None:
    """Under refs of the branch's own, which nothing removes."""
    # A confined workspace has a stash of its own.
    if workspace.repository.sandbox or not workspace.ask("rev-parse", "--quiet", "--verify", "refs/stash"):
        return
    with workspace.repository.locked():
        for entry in reversed(workspace.git("stash", "list", "--format=%gd %H %gs").splitlines()):
            name, commit, subject = entry.split(" ", 2)
            if re.match(rf"(WIP on|On) {re.escape(workspace.branch or '')}:", subject):
                workspace.git("update-ref", f"refs/stashed/{workspace.branch}/{commit}", commit)
                workspace.git("stash", "drop", "--quiet", name)


def kept(workspace: Workspace) -> list[str]:
    """By their whole ids: `git stash apply` reads a short one that is all digits as a position in the stash."""
    if workspace.repository.sandbox:
        return []
    return workspace.git("for-each-ref", "--format=%(objectname)", f"refs/stashed/{workspace.branch}/").split()
