"""What each real CLI's stream comes to: events, tokens, and a true outcome. No real model is used."""

import json

import psutil
import pytest

from tests.keeper.bots import is_alive
from tests.real_clis.fake_model import INPUT_TOKENS, LAST_WORDS, OUTPUT_TOKENS, OwnTool, writing
from tests.support.process import ROOT, wait_until

SECONDS = 120


def events(box, turn=1):
    return box.person.request("GET", f"/api/turns/{turn}/events")["events"]


def test_its_events_its_model_and_its_last_words(cli, start, box, model, repository):
    model.calls, model.thinking_tokens = ["echo one$((1 + 1))", writing(cli, repository / "new.txt")], 7
    name = {"opencode": "fake/m", "gemini": "gemini-2.5-pro", "claude": "claude-opus-4-5"}.get(cli, "chosen")
    start("--model", name, "--effort", "high")
    asked = box.person.say("@ada hello")
    turn = box.turns(1, SECONDS)[0]
    assert turn["outcome"] == "ok", turn["detail"]
    shown = [event for event in events(box) if event["kind"] not in ("usage", "notice")]
    assert [event["kind"] for event in shown[:6]] == ["prompt", *["tool_call", "tool_result"] * 2, "text"]
    assert ("echo one" in shown[1]["text"], "one2" in shown[2]["text"], shown[2]["call"]) == (
        True,
        True,
        shown[1]["call"],
    )
    assert (shown[4]["files"], shown[5]["text"]) == (["new.txt"], LAST_WORDS)
    assert [message["body"].endswith(LAST_WORDS) for message in box.person.thread(asked["id"])[1:]] == [True]
    requests, thinking = len(model.requests), 7 * (cli == "gemini")
    assert (turn["input_tokens"], turn["output_tokens"]) == (
        requests * INPUT_TOKENS,
        requests * (OUTPUT_TOKENS + thinking),
    )
    assert (
        turn["is_usage_floor"],
        name.split("/")[-1] in model.paths[-1] + json.loads(model.requests[-1]).get("model", ""),
    ) == (False, True)
    if cli in ("claude", "codex"):
        assert '"effort":"high"' in model.requests[-1].replace(" ", "")


def test_a_stop_ends_its_command_and_a_retry_resumes_its_session(cli, start, box, model, repository):
    model.calls = ["echo remember-$((6 * 7))", "touch running; exec sleep 987"]
    start()
    box.person.say("@ada begin")
    wait_until((repository / "running").exists, SECONDS)
    sleeping = wait_until(
        lambda: [
            own.pid
            for own in psutil.process_iter(["cmdline"])
            if own.info["cmdline"] == ["sleep", "987"] and own.cwd() == str(repository)
        ]
    )
    wait_until(lambda: "remember-42" in str(events(box)))
    box.person.request("POST", "/api/turns/1/stop", body={"retry": True})
    stopped, again = box.turns(2, SECONDS)
    assert (stopped["outcome"], again["outcome"], any(map(is_alive, sleeping))) == ("stopped", "ok", False)
    assert (again["session"], "remember-42" in model.requests[-1]) == (stopped["session"], True)
    assert stopped["input_tokens"] != 0 and (stopped["input_tokens"] is None or stopped["is_usage_floor"])
    if cli in ("claude", "opencode"):
        assert stopped["input_tokens"] >= INPUT_TOKENS
    assert (stopped["input_tokens"] or 0) + again["input_tokens"] <= len(model.requests) * INPUT_TOKENS


def test_a_result_counts_though_the_cli_never_exits(cli, start, box, home, variables):
    (home / "bin").mkdir()
    (home / "bin" / cli).write_text(f'#!/bin/sh\n{ROOT}/.clis/bin/{cli} "$@"\nsleep 987\n')
    (home / "bin" / cli).chmod(0o755)
    start(PATH=f"{home}/bin:{variables['PATH']}")
    box.person.say("@ada send the invoice")
    assert box.turns(1, SECONDS)[0]["outcome"] == "ok"


def test_a_run_whose_tools_are_all_refused_is_no_success(cli, start, box, model, repository, variables):
    model.calls = [writing(cli, repository / "new.txt")]
    flags = {
        "claude": "--permission-mode dontAsk",
        "codex": "-s read-only",
        "opencode": "--log-level ERROR",
        "copilot": "--no-color",
        "gemini": "-m gemini-2.5-flash",
    }
    asking = json.loads(variables.get("OPENCODE_CONFIG_CONTENT", "{}")) | {"permission": {"edit": "ask"}}
    start(**{f"BOT_{cli.upper()}_FLAGS": flags[cli]}, OPENCODE_CONFIG_CONTENT=json.dumps(asking))
    asked = box.person.say("@ada write it")
    assert (box.turns(1, SECONDS)[0]["outcome"], (repository / "new.txt").exists()) == ("denied", False)
    assert "refused every tool" in box.person.thread(asked["id"])[-1]["body"]


def test_a_run_that_says_and_does_nothing_is_no_success(start, box, model):
    model.last_words = ""
    start()
    box.person.say("@ada hello")
    assert box.turns(1, SECONDS)[0]["outcome"] == "failed"


def test_a_full_context_is_recovered_from_and_an_outage_loses_no_session(cli, start, box, model):
    start(CLAUDE_CODE_MAX_RETRIES="0", BOT_STALL="20" if cli == "gemini" else "600")
    asked = box.person.say("A thread.")
    box.person.reply(asked["id"], "@ada the first question")
    first = box.turns(1, SECONDS)[0]
    # Claude Code would get by through dropping the oldest messages. Its session's id is in every request.
    refused = first["session"] if cli == "claude" else "the first question"
    for count, failure in ((2, "server_error"), (4, "context_full")):
        model.failure, model.fails_only_with = failure, refused
        box.person.reply(asked["id"], "@ada go on")
        box.turns(count, SECONDS)
        model.failure = None if count == 2 else failure
        box.turns(count + 1, SECONDS)
    turns = box.turns(5)
    assert [turn["outcome"] for turn in turns[1:]] == [
        "stalled" if cli == "gemini" else "unavailable",
        "ok",
        "context_full",
        "ok",
    ]
    assert [turn["session"] == first["session"] for turn in turns[2::2]] == [True, False]


def test_claude_compacts_a_full_context_itself_and_keeps_its_session(cli, start, box, model):
    if cli != "claude":
        pytest.skip("the others leave it to the launcher")
    start()
    thread = box.person.say("A thread.")["id"]
    for count, question in enumerate(("the first question", "the second"), start=1):
        box.person.reply(thread, f"@ada {question}")
        box.turns(count, SECONDS)
    model.failure, model.fails_only_with = "context_full", "the first question"
    box.person.reply(thread, "@ada the third")
    turns = box.turns(3, SECONDS)
    assert [(turn["outcome"], turn["session"]) for turn in turns] == [("ok", turns[0]["session"])] * 3
    assert "@ada the third" in model.requests[-1] and "summarised the session" in str(events(box, 3))


def test_claudes_subagents_are_counted_also_in_a_resumed_session(cli, start, box, model):
    if cli != "claude":
        pytest.skip("only Claude Code tells of its subagents")
    start()
    thread = box.person.say("A thread.")["id"]
    for count in (1, 2):
        before = len(model.requests)
        model.calls = [
            OwnTool("Agent", {"description": "Look", "prompt": "Look around.", "subagent_type": "general-purpose"})
        ]
        box.person.reply(thread, "@ada look")
        turn = box.turns(count, SECONDS)[-1]
        assert (turn["input_tokens"], turn["is_usage_floor"]) == ((len(model.requests) - before) * INPUT_TOKENS, False)
