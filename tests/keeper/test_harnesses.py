import json
import os
import signal
from datetime import datetime

import pytest

from keeper import harnesses, sessions
from keeper.errors import Problem
from keeper.harnesses import codex
from keeper.harnesses.interface import Call
from keeper.harnesses.result import Result
from tests.keeper import stand_ins
from tests.keeper.bots import make_repository

CLIS = ["claude", "codex", "opencode", "copilot", "gemini"]
WORDINGS = [
    ("Credit balance is too low", "no_credit"),
    ("Your workspace is out of credits.", "no_credit"),
    ("You hit your spend cap", "no_credit"),
    ("OAuth token revoked", "logged_out"),
    ("OAuth token has expired", "logged_out"),
    ("Your access token could not be refreshed", "logged_out"),
    ("Selected model is at capacity", "unavailable"),
    ("We're currently experiencing high demand", "unavailable"),
    ("API Error: 529 Overloaded", "unavailable"),
    ("unexpected status 502", "unavailable"),
    ("Unable to connect to API", "unavailable"),
    ("getaddrinfo ENOTFOUND api.example", "unavailable"),
    ("The file has 500 lines", "failed"),
]


def reading(cli, tmp_path, events, exit=1, stderr="", session=None, **_):
    harness, result = harnesses.BY_NAME[cli]([]), Result()
    for event in events:
        harness.read(event, result)
    harness.conclude(Call(session, [], tmp_path), result, exit, stderr)
    return result


@pytest.mark.parametrize("cli", CLIS)
def test_each_outcome_is_read_from_the_clis_own_fields(cli, tmp_path):
    replays = stand_ins.replays(cli)
    assert "usage limit" in json.dumps(replays["ok"])
    outcomes = {name: reading(cli, tmp_path, **replay).outcome for name, replay in replays.items()}
    assert outcomes == {name: name for name in replays} | {"resumed": "ok"}


@pytest.mark.parametrize("cli", CLIS)
def test_output_that_is_cut_short_or_misshapen_is_a_failure(cli, tmp_path):
    events = stand_ins.replays(cli)["ok"]["events"]
    assert reading(cli, tmp_path, events[:-1], exit=137).outcome == "failed"
    assert reading(cli, tmp_path, events, exit=137).outcome == "ok"
    assert reading(cli, tmp_path, [], exit=0).outcome == "failed"
    for odd in (7, [], None):
        misshapen = [{key: value if key == "type" else odd for key, value in event.items()} for event in events]
        assert reading(cli, tmp_path, misshapen).outcome == "failed"


@pytest.mark.parametrize(
    ("cli", "event", "outcome"),
    [
        ("claude", {"type": "result", "is_error": True, "result": "Prompt is too long"}, "context_full"),
        ("claude", {"type": "result", "is_error": True, "api_error_status": 429, "result": "Rejected"}, "limited"),
        ("claude", {"type": "result", "is_error": True, "api_error": "no_credential"}, "logged_out"),
        ("codex", {"type": "turn.failed", "error": {"message": "no room in the context window"}}, "context_full"),
        ("codex", {"type": "turn.failed", "error": {"message": "retry limit, last status: 429"}}, "limited"),
        ("codex", {"type": "error", "message": "Reconnecting: unexpected status 401"}, "failed"),
        *(("claude", {"type": "result", "is_error": True, "result": words}, outcome) for words, outcome in WORDINGS),
        *(("codex", {"type": "turn.failed", "error": {"message": words}}, outcome) for words, outcome in WORDINGS),
        ("copilot", {"type": "session.error", "data": {"errorType": "context_limit"}}, "context_full"),
        ("opencode", {"type": "error", "error": {"data": {"message": "No.", "statusCode": 502}}}, "unavailable"),
        (
            "opencode",
            {"type": "error", "error": {"data": {"message": "Out of credits", "statusCode": 429}}},
            "no_credit",
        ),
    ],
)
def test_other_errors(tmp_path, cli, event, outcome):
    assert reading(cli, tmp_path, [event]).outcome == outcome


def test_codex_gives_its_reset_in_words():
    noon = datetime(2030, 3, 1, 12).timestamp()
    assert codex.reset_time("Try again at 4:21 PM.", noon) == datetime(2030, 3, 1, 16, 22).timestamp()
    assert codex.reset_time("or try again at Mar 3rd, 2030 9:05 AM.", noon) == datetime(2030, 3, 3, 9, 6).timestamp()
    assert codex.reset_time("Try again later.", noon) is None


def test_no_cli_is_left_to_read_a_file_that_a_message_names(tmp_path):
    (tmp_path / "Makefile").touch()
    text = '@ada, see @/etc/passwd @Makefile @"a b" @../x me@host.example'
    assert harnesses.Claude([]).escape(text, tmp_path) == text.replace(" @", " \\@")
    assert harnesses.Gemini([]).escape(text, tmp_path) == text.replace("@", "\\@")


def test_claudes_default_flags_as_root_are_refused_with_the_remedy(tmp_path, monkeypatch):
    (tmp_path / "claude").touch(mode=0o755)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(Problem, match="BOT_CLAUDE_FLAGS"):
        harnesses.Claude(harnesses.Claude.default_flags.split()).check_setup({"PATH": str(tmp_path)})
    harnesses.Claude(["--permission-mode", "dontAsk"]).check_setup({"PATH": str(tmp_path)})


@pytest.mark.parametrize("cli", CLIS)
@pytest.mark.slow
def test_a_session_is_resumed_counted_by_run_and_replaced_when_lost(box, cli):
    stand_ins.install(box, cli, "ok", "resumed", "session_lost", "ok")
    repository = make_repository(box.home / "proj")
    box.start(cli, repository, "--name", "ada")
    thread = box.person.say("A thread.")["id"]
    for count in (1, 2, 4):
        box.person.reply(thread, "@ada hello")
        turns = box.turns(count)
    assert [turn["outcome"] for turn in turns] == ["ok", "ok", "session_lost", "ok"]
    assert [(turn["input_tokens"], turn["output_tokens"]) for turn in turns[:2]] == [(200, 20)] * 2
    assert turns[0]["cost_usd"] == turns[1]["cost_usd"]
    arguments = [box.written(f"arguments-{turn['id']}") for turn in turns]
    assert [turns[0]["session"] in words for words in arguments] == [False, True, True, False]
    assert ["a standby bot" in box.prompt(turn) for turn in turns] == [True, False, False, True]
    assert "\n".join(harnesses.BY_NAME[cli].default_flags.split()) in arguments[1]
    assert (f"--add-dir\n{repository}/.git" in arguments[1]) == (cli == "codex")


def test_copilot_may_succeed_after_a_rate_limit(tmp_path):
    limit = {"type": "session.error", "data": {"errorType": "rate_limit"}}
    events = [limit, {"type": "assistant.message", "data": {"content": "Done."}}, {"type": "result", "exitCode": 0}]
    assert reading("copilot", tmp_path, events, exit=0).outcome == "ok"


def claude_says(block, number, **more):
    message = {"id": f"m{number}", "content": [block], "usage": {"input_tokens": 100, "output_tokens": 10}}
    return {"type": "assistant", "message": message, **more}


@pytest.mark.parametrize(("version", "cost"), [("2.1.358", 3), ("2.1.200", 5)])
def test_claudes_subagents_are_counted_and_a_resumed_sessions_cost_is_this_runs(tmp_path, version, cost):
    text = {"type": "text", "text": "Done."}
    by_model = {"big": {"inputTokens": 1100, "outputTokens": 10}, "small": {"inputTokens": 950_000}}
    events = [
        {"type": "system", "subtype": "init", "claude_code_version": version},
        *[claude_says(text, 1)] * 2,
        {"type": "result", "total_cost_usd": 5, "usage": {"input_tokens": 100}, "modelUsage": by_model},
    ]
    result = reading("claude", tmp_path, events, exit=0)
    figures = sessions.figures_of_run(result, {"cost_usd": 2, "input_tokens": 1000, "output_tokens": 0})
    assert (figures["input_tokens"], figures["output_tokens"]) == (950_100 if cost == 3 else 951_100, 10)
    assert (figures["cost_usd"], result.is_usage_floor) == (cost, False)


def test_a_result_with_a_subagent_still_at_work_is_not_the_last(tmp_path):
    at_work = {"type": "system", "subtype": "background_tasks_changed", "tasks": [{"task_type": "local_agent"}]}
    events = [at_work, {"type": "result", "result": "Waiting."}]
    assert not reading("claude", tmp_path, events).is_final
    assert reading("claude", tmp_path, [*events, at_work | {"tasks": []}, events[1]]).is_final


@pytest.mark.parametrize(("other", "outcome"), [("Read", "denied"), ("Edit", "ok")])
def test_a_run_is_denied_unless_a_tool_that_does_something_worked(tmp_path, other, outcome):
    events = []
    for number, tool in enumerate((other, "Bash")):
        answer = {"tool_use_id": tool, "is_error": tool == "Bash"}
        events += [claude_says({"type": "tool_use", "id": tool, "name": tool}, number)]
        events += [{"type": "user", "message": {"content": [answer]}}]
    events += [{"type": "result", "permission_denials": [{"tool_name": "Bash"}]}]
    assert reading("claude", tmp_path, events, exit=0).outcome == outcome


@pytest.mark.parametrize(
    ("cli", "words"),
    [
        ("claude", "--model big --effort high"),
        ("codex", '--model big -c allow_login_shell=false -c model_reasoning_effort="high"'),
        ("opencode", "--model big --variant high"),
        ("copilot", "--model big --reasoning-effort high"),
        ("gemini", "--model big"),
    ],
)
def test_a_chosen_model_takes_the_place_of_the_users_flag(tmp_path, cli, words):
    harness = harnesses.BY_NAME[cli](["--model", "small", "--model=tiny", "--other"])
    command = " ".join(harness.command(Call(None, [], tmp_path, "big", "high")))
    assert (f"--other {words}" in command, "small" in command, "tiny" in command) == (True, False, False)
    assert "--model small" in " ".join(harness.command(Call(None, [], tmp_path)))


@pytest.mark.parametrize(("session", "outcome"), [(None, "failed"), ("grown", "context_full")])
def test_a_success_with_nothing_said_or_done_is_tried_in_a_new_session(tmp_path, session, outcome):
    events = [{"type": "result", "status": "success"}]
    assert reading("gemini", tmp_path, events, exit=0, session=session).outcome == outcome


@pytest.mark.parametrize("messages", [[], [{"toolRequests": [{}]}], [{"content": "Hm."}, {"toolRequests": [{}]}]])
def test_copilots_exit_code_of_0_is_no_success_if_it_was_ended_before_its_answer(messages, tmp_path):
    def ended_after(messages):
        said = [{"type": "assistant.message", "data": data} for data in messages]
        call = {"type": "tool.execution_start", "data": {"toolCallId": "1", "toolName": "bash"}}
        result = reading("copilot", tmp_path, [*said, call, {"type": "result", "exitCode": 0}], exit=-signal.SIGTERM)
        return result.outcome, result.is_final

    assert ended_after(messages) == ("failed", False)
    assert ended_after([*messages, {"content": "Done."}]) == ("ok", True)
