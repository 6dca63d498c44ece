"""The benchmark's aged board, at its least size."""

from collections.abc import Iterator
from contextlib import closing

import pytest

from botboard.core.clock import DAY
from botboard.core.database.connection import Connection, connect
from scripts.bench.aged import building, costs, sizes, sweep
from scripts.bench.aged.meter import Job, Reading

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


@pytest.mark.slow
async def test_the_tours_call_every_route_and_page_with_success(aged, tmp_path):
    (swept,) = await sweep.sweep([aged], tmp_path, rounds=1)
    assert swept.faults == []
    assert all(reading.cpu_seconds > 0 for reading in swept.costs.values())
    assert swept.costs["POST /api/tasks"].longest_job.seconds > 0
    assert swept.upkeep["Starting a month later"].longest_commit > 0


def test_a_route_that_no_tour_calls_is_named():
    uncalled = sweep.uncalled(["GET /tasks?status=open", "POST /tasks/{id} (cancel)"])
    assert {"POST /tasks", "GET /api/tasks", "GET /live/socket", "GET /static/{version}/{name}"} <= set(uncalled)
    assert not {"GET /tasks", "POST /tasks/{id}"} & set(uncalled)


def test_the_report_has_the_misses_and_leaves_out_what_is_cheap_or_flat(capsys):
    def swept(milliseconds: dict[str, float], job: float) -> sweep.Sweep:
        readings = {call: Reading(own / 1000, Job(), 0) for call, own in milliseconds.items()}
        return sweep.Sweep(readings, {"Upkeep": Reading(0, Job(job / 1000, 0, "prune"), 0)}, [])

    costly = {f"GET /costly-{number}": 100 + number for number in range(costs.COSTLIEST_SHOWN)}
    large = swept(costly | {"GET /grown": 32, "GET /flat": 29, "GET /cheap": 19}, 51)
    costs.show(large, large, swept(costly | {"GET /grown": 20, "GET /flat": 20, "GET /cheap": 1}, 5))
    of_history, rest = capsys.readouterr().out.split("ten times everything")
    assert "8 of 8 calls" in of_history
    calls, writer = rest.split("The longest job")
    assert [line.split("  ")[0] for line in (calls + writer).splitlines() if "MISSED" in line] == [
        "GET /grown",
        "Upkeep",
    ]
    assert "7 of 8 calls" in calls
    assert "/flat" not in calls
    assert "/cheap" not in calls
