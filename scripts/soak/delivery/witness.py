"""Looks at the remote as soon as the board's file says that a task is done."""

import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

from scripts.soak.delivery.repository import git
from scripts.soak.ledger import Ledger, Sighting

LOOK_SECONDS = 0.01
_DONE = "SELECT t.id, merged_commit FROM tasks t LEFT JOIN changes ON task_id = t.id WHERE status = 'done'"


def watch(database: Path, ledger: Ledger, ending: threading.Event) -> None:
    seen: set[str] = set()
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as db:
        while not ending.wait(LOOK_SECONDS):
            # A board that was killed recovers its log.
            with suppress(sqlite3.OperationalError):
                for task, commit in db.execute(_DONE).fetchall():
                    if task not in seen:
                        seen.add(task)
                        ledger.sightings.append(Sighting(task, commit, git(ledger.remote, "rev-parse", "main")))
