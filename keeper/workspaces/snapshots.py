"""One commit that holds all of a tree's work: its files as they are, with every unpushed commit as an ancestor."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial


class Snapshot:
    """Taking one changes no file, branch or staged state."""

    def __init__(self, git: Callable[..., str], tips: Sequence[str], left_out: Sequence[str] = ()) -> None:
        """`git` is as a workspace's. `tips` are the commits besides HEAD that belong to the work."""
        self._git, indexed = git, partial(git, index="snapshot-index")
        indexed("read-tree", "HEAD")
        indexed("add", "--all", "--", ".", *(f":(exclude,literal){path}" for path in left_out))
        self._files, head = indexed("write-tree"), git("rev-parse", "HEAD")
        unpushed = [found for tip in (head, *tips) if (found := git("rev-list", "-1", tip, "--not", "--remotes"))]
        self._parents = list(dict.fromkeys([head, *unpushed]))
        self.name = hashlib.sha256(" ".join([self._files, head, *tips]).encode()).hexdigest()[:8]
        has_work = unpushed or self._files != git("rev-parse", "HEAD^{tree}")
        # A box that keeps its files shuts down with the same work again.
        self.is_needed = bool(has_work) and not git("for-each-ref", f"refs/saved/{self.name}")

    def commit(self, message: str) -> str:
        parents = (word for own in self._parents for word in ("-p", own))
        return self._git("commit-tree", "-m", message, *parents, self._files)

    def mark_saved(self, commit: str) -> None:
        self._git("update-ref", f"refs/saved/{self.name}", commit)


def branches_and_stashes(git: Callable[..., str]) -> list[str]:
    return [*git("rev-parse", "--branches").split(), *git("stash", "list", "--format=%H").split()]
