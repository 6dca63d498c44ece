"""Faults to plant in a copy of the remote, of the database or of the ledger."""

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from scripts.soak.delivery import checks
from scripts.soak.delivery.repository import CLAIMS, DRAFTS, PIECES, git, task_id, write
from scripts.soak.ledger import Ledger, Word
from scripts.soak.planting import Plant, Plants

TASK = task_id(0)


def _pushed(*edits: Callable[[Path], object], message: str = "Planted", is_undone: bool = False) -> Plant:
    """A commit for each edit."""

    def plant(database: Path, ledger: Ledger) -> None:
        folder = database.parent / "git"
        shutil.rmtree(folder, ignore_errors=True)
        ledger.remote, clone = shutil.copytree(ledger.remote, folder / "remote"), folder / "clone"
        git(folder, "clone", ledger.remote, clone)
        for edit in edits:
            edit(clone)
            git(clone, "add", "--all")
            git(clone, "commit", "--allow-empty", f"--message={message}")
        git(clone, "push")
        if is_undone:
            git(clone, "push", "--force", "origin", f"HEAD~{len(edits)}:main")

    return plant


def _stored(sql: str) -> Plant:
    def plant(database: Path, ledger: Ledger) -> None:
        with closing(sqlite3.connect(database, isolation_level=None)) as db:
            db.execute(sql, (TASK,))

    return plant


def _clash(clone: Path) -> None:
    for name in ("planted.left", "planted.right"):
        write(clone / CLAIMS / name)


def _mend(clone: Path) -> None:
    (clone / CLAIMS / "planted.left").unlink()


def _see_it_early(database: Path, ledger: Ledger) -> None:
    last = ledger.sightings[-1]
    ledger.sightings[-1] = last._replace(main=f"{last.merged_commit}^")


def _lose_a_round(database: Path, ledger: Ledger) -> None:
    ledger.submitted.append(Word(TASK, "turn 0"))


def _approve_unread(database: Path, ledger: Ledger) -> None:
    ledger.approved = [word for word in ledger.approved if word.task != TASK]


PLANTS: Plants = [
    ("a change that main lacks", checks.lost, _pushed(lambda clone: (clone / PIECES / TASK).unlink())),
    ("a change that is stuck", checks.lost, _stored("UPDATE tasks SET status = 'review' WHERE id = ?")),
    ("submitted work that was dropped", checks.lost, _lose_a_round),
    ("a push that was overwritten", checks.lost, _pushed(lambda clone: None, is_undone=True)),
    ("a piece that came twice", checks.merged_twice, _pushed(lambda clone: write(clone / PIECES / TASK, "again"))),
    ("a second, empty merge", checks.merged_twice, _pushed(lambda clone: None, message=f"Merge\n\nTask: {TASK}")),
    (
        "a wrong merged commit",
        checks.merged_twice,
        _stored("UPDATE changes SET merged_commit = head WHERE task_id = ?"),
    ),
    ("a red commit that the next one mends", checks.red, _pushed(_clash, _mend)),
    ("a red commit that was taken back", checks.red, _pushed(_clash, is_undone=True)),
    ("a done that came before its push", checks.done_early, _see_it_early),
    ("a done that nobody saw", checks.done_early, lambda database, ledger: ledger.sightings.clear()),
    ("a merge with no approval", checks.unreviewed, _stored("DELETE FROM reviews WHERE task_id = ?")),
    ("an approval of a commit that nobody read", checks.unreviewed, _approve_unread),
    ("a merge of what was sent back", checks.unreviewed, _pushed(lambda clone: write(clone / DRAFTS / TASK))),
]
