"""Which worktree a turn gets. One is given to other work only when its own has ended and all of it is pushed."""

import itertools
from collections.abc import Callable, Iterable
from contextlib import ExitStack

from botboard.client import Board, BoardError
from botboard.core.delivery import BRANCH_PREFIX
from keeper.errors import Problem
from keeper.workspaces import confined
from keeper.workspaces.repository import Repository
from keeper.workspaces.workspace import Workspace


def existing(repository: Repository) -> list[Workspace]:
    """The one that was used last comes first."""
    names = {path.stem for path in repository.folder.glob("[0-9]*") if path.stem.isdigit() and path.suffix != ".lock"}
    return sorted((confined.workspace(repository, name) for name in names), key=lambda own: -own.used_at)


def is_unfinished(board: Board, workspace: Workspace) -> bool:
    """If the board cannot say, it is."""
    if not workspace.branch:
        return False
    try:
        task = board.attempt("GET", f"/api/tasks/{workspace.branch.removeprefix(BRANCH_PREFIX)}", {"limit": 1})["task"]
    except BoardError as error:
        return error.code != "not_found"
    return task["status"] not in ("done", "cancelled")


def of_branch(repository: Repository, branch: str) -> Workspace | None:
    return next((own for own in existing(repository) if own.branch == branch), None)


def spare(repository: Repository, board: Board, most: int, *, is_for_steps: bool) -> Workspace:
    """Taken. With as many as there may be, one whose work is unfinished is given up too, if it is all pushed."""

    def is_free(workspace: Workspace) -> bool:
        return not is_unfinished(board, workspace) and not workspace.unsaved(has_ended=True)

    known = existing(repository)
    found = _first((own for own in known if own.is_for_steps == is_for_steps), is_free)
    if not found and len(known) < most:
        unused = (confined.workspace(repository, str(number)) for number in itertools.count(1))
        found = _first(unused, lambda own: not own.path.exists() and not own.record)
    found = found or _first(known, is_free) or _first(reversed(known), lambda own: not own.unsaved())
    if not found:
        raise Problem(f"all {most} workspaces (BOT_WORKSPACES) are in use or hold unpushed work; `bot gc` lists them")
    return found


def _first(workspaces: Iterable[Workspace], will_do: Callable[[Workspace], bool]) -> Workspace | None:
    """Taken."""
    for workspace in workspaces:
        with ExitStack() as undoing:
            undoing.callback(workspace.release)
            if workspace.take() and will_do(workspace):
                undoing.pop_all()
                return workspace
    return None
