"""What `bot gc` does with workspaces."""

from collections.abc import Iterator

from botboard.client import Board
from keeper.sandbox.bubblewrap import Sandbox
from keeper.settings import Settings
from keeper.workspaces import choosing, repository
from keeper.workspaces.repository import Repository


def sweep(board: Board, given: Settings, is_dry_run: bool) -> Iterator[str]:
    """A line for each: that it goes, or why it stays."""
    for folder in sorted(path for own in (False, True) for path in repository.root(is_confined=own).glob("*/")):
        sandbox = Sandbox(given) if folder.parent == repository.root(is_confined=True) else None
        for workspace in choosing.existing(Repository(folder, sandbox=sandbox)):
            is_taken = workspace.take()
            is_unfinished = is_taken and choosing.is_unfinished(board, workspace)
            if not is_taken:
                yield f"kept {workspace.path}: a bot is in it"
            elif unsaved := workspace.unsaved(has_ended=not is_unfinished):
                yield f"kept {workspace.path}: {workspace.branch or 'it'} has {unsaved}; delete it if that can go"
            elif workspace.path.exists() and is_unfinished:
                yield f"kept {workspace.path}: the work on {workspace.branch} has not ended"
            else:
                yield f"{'would remove' if is_dry_run else 'removed'} {workspace.path}: it holds no work"
                if not is_dry_run:
                    workspace.remove()
            workspace.release()
        yield from (f"kept {path}: it was damaged, and may hold work" for path in sorted(folder.glob("aside/*")))
