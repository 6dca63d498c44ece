import hashlib
import io
import json
import shlex
import sqlite3
import stat
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from botboard.cli.workboard.main import main
from botboard.client import BoardError
from tests.support.process import BOTBOARD, dead_proxies, run

CONTRACT = "--title 'A title' --goal g --scope s --expected-output e --model m --effort low"


class Workboard:
    def __init__(self, capsys, monkeypatch, *where):
        self.capsys, self.monkeypatch, self.where = capsys, monkeypatch, where

    def text(self, line, code=0):
        assert main([*self.where, *shlex.split(line)]) == code, self.capsys.readouterr()
        out, err = self.capsys.readouterr()
        assert not code or (out == "" and err.startswith("agent-workboard: ") and err.count("\n") == 1)
        return err if code else out

    def __call__(self, line):
        return json.loads(self.text(f"{line} --json"))

    def fails(self, line):
        return self.text(line, 2)

    def add(self, task_id, more=""):
        return self(f"task add --run-id r --task-id {shlex.quote(task_id)} {CONTRACT} {more}")

    def states(self):
        return {task["task_id"]: task["status"] for task in self("status")["tasks"]}

    def hook(self, **event):
        self.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(event).encode())))
        return json.loads(self.text("hook") or "null")


@pytest.fixture
def anywhere(capsys, monkeypatch, home):
    monkeypatch.chdir(home)
    monkeypatch.delenv("WORKBOARD_DB", raising=False)
    return lambda *where: Workboard(capsys, monkeypatch, *map(str, where))


@pytest.fixture
def private(anywhere):
    board = anywhere()
    board("run start --title Run --run-id r --session-id s")
    return board


@pytest.fixture(params=["file", "url"])
def wb(request, anywhere):
    """The same verbs have to work on both."""
    board = anywhere("--db", request.getfixturevalue("server").url) if request.param == "url" else anywhere()
    board("run start --title Run --run-id r --session-id s")
    return board


def test_a_child_reads_its_whole_contract(wb):
    wb.add("first")
    lists = """--inputs-json '["a.py", {"n": 1}]' --acceptance-json '["passes"]' --depends-on first"""
    wb.add("a", f"{lists} --branch b --goal 'One\n## Two \x1b[2J'")
    assert wb("task show --task-id a")["task"] == wb("status --task-id a")["tasks"][0]
    facts, _, sections = wb.text("task show --task-id a").partition("## ")
    assert {"# A title", "- Status: pending", "- Model: m", "- Branch: b"} < set(facts.splitlines())
    assert sections.split("\n\n## ") == [
        "Goal\n\nOne\n\\## Two \\x1b[2J",
        "Scope\n\ns",
        'Inputs\n\n- a.py\n- {"n": 1}',
        "Expected output\n\ne",
        "Acceptance checks\n\n- passes",
        "Dependencies\n\n- first\n",
    ]
    assert all("no task" in wb.fails(f"task show --task-id {name}") for name in ("b", "''"))


def test_a_parent_and_its_child(wb, home):
    assert set(wb.add("a", """--inputs-json '["in"]' --acceptance-json '["passes"]' --branch b""")) == {
        "database",
        "run_id",
        "task_id",
        "status",
    }
    assert wb.add("b", "--depends-on a --parent-task-id a")["status"] == "pending"
    assert "Allowed: cancel" in wb.fails("task claim --task-id b --agent-id kid")
    assert wb("task bind --task-id a --agent-id /root/Kid --agent-type worker") == {
        "task_id": "a",
        "agent_id": "/root/Kid",
        "status": "launched",
    }
    assert "belongs to '/root/Kid'" in wb.fails("task claim --task-id a --agent-id root-kid")
    claimed = wb("task claim --task-id a --agent-id /root/Kid")
    assert (
        1790
        < time.mktime(time.strptime(claimed["lease_expires_at"], "%Y-%m-%dT%H:%M:%S+00:00"))
        - time.mktime(time.gmtime())
        <= 1800
    )
    assert wb("task bind --task-id a --agent-id /root/Kid")["status"] == "running"
    assert set(wb("task heartbeat --task-id a --agent-id /root/Kid --progress half")) == {
        "task_id",
        "status",
        "lease_expires_at",
    }
    for agent in ("other", "''"):
        wb.fails(f"task complete --task-id a --agent-id {agent} --summary x")
    (home / "f.py").write_text("code")
    done = wb(
        "task complete --task-id a --agent-id /root/Kid --summary 'Did it\n## Blocker'"
        " --validation ok --changed-file f.py --validation-file gone"
    )
    assert (set(done), done["made_ready"]) == ({"task_id", "status", "handoff", "made_ready"}, ["b"])
    handoff = Path(done["handoff"]).read_text()
    assert [line[3:] for line in handoff.splitlines() if line.startswith("## ")] == [
        *("Goal", "Scope", "Inputs", "Expected output", "Acceptance checks", "Dependencies", "Result", "Validation"),
        *("Artifact references", "Blocker", "Next action"),
    ]
    assert f"- changed_file: f.py (sha256 {hashlib.sha256(b'code').hexdigest()})\n- validation: gone\n" in handoff
    assert "Allowed: nothing" in wb.fails("task cancel --task-id a --reason x")

    task = wb("status --task-id a")["tasks"][0]
    assert {key: value for key, value in task.items() if not key.endswith("ed_at")} == {
        "task_id": "a",
        "run_id": "r",
        "parent_task_id": None,
        "title": "A title",
        "goal": "g",
        "scope": "s",
        "inputs": ["in"],
        "expected_output": "e",
        "acceptance": ["passes"],
        "model": "m",
        "effort": "low",
        "worktree": None,
        "branch": "b",
        "assigned_agent_id": "/root/Kid",
        "agent_type": "worker",
        "status": "completed",
        "lease_expires_at": None,
        "blocker": None,
        "next_action": None,
        "summary": "Did it\n## Blocker",
        "validation": ["ok"],
        "dependencies": [],
    }
    assert wb.text("status --active --run-id r") == "b\tready\tm/low\tA title\n"
    assert wb("status --task-id unknown")["count"] == 0

    wb.fails("export --task-id b --to out.md")
    assert Path(wb("export --task-id a --to docs/notes/")["exported"]).read_text() == handoff
    assert "--force" in wb.fails("export --task-id a --to docs/notes")
    wb("export --task-id a --to docs/notes/a.md --force")


def test_a_task_is_stale_only_through_reconcile_and_comes_back_only_through_retry(wb):
    wb.add("a")
    wb("task claim --task-id a --agent-id kid --lease-minutes 1e-9")
    assert wb.states() == {"a": "running"}
    wb.fails("task claim --task-id a --agent-id other")
    wb("task heartbeat --task-id a --agent-id kid --lease-minutes 1e-9")
    assert (wb("reconcile"), wb("reconcile")["stale"]) == ({"stale": ["a"], "made_ready": []}, [])
    for line in ("claim --agent-id other", "heartbeat --agent-id kid", "complete --agent-id kid --summary x"):
        assert "Allowed: retry, cancel" in wb.fails(f"task {line} --task-id a")
    assert wb("task retry --task-id a") == {"task_id": "a", "status": "ready"}
    assert "taken from 'kid'" in wb.fails("task complete --task-id a --agent-id kid --summary late")
    handoff = Path(wb("task block --task-id a --reason 'No key' --next-action Ask")["handoff"])
    assert "## Blocker\n\nNo key" in handoff.read_text()
    handoff.unlink()
    wb("reconcile")
    assert "## Next action\n\nAsk" in handoff.read_text()
    wb("task retry --task-id a")
    assert not handoff.exists()
    assert "handoff" in wb("task cancel --task-id a --reason enough")
    assert wb("task cancel --task-id a --reason again") == {"task_id": "a", "status": "cancelled"}


def test_hooks(wb):
    for number in range(10):
        wb.add(f"t{number}")
    wb("task claim --task-id t9 --agent-id kid")
    context = wb.hook(hook_event_name="SessionStart")["hookSpecificOutput"]["additionalContext"].splitlines()
    assert (len(context), context[1]) == (9, "- t9 [running] A title")
    assert (
        "WORKBOARD_TASK_ID"
        in wb.hook(hook_event_name="SubagentStart", agent_id="kid")["hookSpecificOutput"]["additionalContext"]
    )
    assert (
        wb.hook(hook_event_name="SubagentStop", agent_id="idle")
        == wb.hook(hook_event_name="SubagentStop", cwd="/no/such")
        == {}
    )
    assert wb.hook(hook_event_name="SubagentStop", agent_id="kid")["decision"] == "block"
    assert wb.hook(hook_event_name="SubagentStop", agent_id="kid", stop_hook_active=True) == {}
    assert wb.states()["t9"] == "stale"
    assert wb.hook(hook_event_name="Other") is None


def test_gc(wb):
    wb.add("a")
    wb.add("b", "--depends-on a")
    handoffs = [wb(f"task complete --task-id {name} --summary x")["handoff"] for name in "ab"]
    assert wb("gc --older-than 1") == {"deleted_tasks": [], "deleted_runs": 0, "deleted_handoffs": []}
    assert wb.hook(hook_event_name="SessionEnd", session_id="s") is None
    assert wb("gc --older-than 0") == {"deleted_tasks": ["b"], "deleted_runs": 0, "deleted_handoffs": handoffs[1:]}
    assert wb("gc --older-than 0") == {"deleted_tasks": ["a"], "deleted_runs": 1, "deleted_handoffs": handoffs[:1]}
    assert wb.states() == {}
    wb.fails("gc --older-than -1")


def test_values_that_json_cannot_carry_are_refused_by_name(wb):
    for more, named in (
        ("--inputs-json [1e999]", "--inputs-json"),
        (r"""--inputs-json '[{"x\u0000": 1}]'""", "`inputs`"),
    ):
        assert named in wb.fails(f"task add --run-id r {CONTRACT} {more}")
    assert "--older-than" in wb.fails("gc --older-than nan")


def test_gc_deletes_from_a_file_and_only_hides_on_a_board(private, anywhere, server):
    shared = anywhere("--db", server.url)
    shared("run start --title Run --run-id r")
    for board in (private, shared):
        board.add("a")
        board("task cancel --task-id a --reason x")
        board("gc --older-than 0")
    with closing(sqlite3.connect(private("init")["database"])) as db:
        assert db.execute("SELECT (SELECT count(*) FROM tasks), (SELECT count(*) FROM task_events)").fetchone() == (
            0,
            0,
        )
        assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    assert len(server.client().request("GET", "/api/tasks/a")["events"]) == 2


def test_on_a_board_both_vocabularies_see_one_task_and_next_leaves_it_alone(anywhere, server):
    wb = anywhere("--db", server.url)
    wb("run start --title Run --run-id r")
    wb.add("a")
    assert server.client("idle").request("POST", "/api/tasks/next") == {"task": None}
    wb("task bind --task-id a --agent-id kid")
    kid = server.client("kid")
    assert kid.thread(kid.request("POST", "/api/tasks/a/claim")["task"]["thread_id"])[0]["meta"] == {"task": "a"}
    assert "belongs to 'kid'" in wb.fails("task complete --task-id a --agent-id another --summary late")
    with pytest.raises(BoardError, match=r"403.*another's run"):
        server.client("other").request("POST", "/api/workboard/complete", body={"task_id": "a", "summary": "late"})
    kid.request("POST", "/api/tasks/a/update", body={"status": "blocked", "body": "For now"})
    assert "has claimed it" in wb.fails("task retry --task-id a")
    kid.request("POST", "/api/tasks/a/update", body={"status": "in_progress"})
    kid.request("POST", "/api/tasks/a/update", body={"status": "done", "body": "From the other side"})
    assert "From the other side" in Path(wb("export --task-id a --to a.md")["exported"]).read_text()


def test_a_servers_file_is_refused_and_a_private_one_can_be_served(private, anywhere, start_server):
    private.add("a")
    server = start_server(db=Path(private("init")["database"]))
    assert f"give {server.url} as --db" in private.fails("status")
    assert server.client().request("GET", "/api/tasks/a")["task"]["thread_id"] == 1
    server.stop()
    assert private.states() == {"a": "ready"}


def test_worktrees_share_one_private_file_that_git_does_not_track(anywhere, home):
    identity = "-c user.name=t -c user.email=t@example.invalid"
    script = f"git init -q repo && cd repo && git {identity} commit -q --allow-empty -m x"
    script += " && git worktree add -q ../linked && mkdir ../linked/sub"
    assert run(home, "sh", "-c", script).returncode == 0
    first, second = (anywhere("--cwd", home / folder)("init") for folder in ("repo", "linked/sub"))
    database = home / "repo/.git/codex/workboard.sqlite3"
    assert (
        (first["database"], first["storage_kind"])
        == (second["database"], second["storage_kind"])
        == (str(database), "git")
    )
    assert [stat.S_IMODE(path.stat().st_mode) for path in (database, database.parent)] == [0o600, 0o700]
    assert run(home / "repo", "git", "status", "--porcelain").stdout == ""
    outside = anywhere()("init")
    digest = hashlib.sha256(str(home).encode()).hexdigest()
    assert (outside["storage_kind"], outside["database"]) == (
        "directory",
        f"{home}/.codex/orchestration/projects/{digest}/workboard.sqlite3",
    )


def test_a_folder_of_ones_own_keeps_its_permissions_and_a_foreign_file_is_refused(anywhere, home):
    home.chmod(0o755)
    anywhere("--db", "mine.db")("init")
    assert stat.S_IMODE(home.stat().st_mode) == 0o755
    (home / "notes.txt").write_text("text")
    assert "not a SQLite database" in anywhere("--db", "notes.txt").fails("init")


@pytest.mark.parametrize("task_id", ["../../escape", "/etc/x", "A", "next", "a b\nc", "数据"])
def test_an_id_never_becomes_a_path(private, task_id):
    private.add("a")
    private.add(task_id)
    handoff = Path(private(f"task cancel --task-id {shlex.quote(task_id)} --reason x")["handoff"])
    assert handoff.parent == Path(private("init")["database"]).with_name("handoffs")
    assert (stat.S_IMODE(handoff.stat().st_mode), private.states()) == (0o600, {"a": "ready", task_id: "cancelled"})
    assert "is taken" in private.fails(f"task add --run-id r --task-id {shlex.quote(task_id)} {CONTRACT}")


def test_validation_as_json_wins_and_bad_json_completes_nothing(private):
    private.add("a")
    complete = "task complete --task-id a --summary x --validation plain --validation-json"
    for bad in ("'[1,'", "'{}'"):
        assert "--validation-json" in private.fails(f"{complete} {bad}")
    assert private.states() == {"a": "ready"}
    private(f"""{complete} '["lint", {{"tests": 3}}]'""")
    assert private("status")["tasks"][0]["validation"] == ["lint", {"tests": 3}]


# Put together here, so that no scanner takes this file for a leak.
SECRETS = [
    "ghp" + "_" + "a1" * 18,
    "sk-ant" + "-api03-" + "a1" * 15,
    "AKIA" + "A1" * 8,
    "-----BEGIN OPENSSH PRIVATE" + " KEY-----",
    "Authorization: Bearer " + "a1" * 12,
    "postgres://app:" + "hunter22@db/x",
    "DB_PASSWORD=" + "correct1horse2",
    "bb_" + "x" * 43,
]


@pytest.mark.parametrize("secret", SECRETS)
def test_a_credential_is_refused_by_field_and_not_repeated(private, secret):
    private.add("a")
    quoted, listed = shlex.quote(f"use {secret}"), shlex.quote(json.dumps([f"line\n{secret}"]))
    for field, line in (
        ("goal", f"task add --run-id r {CONTRACT} --goal {quoted}"),
        ("inputs", f"task add --run-id r {CONTRACT} --inputs-json {listed}"),
        ("validation", f"task complete --task-id a --summary x --validation {quoted}"),
        ("next_action", f"task block --task-id a --reason x --next-action {quoted}"),
    ):
        refusal = private.fails(line)
        assert (f"`{field}`" in refusal, secret in refusal) == (True, False)


@pytest.mark.parametrize(
    "text",
    [
        "the token expires; password: required",
        "commit " + "a1" * 20,
        "task-queue-for-the-uploader-2",
        "token=$GH_TOKEN",
        "see token: src/auth/v2/token.py",
        "https://e.example:8080/a@b",
    ],
)
def test_talk_of_credentials_is_not_refused(private, text):
    private.add("a", f"--goal {shlex.quote(text)}")


def test_a_contract_file_as_people_save_it(private, home):
    contract = {
        "title": "Café",
        "goal": "g",
        "scope": "s",
        "expected_output": "e",
        "model": "m",
        "effort": "low",
        "branch": None,
    }
    for encoding in ("utf-8-sig", "utf-16"):
        (home / "c.json").write_text(json.dumps(contract, ensure_ascii=False, indent=1).replace("\n", "\r\n"), encoding)
        task_id = private("task add --run-id r --contract-file c.json --model large")["task_id"]
        assert private.text(f"status --task-id {task_id}") == f"{task_id}\tready\tlarge/low\tCafé\n"
    for wrong, named in (
        ({"gaol": "x"}, "'gaol'"),
        ({"inputs": "x"}, "`inputs`"),
        ({"goal": "x" * 4001}, "4000"),
        ({"scope": " "}, "--scope"),
    ):
        (home / "c.json").write_text(json.dumps(contract | wrong))
        assert named in private.fails("task add --run-id r --contract-file c.json")


@pytest.mark.slow
def test_the_skills_examples_run(server, home):
    assert run(home, BOTBOARD, "skills").returncode == 0
    skills = home / ".agents/skills"
    server.client("peer")
    server.client("lead").request("POST", "/api/tasks", body={"id": "t", "title": "x"})
    variables = {"AGENTBOARD_URL": server.url, "AGENT_ID": "ada", "TASK": "t", "PEER": "peer"} | dead_proxies()
    for page in ("agentboard/SKILL.md", "agentboard/references/assigning.md", "agent-workboard/SKILL.md"):
        examples = [part.partition("```")[0] for part in (skills / page).read_text().split("```sh\n")[1:]]
        result = run(home, "sh", "-ec", "\n".join(examples), **variables)
        assert (len(examples) > 3, result.returncode, result.stderr) == (True, 0, "")
    for python in ([sys.executable], [sys.executable, "-S"]):
        result = run(home, *python, skills / "agent-workboard/scripts/workboard.py", "--cwd", home, "status")
        assert result.stdout == "fix\tcompleted\tsmall/medium\tFix the rename\n"
