import json
import shlex
import signal
import socket
import ssl
import stat
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from botboard.cli.agentboard.main import main
from botboard.client import BoardError
from tests.keeper.bots import commit, make_repository
from tests.support.process import BOTBOARD, environment, run
from tests.tasks.test_quota import report

AGENTBOARD = BOTBOARD.with_name("agentboard")
COMMIT = "a" * 40


class Agent:
    def __init__(self, home, url, handle, **variables):
        self.home = home
        self.variables = {
            "AGENTBOARD_URL": url,
            "AGENT_ID": handle,
            "AGENTBOARD_MODEL": "m1",
            "AGENTBOARD_HARNESS": "codex",
        } | variables

    def text(self, line, stdin="", **variables):
        result = run(self.home, AGENTBOARD, *shlex.split(line), stdin=stdin, **self.variables | variables)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def __call__(self, line, **options):
        return json.loads(self.text(f"{line} --json", **options))

    def fails(self, line, **variables):
        result = run(self.home, AGENTBOARD, *shlex.split(line), **self.variables | variables)
        error = json.loads(result.stderr)["error"]
        assert (result.stdout, set(error)) == ("", {"code", "message"})
        return result.returncode, error["code"]

    def watch(self, line):
        command = [AGENTBOARD, *line.split(), "--json"]
        return subprocess.Popen(command, env=environment(self.home, **self.variables), stdout=subprocess.PIPE)


@pytest.fixture
def agent(server, home):
    def registered(handle):
        new = Agent(home, server.url, handle)
        new("agent register")
        return new

    return registered


@pytest.mark.slow
def test_registering(start_server, home):
    server = start_server(BOT_BOARD_INVITE_CODE="code")
    ada = Agent(home, server.url, "ada")
    assert ada("meta")["schema_version"] >= 5
    assert ada.fails("task create --title x") == ada.fails("agent register") == (2, "invalid_context")
    first = ada("agent register --capability py,go --host box --backend tmux", BOT_BOARD_INVITE_CODE="code")["agent"]
    assert set(first) == {
        *("id", "name", "harness", "model", "host", "capabilities", "metadata", "reported_status", "current_task_id"),
        *("last_heartbeat", "created_at", "updated_at", "stale"),
    }
    assert (first["name"], first["capabilities"], first["stale"]) == ("ada", ["go", "py"], True)
    again = ada("agent register --name 'Ada on box' --model m2")["agent"]
    assert (again["name"], again["model"], again["host"], again["harness"]) == ("Ada on box", "m2", "box", "codex")
    assert (
        ada.fails("agent register --harness claude")
        == ada.fails("--harness claude task create --title x")
        == (4, "conflict")
    )
    assert [stat.S_IMODE(path.stat().st_mode) for path in home.rglob("*.token")] == [0o600]

    token = server.client("bob", invite_code="code").token
    assert ada.fails("task create --title x", AGENTBOARD_TOKEN=token) == (2, "invalid_context")
    (home / ".config/bot_board/bob.token").write_text(token)
    assert ada("--agent bob agent register")["agent"]["id"] == "bob"
    ada("agent heartbeat --status busy")
    assert [(one["id"], one["stale"]) for one in ada("agent list --status busy")["agents"]] == [("ada", False)]
    assert ada("agent show ada --stale-after 1ms")["agent"]["stale"] is True
    assert ada("agent list --harness claude")["agents"] == []


def test_a_task_from_creation_to_done(agent, home):
    ada, bob = agent("ada"), agent("bob")
    assert set(ada("task create --id t --title 'Fix it' --label a,b --priority 1 --repo o/r")) == {"task", "event_id"}
    ada("task edit t --description Details --revision 1")
    ada("task assign t --to ada")
    assert bob.fails("task claim t") == (4, "conflict")
    ada("task claim t")
    ada("task renew t", AGENTBOARD_CLAIM_TTL="1h30m")
    assert ada("agent heartbeat --status busy --task t")["agent"]["current_task_id"] == "t"
    assert ada.fails("task update t --status blocked") == (2, "invalid_input")
    ada("task update t --status blocked --body 'No key'")
    ada("task update t --status review --body Ready")
    assert ada("task link t --pr https://github.com/o/r/pull/7")["task"]["pr_url"].endswith("/7")
    (home / "change.html").write_text("\ufeff<!doctype html>\r\n<p>hi")
    push = "doc push t --file change.html --kind openspec --proposal c --title Change"
    push += f" --pr https://github.com/o/r/pull/7 --commit {COMMIT}"
    assert (ada(push)["idempotent"], ada(push)["idempotent"]) == (False, True)
    assert ada("doc list t")["documents"][0]["viewer_url"] == "/documents/1"
    assert set(ada("task handoff t --to bob --body Yours")) == {"task", "event_id", "message_id"}
    bob("--ttl 1ms task claim t")
    assert bob.fails("task release t") == (4, "conflict")
    ada("task release t --expired")
    bob("task claim t --ttl 1ms")
    ada("task reclaim t")
    ada("task update t --status done --body Delivered --model m2")
    shown = ada("task show t")
    assert set(shown) == {"task", "wait", "events", "documents", "next_cursor"}
    assert " ".join(event["kind"] for event in shown["events"]) == (
        "create edit assign claim renew update update link note handoff claim release claim reclaim update"
    )
    assert [(event["model"], event["harness"]) for event in shown["events"][-2:]] == [("m1", "codex"), ("m2", "codex")]
    assert ada.text("task list --owner ada").splitlines() == [
        "ID  STATUS  PRIORITY  OWNER  CLAIM  TITLE",
        "t   done    1         ada    -      Fix it",
    ]
    assert "Delivered" in ada.text("task show t")


@pytest.mark.slow
def test_mail(agent, server):
    ada, bob = agent("ada"), agent("bob")
    ada("task create --id t --title x")
    ada("task assign t --to bob")
    comment = ada("msg send --task t --body 'a comment'")["message"]
    direct = ada("msg send --to bob --task t --body 'a \x1b[2Jword'")["message"]
    assert direct | {"created_at": ""} == {
        "id": comment["id"] + 1,
        "kind": "note",
        "sender_id": "ada",
        "model": "m1",
        "harness": "codex",
        "recipient_id": "bob",
        "task_id": "t",
        "body": "a \x1b[2Jword",
        "created_at": "",
        "read_at": None,
        "read_model": None,
        "read_harness": None,
    }
    assert bob("msg list --unread")["messages"] == [direct]
    assert bob("msg list --task t")["messages"] == [comment, direct]
    assert "\x1b" not in bob.text("msg list")
    assert ada.fails(f"msg read {direct['id']}") == bob.fails(f"msg read {comment['id']}") == (4, "conflict")
    read = bob(f"msg read {direct['id']}")["message"]
    assert (read["read_model"], bob(f"msg read {direct['id']} --model m2")["message"]) == ("m1", read)
    assert (bob("msg list --unread")["messages"], ada("msg list --to bob")["messages"]) == ([], [read])
    assert server.client().thread(1)[-1]["body"] == "a comment"
    assert ada.fails("msg send --to nobody --body x") == ada.fails("msg send --body x") == (2, "invalid_input")


def test_context_and_quota(agent, home):
    ada = agent("ada")
    (home / "detail.md").write_text("The détail\r\n", encoding="utf-16")
    ada(
        "context publish --key a --repo o/r --summary 'rename fails' --detail-file detail.md --evidence https://e.example"
    )
    ada(f"context publish --key b --repo o/r --summary 'rename works' --commit {COMMIT} --link contradicts:1")
    searched = ada("context search 'rename fails' --repo o/r")
    assert (set(searched), searched["limit"], searched["entries"][0]["score"] > 0) == (
        {"entries", "backend", "limit"},
        50,
        True,
    )
    shown = ada("context show 1")
    assert (shown["entry"]["detail"], len(shown["links"]), shown["links_more"]) == ("The détail", 1, False)
    assert ada("context feed --repo o/r --limit 1")["more"] is True
    assert ada("context ack 1") == {"acknowledged": 1}
    assert "rename works" in ada.text("context feed --repo o/r")

    (home / "quota.json").write_text("\ufeff" + json.dumps(report(), indent=1))
    assert (
        ada("quota push --file quota.json")["idempotent"],
        ada("quota push", stdin=json.dumps(report()))["idempotent"],
    ) == (False, True)
    assert "Five hours 40% used" in ada.text("quota list --provider acme")


@pytest.mark.slow
def test_a_message_keeps_its_kind(agent):
    ada, bob = agent("ada"), agent("bob")
    ada("task create --id t --title x")
    for flags in ("--to bob --kind note", "--to bob --task t --kind task_order", "--task t --kind task_order"):
        assert ada(f"msg send {flags} --body x")["message"]["kind"] == flags.split()[-1]
    assert [message["kind"] for message in bob("msg list")["messages"]] == ["note", "task_order"]
    assert ada.fails("msg send --to bob --body x --kind shout") == (2, "invalid_input")


@pytest.mark.slow
def test_a_commit_is_looked_up_in_the_checkout(agent, home):
    ada = agent("ada")
    publish = "context publish --repo o/r --summary s --key"
    assert ada.fails(f"{publish} k --commit abc1234") == (2, "invalid_input")
    (make_repository(home / "checkout") / ".git").rename(home / ".git")
    (home / ".git/info/exclude").write_text("*\n!page.html\n")
    full = commit(home, {"page.html": "<html>"})
    for key, typed in enumerate((full[:7], full[:12].upper(), full.upper(), "HEAD")):
        assert ada(f"{publish} k{key} --commit {typed}")["entry"]["source_revision"] == full
    ada("task create --id t --title x")
    ada("task claim t")
    assert ada(f"doc push t --file page.html --title T --commit {full[:7]}")["document"]["source_revision"] == full
    for typed in ("0000000", "HEAD:page.html", "--all"):
        assert ada.fails(f"{publish} k --commit={typed}") == (2, "invalid_input")


def test_a_limit_is_met_across_the_boards_byte_cap(agent, server):
    ada, maker = agent("ada"), server.client("maker")
    for number in range(7):
        maker.request("POST", "/api/tasks", body={"id": f"t{number}", "title": "x", "description": "x" * 15_000})
    first = ada("task list --limit 5")
    rest = ada(f"task list --cursor {first['next_cursor']}")
    assert (len(first["tasks"]), len(rest["tasks"]), rest["next_cursor"]) == (5, 2, None)
    assert ada.fails(f"task list --status open --cursor {first['next_cursor']}") == (2, "invalid_input")


def test_exit_codes(agent, server):
    ada = agent("ada")
    for line in ("task show missing", "task show ../me", "msg read 9", "context show 9", "agent show nobody"):
        assert ada.fails(line) == (3, "not_found")
    for line in (
        "task",
        "task list --colour red",
        "task list --limit 0",
        "task list --status new",
        "--ttl 5x task claim t",
        "quota push --file none",
    ):
        assert ada.fails(line) == (2, "invalid_input")
    assert ada.fails("task watch", AGENT_ID="") == (2, "invalid_context")
    server.stop()
    assert ada.fails("task list") == ada.fails("task watch") == (1, "unavailable")


# By exit code. ada has the task `mine`, `given` is assigned to cy, and bob is the one who calls.
REFUSED_AS_IN_THE_ORIGINAL = {
    2: (
        "--agent stranger task create --title x",
        "task create --title ''",
        "task create --title x --id 'No Slug'",
        "task create --title x --priority -1",
        "task create --title x --pr https://example.com/o/r/pulls",
        "task assign free --to stranger",
        "task handoff his --to stranger --body x",
        "task update his",
        "task update his --status blocked",
        "task list --cursor nonsense",
        "msg send --to stranger --body x",
        "agent heartbeat --status asleep",
        "doc push his --file note.txt --title x",
        "doc push his --file page.html --title x --kind other",
        "context publish --key k2 --repo o/r --summary s --kind RUMOUR",
        "context publish --key k2 --repo o/r --summary s --evidence http://e.example",
        "context publish --key k2 --repo o/other --summary s --link supports:1",
        "context search x --repo o/r --limit 101",
        "quota push --file note.txt",
    ),
    3: (
        "task claim missing",
        "task update missing --body x",
        "msg send --task missing --body x",
        "msg read 999",
        "doc list missing",
        "doc push missing --file page.html --title x",
        "context show 999",
        "context ack 999",
    ),
    4: (
        "task create --id free --title x",
        "--harness other task create --title x",
        "task edit free --title y --revision 7",
        "task claim his",
        "task claim mine",
        "task claim given",
        "task assign given --to bob",
        "task assign mine --to bob",
        "task edit mine --title y",
        "task link mine --pr https://github.com/o/r/pull/1",
        "task renew mine",
        "task renew free",
        "task update mine --body x",
        "task update mine --status cancelled",
        "task update free --status done",
        "task update his --status open",
        "task update his --status assigned",
        "task update over --status cancelled",
        "task edit over --title y",
        "task release mine",
        "task release mine --expired",
        "task release free",
        "task reclaim mine",
        "task reclaim free",
        "task handoff mine --to cy --body x",
        "agent heartbeat --status busy --task mine",
        "msg read {message}",
        "doc push mine --file page.html --title x",
        "context publish --key k --repo o/r --summary changed",
    ),
}


@pytest.mark.slow
def test_each_refusal_has_the_originals_exit_code(agent, home, monkeypatch, capsys):
    ada, bob, _ = agent("ada"), agent("bob"), agent("cy")
    (home / "page.html").write_text("<html>")
    (home / "note.txt").write_text("plain")
    monkeypatch.chdir(home)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    for name, value in bob.variables.items():
        monkeypatch.setenv(name, value)

    def exit_code(line):
        return main(shlex.split(line))

    setup = [f"task create --id {name} --title x" for name in ("free", "mine", "his", "given", "over")]
    setup += ["--agent ada task claim mine", "task claim his", "--agent ada task assign given --to cy"]
    setup += ["task update over --status cancelled", "context publish --key k --repo o/r --summary s"]
    assert set(map(exit_code, setup)) == {0}, capsys.readouterr().err
    message = ada("msg send --to cy --body x")["message"]["id"]
    wanted = {line: code for code, lines in REFUSED_AS_IN_THE_ORIGINAL.items() for line in lines}
    assert {line: exit_code(line.format(message=message)) for line in wanted} == wanted
    pushes = [exit_code(f"doc push his --file page.html --title 'Version {number}'") for number in range(101)]
    assert pushes == [0] * 100 + [2]


def test_the_originals_binary_is_told_which_command_to_use(server):
    with pytest.raises(BoardError, match="`agentboard` command that comes with botboard") as refusal:
        server.client().request("GET", "/api/v1/tasks")
    assert refusal.value.status == 404


@pytest.mark.parametrize(
    ("status", "tries", "code"), [(429, 4, "rate_limited"), (503, 1, "unavailable"), (302, 1, "unavailable")]
)
def test_only_a_429_is_tried_again_and_only_three_times(home, status, tries, code):
    requests = []

    class Refuser(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(b'{"error": "no"}')

    with HTTPServer(("127.0.0.1", 0), Refuser) as stand_in:
        threading.Thread(target=stand_in.serve_forever, args=(0.01,), daemon=True).start()
        assert Agent(home, f"http://127.0.0.1:{stand_in.server_port}", "ada").fails("meta") == (1, code)
        stand_in.shutdown()
    assert requests == ["/api/meta"] * tries


@pytest.mark.slow
def test_a_watch_follows_changes_and_a_restart_and_ends_cleanly(agent, server):
    ada, bob = agent("ada"), agent("bob")

    def snapshot(process, reason):
        while (line := json.loads(process.stdout.readline()))["reason"] != reason:
            assert line["reason"] == "fallback"
        return line

    with ada.watch("task watch --owner ada") as tasks, ada.watch("msg list --watch --unread") as mail:
        try:
            first = snapshot(tasks, "initial")
            assert first | {"observed_at": ""} == {
                "topic": "ab_tasks",
                "kind": "snapshot",
                "reason": "initial",
                "observed_at": "",
                "tasks": [],
                "next_cursor": None,
            }
            assert snapshot(mail, "initial")["topic"] == "ab_messages"
            bob("task create --id t --title x")
            bob("task assign t --to ada")
            assert [task["id"] for task in snapshot(tasks, "change")["tasks"]] == ["t"]
            sent = bob("msg send --to ada --body hi")["message"]
            assert snapshot(mail, "change")["messages"] == [sent]
            ada(f"msg read {sent['id']}")
            assert snapshot(mail, "change")["messages"] == []
            server.stop(signal.SIGKILL)
            server.start()
            assert snapshot(tasks, "reconnect")["tasks"] == snapshot(tasks, "fallback")["tasks"] != []
        finally:
            tasks.send_signal(signal.SIGINT)
            mail.send_signal(signal.SIGTERM)
        assert (tasks.wait(10), mail.wait(10)) == (0, 0)


def test_the_ca_file_against_a_real_tls_listener(server, home):
    make = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=board -addext subjectAltName=IP:127.0.0.1"
    assert run(home, "openssl", *make.split(), "-keyout", "key.pem", "-out", "ca.pem").returncode == 0
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(home / "ca.pem", home / "key.pem")

    def relay(listener):
        while listener.fileno() >= 0:
            with (
                suppress(OSError),
                listener.accept()[0] as caller,
                socket.create_connection(("127.0.0.1", server.port)) as board,
            ):
                board.sendall(caller.recv(65536).replace(b"\r\n\r\n", b"\r\nConnection: close\r\n\r\n"))
                caller.sendall(board.makefile("rb").read())

    with context.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True) as listener:
        threading.Thread(target=relay, args=(listener,), daemon=True).start()
        ada = Agent(home, f"https://127.0.0.1:{listener.getsockname()[1]}", "ada")
        assert ada.fails("meta") == (1, "unavailable")
        assert ada.fails("meta --ca-file missing.pem") == (2, "invalid_input")
        assert ada("meta", AGENTBOARD_CA_FILE="ca.pem")["api_version"] == 1


def test_the_commands_start_without_the_servers_libraries(home):
    script = "import sys; from botboard.cli.{}.main import main; main({})"
    script += "; print({{'aiohttp', 'asyncio'}} & set(sys.modules))"
    for name, words in (("agentboard", ["meta", "--url=:"]), ("workboard", ["run", "start", "--title=x"])):
        assert run(home, sys.executable, "-c", script.format(name, words)).stdout.endswith("set()\n")
