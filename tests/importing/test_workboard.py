"""A file of the original workboard, made from the description of its tables."""

import json
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from botboard.cli.workboard import converting
from tests.core.test_backups import botboard
from tests.support.process import BOTBOARD, environment, run
from tests.tasks.test_workboard import anywhere  # noqa: F401

ADDED, CHANGED, FAR_OFF = (f"{year}-03-04T05:06:07+00:00" for year in (2020, 2021, 2099))
TABLES = {
    "sessions": "session_id cwd status",
    "runs": "run_id session_id title status cwd started_at updated_at ended_at",
    "tasks": "task_id run_id parent_task_id title goal scope inputs_json expected_output acceptance_json model effort"
    " worktree branch assigned_agent_id agent_type status lease_expires_at blocker next_action summary"
    " validation_json created_at updated_at completed_at",
    "dependencies": "task_id depends_on_task_id",
    "events": "event_id run_id task_id session_id agent_id event_type payload_json created_at",
    "artifacts": "artifact_id task_id kind path sha256 created_at",
}
ENDED = {"completed_at": CHANGED}


def task(task_id, status, agent=None, **more):
    """As the original's `status` shows it."""
    nothing = ("parent_task_id", "worktree", "branch", "agent_type", "lease_expires_at", "blocker", "next_action")
    said = {"title": f"Do {task_id}", "goal": "g", "scope": "s", "expected_output": "e", "model": "m", "effort": "low"}
    lists = {name: [] for name in ("inputs", "acceptance", "validation", "dependencies")}
    facts = {"task_id": task_id, "run_id": "r", "status": status, "assigned_agent_id": agent}
    times = {"created_at": ADDED, "updated_at": CHANGED}
    return dict.fromkeys((*nothing, "summary", "completed_at")) | said | lists | facts | times | more


TASKS = [
    task("Mend/A", "completed", "/root/Child 1", summary="Mended", validation=["passes", {"n": 1}], **ENDED),
    task("live", "running", "two", lease_expires_at=FAR_OFF, inputs=["a.py"], branch="b", worktree="/w"),
    task("late", "running", "three", lease_expires_at=CHANGED, goal="Longer than we take. " * 300),
    task("bound", "launched", "four", agent_type="worker", parent_task_id="live", acceptance=["green"]),
    task("stuck", "blocked", "five", blocker="No key", next_action="Ask", **ENDED),
    task("lost", "stale", "board"),
    task("dropped", "cancelled", blocker="Not needed", summary="Not needed", run_id="closed", **ENDED),
    task("next", "ready", dependencies=["Mend/A"]),
    task("waiting", "pending", dependencies=["live", "Mend/A"]),
]


def write_original(path, schema=1):
    """It stays open, so that all of it is in the WAL."""
    path.parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path, isolation_level=None)
    path.chmod(0o600)
    db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA user_version = {schema}")
    for table, columns in TABLES.items():
        db.execute(f"CREATE TABLE {table} ({columns.replace(' ', ', ')})")

    def add(table, **row):
        names = TABLES[table].split()
        values = [json.dumps(row[name[:-5]]) if name.endswith("_json") else row.get(name) for name in names]
        db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    for run_id, status in (("r", "active"), ("closed", "closed")):
        add("runs", run_id=run_id, session_id="s", title="Run", status=status, started_at=ADDED, updated_at=ADDED)
    add("events", run_id="r", event_type="run_started", payload={}, created_at=ADDED)
    for own in TASKS:
        add("tasks", **own)
        add("events", task_id=own["task_id"], event_type="task_added", payload={}, created_at=ADDED)
        for other in own["dependencies"]:
            add("dependencies", task_id=own["task_id"], depends_on_task_id=other)
    for kind, payload in (("claimed", {}), ("bound", {}), ("heartbeat", {"progress": "Half way"})):
        add("events", task_id="live", agent_id="two", event_type=f"task_{kind}", payload=payload, created_at=CHANGED)
    add("artifacts", task_id="Mend/A", kind="changed_file", path="a.py", sha256="f00d")
    add("artifacts", task_id="Mend/A", kind="handoff", path="/elsewhere/a.md")
    return db


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return list(db.iterdump())


@pytest.fixture
def path(home):
    return home / "codex/workboard.sqlite3"


def test_it_is_converted_where_it_is_and_work_goes_on(anywhere, path, home):  # noqa: F811
    write_original(path).close()
    (path.parent / "handoffs").mkdir()
    (path.parent / "handoffs/stuck.md").write_text("As the original wrote it.")
    before, wb = dump(path), anywhere("--db", path)
    assert wb("status")["tasks"] == TASKS
    kept = path.with_name("workboard.sqlite3.original")
    assert (dump(kept), {stat.S_IMODE(own.stat().st_mode) for own in (path, kept)}) == (before, {0o600})

    assert wb("reconcile")["stale"] == ["late"]
    assert (path.parent / f"{kept.name}.handoffs/stuck.md").read_text() == "As the original wrote it."
    assert "## Blocker\n\nNo key" in (path.parent / "handoffs/stuck.md").read_text()
    wb("export --task-id Mend/A --to out.md")
    assert "## Artifact references\n\n- changed_file: a.py (sha256 f00d)\n\n" in (home / "out.md").read_text()
    assert "belongs to" in wb.fails("task claim --task-id bound --agent-id another")
    assert wb("task claim --task-id bound --agent-id four")["status"] == "running"
    assert wb("task complete --task-id live --agent-id two --summary Done")["made_ready"] == ["waiting"]
    assert wb("task retry --task-id lost")["status"] == "ready"
    assert wb("gc --older-than 1") == {
        "deleted_tasks": ["dropped"],
        "deleted_runs": 1,
        "deleted_handoffs": [str(path.parent / "handoffs/dropped.md")],
    }


@pytest.mark.slow
def test_what_only_pythons_json_can_hold_keeps_no_file_from_converting(anywhere, path):  # noqa: F811
    with closing(write_original(path)) as db:
        db.execute("UPDATE tasks SET inputs_json = ?", (json.dumps(["caf\udce9.py", "🙂", float("nan")]),))
    assert anywhere("--db", path)("status")["tasks"][0]["inputs"] == ["caf\ufffd.py", "🙂", "NaN"]


@pytest.mark.slow
def test_children_that_start_together_convert_it_once_with_what_was_only_in_the_wal(path, home):
    with closing(write_original(home / "live/workboard.sqlite3")):
        shutil.copytree(home / "live", path.parent)
    command = [BOTBOARD.with_name("workboard"), "--db", path, "task", "claim", "--task-id=next", "--agent-id"]
    children = [
        subprocess.Popen([*command, f"c{n}"], env=environment(home), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        for n in range(5)
    ]
    said = b"".join(child.communicate()[1] for child in children).decode()
    assert sorted(child.returncode for child in children) == [0, 2, 2, 2, 2]
    assert (said.count("(runs 2, tasks 9)"), said.count("belongs to")) == (1, 4), said
    assert sorted(own.name for own in path.parent.iterdir()) == [path.name, f"{path.name}.original"]


@pytest.mark.slow
def test_its_history_is_there_once_it_is_served(anywhere, path, home, start_server):  # noqa: F811
    write_original(path).close()
    assert "`workboard --db" in botboard(home, "import", path, "--db", "board.db", expect=1)
    anywhere("--db", path)("init")
    path.rename(home / "board.db")
    events = start_server().client().request("GET", "/api/tasks/live")["events"]
    assert [(own["kind"], own["data"]["after"]["status"], own["body"], own["created_at"][:4]) for own in events] == [
        ("create", "open", None, "2020"),
        ("claim", "in_progress", None, "2021"),
        ("assign", "in_progress", None, "2021"),
        ("renew", "in_progress", "Half way", "2021"),
    ]


@pytest.mark.slow
def test_a_conversion_that_is_killed_half_way_is_done_again(anywhere, path, home):  # noqa: F811
    write_original(path).close()
    # With a tiny cache, pages reach the file before the commit does.
    script = """if True:
        import os, sqlite3, sys
        from botboard.cli.workboard.main import main
        from botboard.core.database.connection import Connection

        def backup(source, target, **options):
            if options:
                return sqlite3.Connection.backup(source, target, **options)
            target.execute("PRAGMA cache_size = 1")
            sqlite3.Connection.backup(source, target, pages=100, progress=lambda *_: os._exit(9))

        Connection.backup = backup
        main(["--db", sys.argv[1], "init"])"""
    assert run(home, sys.executable, "-c", script, path).returncode == 9
    assert path.with_name(f"{path.name}-journal").exists()
    assert anywhere("--db", path)("status")["tasks"] == TASKS


@pytest.mark.slow
def test_a_file_that_cannot_be_converted_stays_as_it_is(anywhere, path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(converting, "BUSY_SECONDS", 0.1)
    wb, original = anywhere("--db", path), write_original(path, schema=2)
    original.close()
    hold = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); print(*db.execute('SELECT 1 FROM runs')); input()"
    with subprocess.Popen([sys.executable, "-uc", hold, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        assert "another program has it open" in wb.fails("status")
        other.communicate(b"\n")
    assert "it has schema 2" in wb.fails("status")
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA user_version = 1; UPDATE tasks SET updated_at = 'noon' WHERE task_id = 'waiting'")
    before = path.read_bytes()
    assert "'noon' where a time should be" in wb.fails("status")
    assert {own.name: own.read_bytes() for own in path.parent.iterdir()} == {path.name: before}
