"""Writing a full-text index anew, a few pages at a time. What was removed from it stays in its pages until then."""

from typing import Literal

from botboard.store.base import Connection

Name = Literal["search_index", "findings_index"]

PAGES_PER_JOB = 100


def begin_rewrite(db: Connection, name: Name) -> None:
    """Only the first piece takes in every segment, or each message that came meanwhile would start it over."""
    _merge(db, name, -PAGES_PER_JOB)


def go_on_rewriting(db: Connection, name: Name) -> bool:
    """Says whether there may be more to do."""
    return _merge(db, name, PAGES_PER_JOB)


def _merge(db: Connection, name: Name, pages: int) -> bool:
    # From https://sqlite.org/fts5.html#the_merge_command. The statement itself counts as one change.
    before = db.total_changes
    db.execute(f"INSERT INTO {name} ({name}, rank) VALUES ('merge', ?)", (pages,))
    return db.total_changes - before > 1
