"""Holds the remote against what was asked for and what the board said, with plain git and none of the board's code."""

import sqlite3
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from scripts.soak import checker
from scripts.soak.delivery.repository import CHECK, DRAFTS, PIECES, git
from scripts.soak.ledger import Ledger


def _files(ledger: Ledger, commit: str, folder: str) -> set[str]:
    return {Path(path).name for path in git(ledger.remote, "ls-tree", "--name-only", commit, f"{folder}/").split()}


def _history(ledger: Ledger, *words: str) -> list[str]:
    return git(ledger.remote, "rev-list", "--first-parent", *words).split()


def _ever_main(ledger: Ledger) -> set[str]:
    return {*git(ledger.remote, "rev-list", "--walk-reflogs", "main").split(), *_history(ledger, "main")}


def lost(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    statuses, pieces = dict(db.execute("SELECT id, status FROM tasks")), _files(ledger, "main", PIECES)
    for task in ledger.requested:
        if statuses.get(task) != "done" or task not in pieces:
            yield f"{task} is {statuses.get(task)}, and main {'has' if task in pieces else 'lacks'} it"
    for task, line in ledger.submitted:
        if task in pieces and line not in git(ledger.remote, "show", f"main:{PIECES}/{task}").splitlines():
            yield f"main lacks what {line} submitted of {task}"
    dropped = (_ever_main(ledger) | set(ledger.pushed_from_outside)) - set(_history(ledger, "main"))
    yield from (f"main was at {commit}, and no longer has it" for commit in dropped)


def merged_twice(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    """A commit of main counts for a task if it touches its piece or names it."""
    merges: dict[str, list[str]] = defaultdict(list)
    shape = "--format=%x00%H %(trailers:key=Task,valueonly)"
    for entry in git(ledger.remote, "log", "--first-parent", "-m", "--name-only", shape, "main").split("\0")[1:]:
        commit, *words = entry.split()
        for task in {word.removeprefix(f"{PIECES}/") for word in words}:
            merges[task].append(commit)
    for task, commit in db.execute("SELECT task_id, merged_commit FROM changes WHERE stage = 'merged'"):
        if merges[task] != [commit]:
            yield f"{task} was merged by {merges[task]}, and the board says {commit}"


def red(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    with tempfile.TemporaryDirectory(dir=ledger.remote.parent) as folder:
        git(ledger.remote, "clone", "--shared", ".", folder)
        for commit in [*_history(ledger, "main"), *_ever_main(ledger) - set(_history(ledger, "main"))]:
            git(Path(folder), "checkout", commit)
            if subprocess.run(["sh", "-c", CHECK], cwd=folder, capture_output=True).returncode:
                yield f"{commit} fails the check"


def done_early(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    for task, commit, main in ledger.sightings:
        if commit not in _history(ledger, main) or task not in _files(ledger, main, PIECES):
            yield f"{task} was done, as {commit}, while main was at {main}"
    seen = {sighting.task for sighting in ledger.sightings}
    done = {task for (task,) in db.execute("SELECT id FROM tasks WHERE status = 'done'")}
    yield from (f"{task} was never seen to become done" for task in done - seen)
    yield from (f"{task} was done, and no longer is" for task in seen - done)


def unreviewed(db: sqlite3.Connection, ledger: Ledger) -> Iterator[str]:
    approvals = set(db.execute("SELECT task_id, head FROM reviews WHERE verdict = 'approve'")) & set(ledger.approved)
    parents = {
        own[0]: own[-1] for own in map(str.split, git(ledger.remote, "rev-list", "--parents", "main").split("\n"))
    }
    for task, commit, _ in ledger.sightings:
        if (task, parents.get(commit or "")) not in approvals:
            yield f"{commit} merged a commit of {task} that no reviewer read and approved"
    yield from (f"main has {task} as its reviewer sent it back" for task in _files(ledger, "main", DRAFTS))


CHECKS: dict[checker.Check, str] = {
    lost: "No change is lost, nor any push from outside",
    merged_twice: "No change is merged twice",
    red: "main was never red",
    done_early: "Whenever a task became done, the remote had it",
    unreviewed: "What was merged is what a reviewer approved",
} | {
    check: checker.CHECKS[check]
    for check in (checker.two_runs, checker.left_running, checker.damage, checker.surprises)
}
