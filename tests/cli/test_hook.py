"""`botboard hook` as a coding CLI runs it."""

import json
import os
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.process import BOTBOARD, run


@pytest.fixture
def hook(server, home):
    def call(moment, session="s1", cli="claude", event=None, **variables):
        sent = json.dumps({"session_id": session, "cwd": str(home), "hook_event_name": moment} | (event or {}))
        variables = {"BOT_BOARD_HOOK_TIMEOUT": "30"} | variables
        done = run(home, BOTBOARD, "hook", cli, moment, "--url", server.url, stdin=sent, **variables)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    assert run(home, BOTBOARD, "connect", "claude", "--url", server.url).returncode == 0
    return call


def key_in(printed):
    return re.search(r"You are (\S+) on", printed)[1]


def test_a_session_from_start_to_stop(hook, server, home):
    bob, started = server.client("bob"), hook("start", CLAUDE_ENV_FILE=str(home / "env"))
    key = key_in(json.loads(started)["hookSpecificOutput"]["additionalContext"])
    other = key_in(hook("start", "s2"))
    assert (hook("prompt"), hook("tool"), hook("stop")) == ("", "", "")
    asked = bob.say(f"@{key} which way?")
    assert (hook("tool", "s2"), hook("tool", event={"agent_id": "a subagent"})) == ("", "")
    with ThreadPoolExecutor() as pool:
        assert "".join(pool.map(hook, ["tool"] * 3)).count("which way?") == 1
    assert (json.loads(hook("stop"))["decision"], hook("stop")) == ("block", "")

    assert run(home, "sh", "-c", f". ./env; botboard claim {asked['id']}; agentboard task list").stderr == ""
    assert run(home, BOTBOARD, "--url", server.url, "--as", other, "claim", asked["id"]).returncode == 1
    assert hook("compact") == ""
    again = hook("tool")
    assert (key_in(again), "thread-1 (in_progress" in again, hook("tool")) == (key, True, "")


def test_a_launched_bots_own_token_wins(hook, server):
    launched = {"BOT_TURN": "1", "BOT_BOARD_URL": server.url, "BOT_BOARD_TOKEN": server.client("ada").token}
    assert key_in(hook("start", **launched)) == "ada"
    assert hook("start", **launched, BOT_HAS_HOOKS="1") == ""
    assert len(server.client().agents()) == 2


def test_cursors_forms(hook, server, home):
    run(home, BOTBOARD, "connect", "cursor", "--url", server.url)
    event = {"conversation_id": "c", "cursor_version": "3", "cwd": None, "workspace_roots": [str(home)]}
    assert hook("start", None, "claude", event) == ""
    started = json.loads(hook("start", None, "cursor", event))
    assert started["env"]["BOT_BOARD_HANDLE"] == key_in(started["additional_context"])
    server.client("bob").say(f"@{started['env']['AGENT_ID']} well?")
    assert "well?" in json.loads(hook("stop", None, "cursor", event))["followup_message"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["gone", "hung"])
def test_with_the_board_down_it_is_silent_and_the_brief_is_made_up_for(hook, server, how):
    os.kill(server.process.pid, how)
    assert hook("start", BOT_BOARD_HOOK_TIMEOUT="") == ""
    server.stop(signal.SIGKILL)
    server.start()
    assert "You are " in hook("tool")


@pytest.mark.parametrize("stdin", ["", "{", "[]", '{"session_id": {"a": "../.."}}'])
def test_no_input_makes_it_fail(home, stdin):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        variables = {"BOT_BOARD_URL": f"127.0.0.1:{silent.getsockname()[1]}", "BOT_BOARD_TOKEN": "bb_x"}
        done = run(home, BOTBOARD, "hook", stdin=stdin, **variables)
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (0, "", False)


def test_a_board_that_has_answered_once_is_waited_for(home):
    answers = {"/api/me/brief": {"text": "the brief"}, "/api/me/news": {"ids": [], "text": ""}}

    class Slowing(BaseHTTPRequestHandler):
        def do_GET(self):
            time.sleep(0 if self.command == "GET" else 1.2)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(answers[self.path.partition("?")[0]]).encode())

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.do_GET()

    with HTTPServer(("127.0.0.1", 0), Slowing) as slow, ThreadPoolExecutor() as pool:
        pool.submit(slow.serve_forever, 0.01)
        variables = {"BOT_BOARD_URL": f"127.0.0.1:{slow.server_port}", "BOT_BOARD_TOKEN": "bb_x"}
        done = run(home, BOTBOARD, "hook", "start", BOT_BOARD_HOOK_TIMEOUT="1", **variables)
        slow.shutdown()
    assert "the brief" in done.stdout
