"""Which worktree a turn gets. One is given to other work only when its own has ended and all of it is pushed."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from botboard.client import Board, BoardError
from botboard.core.delivery import BRANCH_PREFIX
from keeper.errors import Problem
from keeper.workspaces.repository import Repository
from keeper.workspaces.workspace import Workspace


def existing(repository: Repository) -> list[Workspace]:
    """The one that was used last comes first."""
    names = {path.stem for path in repository.folder.glob("[0-9]*") if path.stem.isdigit() and path.suffix != ".lock"}
    return sorted((Workspace(repository, name) for name in names), key=lambda own: -own.used_at)


def is_unfinished(board: Board, workspace: Workspace) -> bool:
    """If the board cannot say, it is."""
    if not workspace.branch:
        return False
    try:
        task = board.attempt("GET", f"/api/tasks/{workspace.branch.removeprefix(BRANCH_PREFIX)}", {"limit": 1})["task"]
    except BoardError as error:
        return error.code != "not_found"
    return task["status"] not in ("done", "cancelled")


def of_branch(repository: Repository, branch: str, wait: Callable[[], None]) -> Workspace | None:
    """Taken, once whoever is in it has left."""
    while found := next((own for own in existing(repository) if own.branch == branch), None):
        if found.take() and found.branch == branch:
            return found
        found.release()
        wait()
    return None


def spare(repository: Repository, board: Board, most: int, *, is_for_scratch: bool) -> Workspace:
    """Taken. With as many as there may be, one whose work is unfinished is given up too, if it is all pushed."""
    known = sorted(existing(repository), key=lambda own: bool(own.branch) == is_for_scratch)
    for workspace in _taken(known):
        if not is_unfinished(board, workspace) and not workspace.unsaved(has_ended=True):
            return workspace
    if len(known) < most:
        unused = (Workspace(repository, str(number)) for number in itertools.count(1))
        return next(own for own in _taken(unused) if not own.path.exists() and not own.record)
    for workspace in _taken(sorted(known, key=lambda own: own.used_at)):
        if not workspace.unsaved():
            return workspace
    raise Problem(f"all {most} workspaces (BOT_WORKSPACES) are in use or hold unpushed work; `bot gc` lists them")


def _taken(workspaces: Iterable[Workspace]) -> Iterator[Workspace]:
    """Each is released when the next is asked for."""
    for workspace in workspaces:
        if workspace.take():
            yield workspace
            workspace.release()
