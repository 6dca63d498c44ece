"""Handoff files. They are copies of what the workboard holds, so one that is missing can always be written again."""

import hashlib
import os
from pathlib import Path
from typing import Any

from botboard.cli.workboard.backends import Backend
from botboard.core.errors import Conflict
from botboard.core.private_files import make_folder
from botboard.store.tasks.workboard import states


def path_of(board: Backend, task_id: str) -> Path:
    return board.folder / "handoffs" / f"{states.slug_for(task_id)}.md"


def save(board: Backend, task_id: str, markdown: str) -> str:
    path = path_of(board, task_id)
    make_folder(path.parent)
    _write(path, markdown, 0o600)
    return str(path)


def remove(board: Backend, task_id: str) -> list[str]:
    path = path_of(board, task_id)
    try:
        path.unlink()
    except FileNotFoundError:
        return []
    return [str(path)]


def restore(board: Backend) -> None:
    """For tasks that were finished on another machine, by agentboard, or by a command that died after its commit."""
    for task in board.status(None, None, False):
        path = path_of(board, task["task_id"])
        if task["status"] not in states.FINISHED:
            remove(board, task["task_id"])
        elif not path.exists() or f"- Updated: {task['updated_at']}\n" not in path.read_text("utf-8", "replace"):
            save(board, task["task_id"], board.handoff(task["task_id"]))


def contract(task: Any) -> str:
    """For a terminal."""
    from botboard.client import printable
    from botboard.store.tasks.workboard import handoffs

    return printable(handoffs.markdown(task, is_brief=True)).rstrip()


def export(board: Backend, task_id: str, to: str, base: Path, force: bool) -> str:
    markdown, target = board.handoff(task_id), base / Path(to).expanduser()
    if target.is_dir() or to.endswith("/"):
        target /= path_of(board, task_id).name
    if os.path.lexists(target) and not force:
        raise Conflict(f"{target} exists; pass --force to replace it.")
    target.parent.mkdir(parents=True, exist_ok=True)
    _write(target, markdown, 0o666)
    return str(target.resolve())


def artifacts(base: Path, changed: list[str] | None, validation: list[str] | None) -> list[dict[str, Any]]:
    named = [*(("changed_file", path) for path in changed or ()), *(("validation", path) for path in validation or ())]
    return [{"kind": kind, "path": path, "sha256": _digest(base / path)} for kind, path in named]


def _digest(path: Path) -> str | None:
    digest = hashlib.sha256()
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    except OSError:
        return None
    return digest.hexdigest()


def _write(path: Path, text: str, mode: int) -> None:
    unfinished = path.with_name(f".{os.urandom(8).hex()}.unfinished")
    with os.fdopen(os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "w", encoding="utf-8") as file:
        file.write(text)
    unfinished.replace(path)
