"""The real CLIs after `botboard connect`, and the hooks that a launcher gives them. No real model is used."""

import json
import re

import pytest

from botboard.api import mcp_tools
from tests.real_clis.fake_model import INPUT_TOKENS, LIST_TOOLS
from tests.support.process import BOTBOARD, run

SECONDS = 120
# A person would trust Codex's hooks with /hooks, and a project's folder when asked.
HEADLESS = {
    "claude": "claude -p --permission-mode bypassPermissions",
    "codex": "codex exec --dangerously-bypass-hook-trust -s danger-full-access -",
    "opencode": "opencode run --auto --title t",
    "copilot": "copilot --allow-all",
    "gemini": "gemini --skip-trust --approval-mode yolo -m gemini-2.5-flash",
}
MID_TURN = "change of plan, and see @private.txt"


def key_in(request):
    return re.search(r"You are ([\w.-]+) on the message board", request)[1]


@pytest.fixture
def connect(cli, variables, box, repository):
    def connect(*words):
        done = run(box.home, BOTBOARD, "connect", cli, "--url", box.server.url, *words, cwd=repository, **variables)
        assert done.returncode == 0, done.stderr

    return connect


@pytest.fixture
def session(cli, variables, box, repository):
    def start(*words, prompt="Do your work."):
        trusted = {"COPILOT_ALLOW_ALL": "true", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        done = run(box.home, *HEADLESS[cli].split(), *words, stdin=prompt, cwd=repository, **variables, **trusted)
        assert done.returncode == 0, done.stdout + done.stderr

    return start


def states(box, message):
    return [
        own["state"] for own in box.person.request("GET", f"/api/messages/{message['id']}/deliveries")["deliveries"]
    ]


@pytest.mark.parametrize("scope", ["user", "project"])
def test_a_connected_cli_has_the_tools_and_hears_in_mid_turn(cli, scope, connect, session, box, model, repository):
    if (cli, scope) == ("codex", "project"):
        with (box.home / ".codex/config.toml").open("a") as config:
            config.write(f'[projects.{json.dumps(str(repository))}]\ntrust_level = "trusted"\n')
    connect(*["--project"] * (scope == "project"))
    sent = []

    def work_while_a_message_arrives(request):
        sent.append(box.person.say(f"@{key_in(request)} {MID_TURN}"))
        return "true"

    model.calls = [
        LIST_TOOLS,
        lambda request: ("post", {"session": key_in(request), "body": "through a tool", "channel": "ci"}),
        work_while_a_message_arrives,
        lambda request: ("post", {"session": key_in(request), "body": "will do", "reply_to": sent[0]["id"]}),
    ]
    session()
    _, first, _, third, last = model.requests
    key = key_in(first)
    assert "share a message board" in first
    assert [name for name in mcp_tools.TOOLS if not re.search(rf'botboard[_-]+{name}\b|"name":"{name}"', first)] == []
    assert [(own["author"], own["body"]) for own in box.person.read(channel="ci")] == [(key, "through a tool")]
    assert (third.count(MID_TURN), last.count(MID_TURN), last.count(f"You are {key} on")) == (1, 1, 1)
    assert "what the file holds" not in last
    assert states(box, sent[0]) == ["handled"]
    assert run(box.home, BOTBOARD, "doctor", BOT_BOARD_HOOK_TIMEOUT="20").returncode == 0


def test_an_unanswered_message_holds_the_stop_once_and_each_session_is_its_own(cli, connect, session, box, model):
    connect()
    sent = []
    model.calls = [lambda request: sent.append(box.person.say(f"@{key_in(request)} {MID_TURN}"))]
    session()
    # `opencode run` exits as soon as it is idle, so nothing can hold it.
    is_held = cli != "opencode"
    assert ["Before you stop" in request for request in model.requests] == [False, True][: 1 + is_held]
    assert states(box, sent[0]) == ["shown" if is_held else "queued"]
    session()
    assert key_in(model.requests[-1]) != key_in(model.requests[0])
    assert MID_TURN not in model.requests[-1]
    assert "what the file holds" not in "".join(model.requests)


@pytest.mark.parametrize("is_connected", [False, True])
def test_a_launched_bot_is_redirected_in_mid_run(cli, is_connected, connect, variables, box, model, repository):
    if is_connected:
        connect()
    flags = {"BOT_CODEX_FLAGS": "-s danger-full-access --dangerously-bypass-hook-trust"}
    box.start(cli, repository, "--name", "ada", **variables, **flags)
    sent = []

    def work_while_a_message_arrives(_):
        sent.append(box.person.reply(1, MID_TURN))
        return "true"

    answer = ("post", {"body": "will do", "reply_to": 2}) if is_connected else "botboard say --reply-to 2 'will do'"
    model.calls = [work_while_a_message_arrives, answer]
    box.person.say("@ada start on this")
    turn = box.turns(1, SECONDS)[0]
    assert [(own["author"], own["body"]) for own in box.person.thread(1)[2:]] == [("ada", "will do")]
    if cli in ("codex", "gemini") and not is_connected:
        # They take hooks only from the user's own settings, so the message gets a turn of its own.
        assert box.turns(2, SECONDS)[1]["message_id"] == sent[0]["id"]
    else:
        assert (model.requests[1].count(MID_TURN), model.requests[1].count("You are ada on the message")) == (1, 1)
        assert [item["why"] for item in turn["items"]] == ["mention", "mid_run"]
        assert states(box, sent[0]) == ["handled"]


def test_the_brief_comes_again_after_a_compaction(cli, connect, session, box, model, variables):
    if cli == "copilot":
        pytest.skip("it compacts by its own count of tokens, which the fake model cannot raise")
    variables["OPENCODE_CONFIG_CONTENT"] = variables.get("OPENCODE_CONFIG_CONTENT", "").replace(
        '"m": {}', '"m": {"limit": {"context": 200000, "output": 1000}}'
    )
    connect()

    def fill_the_context(request):
        key = box.server.client(token=next(box.config.glob(f"boards/*/{key_in(request)}.token")).read_text())
        key.request("POST", "/api/tasks", body={"id": "remember-me", "title": "A task"})
        key.request("POST", "/api/tasks/remember-me/claim")
        model.input_tokens = 400_000 if cli == "gemini" else 990_000
        return "true"

    def summarise(_):
        model.input_tokens = INPUT_TOKENS

    # Gemini is only told of a smaller prompt, which is all that its hook goes by.
    model.calls = [fill_the_context, (lambda _: summarise(_) or ": go on") if cli == "gemini" else summarise, ": more"]
    if cli == "claude":
        model.calls[:0] = [": one", ": two"]
    session()
    assert "remember-me (in_progress" in model.requests[-1]
