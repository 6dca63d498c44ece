"""Whose work a checkout holds, where a project does not deliver. The note of it is kept in git's own folder."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from botboard.client import Board, BoardError, Json
from botboard.core import private_files
from keeper import git


class Occupancy:
    def __init__(self, top: Path) -> None:
        self._top = top
        self._file = Path(git.run(top, "rev-parse", "--absolute-git-dir")) / "botboard-work.json"
        self._note: Json = {}
        with suppress(ValueError, TypeError, KeyError):
            saved = json.loads(private_files.read(self._file))
            self._note = {
                "threads": list(saved["threads"]),
                **{name: str(saved[name]) for name in ("bot", "head", "state", "left_at")},
            }

    @property
    def threads(self) -> list[int]:
        return list(self._note.get("threads", ()))

    @property
    def bot(self) -> str | None:
        """The last to work in it."""
        return self._note.get("bot")

    @property
    def head_before(self) -> str | None:
        """Its commit before that work began. None if the work has made no commit, so that any since are a person's."""
        head = self._note.get("head")
        if head == self._note.get("left_at"):
            return None
        return git.ask(self._top, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{head}^{{commit}}")

    def is_for(self, threads: Sequence[int]) -> bool:
        return not set(threads).isdisjoint(self._note.get("threads", ()))

    def is_free_for(self, handle: str, board: Board) -> bool:
        """A bot goes on from its own work that has ended, committed or not, as a person would expect of it."""
        if not self._note:
            return True
        is_changed, is_own = self._state() != self._note["state"], self._note["bot"] == handle
        statuses = [_status(board, thread) for thread in self._note["threads"]] if is_changed or not is_own else []
        if "in_progress" in statuses or (
            is_changed and {"open", "assigned", "blocked", "review", "cancelled"}.intersection(statuses)
        ):
            return False
        return is_own or not (is_changed and git.changed_paths(self._top))

    def take(self, handle: str, threads: Sequence[int]) -> None:
        """What earlier work left uncommitted still counts as a change."""
        note, head = self._note, git.run(self._top, "rev-parse", "HEAD")
        if not self.is_for(threads):
            state = note["state"] if note and git.changed_paths(self._top) else self._state()
            note = {"threads": [], "head": head, "state": state}
        elif note["head"] == note["left_at"]:
            note["head"] = head
        self._save(note | {"bot": handle, "threads": sorted({*threads, *note["threads"]}), "left_at": ""})

    def leave(self) -> None:
        if self._note:
            self._save(self._note | {"left_at": git.run(self._top, "rev-parse", "HEAD")})

    def _save(self, note: Json) -> None:
        private_files.write(self._file, json.dumps(note))

    def _state(self) -> str:
        facts = [git.run(self._top, "rev-parse", "HEAD")]
        for path in git.changed_paths(self._top):
            facts.append(path)
            with suppress(OSError):
                facts.append(str((self._top / path).lstat().st_mtime_ns))
        return hashlib.sha256(os.fsencode("\0".join(facts))).hexdigest()


def _status(board: Board, thread: int) -> str | None:
    try:
        tasks = board.attempt("GET", "/api/tasks", {"thread": thread})["tasks"]
    except BoardError:
        return "in_progress"
    return next((task["status"] for task in tasks if task["thread_id"] == thread), None)
