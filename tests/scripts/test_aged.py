"""The benchmark's aged board, at its least size."""

from collections.abc import Iterator
from contextlib import closing

import pytest

from botboard.core.clock import DAY
from botboard.core.database.connection import Connection, connect
from scripts.bench.aged import building, sizes

GROWING = """messages tags threads repliers deliveries message_edits attachments attachment_chunks idempotency_keys
    tasks task_events task_labels task_dependencies documents findings finding_links finding_receipts quota_reports
    context_revisions turns turn_items run_logs run_events offers routine_jobs reservations asks changes diffs checks
    reviews line_comments"""

# Each finds the rows that disagree with the rest of the board, as a copy with an id left unchanged would.
DISAGREEMENTS = [
    "SELECT * FROM pragma_foreign_key_check",
    "SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok'",
    "SELECT * FROM channels AS c WHERE message_count != (SELECT count(*) FROM messages WHERE channel_id = c.id)",
    "SELECT * FROM messages AS m JOIN messages AS p ON p.id = m.reply_to WHERE m.thread_id != p.thread_id",
    "SELECT * FROM messages AS m JOIN messages AS p ON p.id = m.id - 1 WHERE m.created_at < p.created_at",
    """SELECT * FROM threads AS t WHERE (reply_count, last_reply_id, last_reply_at)
       != (SELECT count(*) - 1, max(id), max(created_at) FROM messages WHERE thread_id = t.id)""",
    "SELECT * FROM tasks AS t JOIN messages AS m ON m.id = t.thread_id WHERE json_extract(meta, '$.task') != t.id",
    "SELECT * FROM tasks AS t WHERE revision != (SELECT count(*) FROM task_events WHERE task_id = t.id)",
    "SELECT * FROM tasks WHERE abs(recency + updated_at) > 0.01",
    "SELECT * FROM turn_items AS i JOIN messages AS m ON m.id = message_id WHERE i.thread_id != m.thread_id",
    "SELECT * FROM turns JOIN messages AS m ON m.id = sees_through + 1 WHERE m.created_at + 1 < started_at",
    """SELECT * FROM checks JOIN turns ON turns.id = turn_id JOIN tasks ON tasks.id = task_id
       WHERE message_id != thread_id""",
    """SELECT * FROM messages WHERE body LIKE 'Merged as %' AND id <= (SELECT indexed_through FROM search_progress)
       AND id NOT IN (SELECT rowid FROM search_index('merged'))""",
]


@pytest.fixture(scope="module")
def aged(tmp_path_factory) -> building.Aged:
    return building.build(tmp_path_factory.mktemp("aged") / "board", sizes.TINY)


@pytest.fixture
def db(aged) -> Iterator[Connection]:
    with closing(connect(aged.folder / "board.db", read_only=True)) as db:
        yield db


def test_it_has_a_year_of_everything_that_grows_and_agrees_with_itself(db):
    assert [table for table in GROWING.split() if not db.value(f"SELECT count(*) FROM {table}")] == []
    assert db.value("SELECT max(started_at) - min(started_at) FROM turns") > 350 * DAY
    assert db.newest_message_id() >= sizes.TINY.messages
    assert [sql for sql in DISAGREEMENTS if db.execute(sql).fetchall()] == []
