import json
import os
from datetime import datetime

import pytest

from keeper import harnesses
from keeper.errors import Problem
from keeper.harnesses import codex
from keeper.harnesses.interface import Call, Result
from tests.keeper import stand_ins
from tests.keeper.bots import make_repository

CLIS = ["claude", "codex", "opencode", "copilot", "gemini"]


def reading(cli, tmp_path, events, exit=1, stderr="", **_):
    harness, result = harnesses.BY_NAME[cli]([]), Result()
    for event in events:
        harness.read(event, result)
    harness.conclude(Call(None, [], tmp_path), result, exit, stderr)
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
    assert reading(cli, tmp_path, events, exit=137).outcome == "failed"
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
def test_a_session_is_resumed_counted_by_run_and_replaced_when_lost(box, cli):
    stand_ins.install(box, cli, "ok", "resumed", "session_lost", "ok")
    repository = make_repository(box.home / "proj")
    box.start(cli, repository, "--name", "ada")
    for count in (1, 2, 4):
        box.person.say("@ada hello")
        turns = box.turns(count)
    assert [turn["outcome"] for turn in turns] == ["ok", "ok", "session_lost", "ok"]
    assert [(turn["input_tokens"], turn["output_tokens"]) for turn in turns[:2]] == [(200, 20)] * 2
    assert turns[0]["cost_usd"] == turns[1]["cost_usd"]
    arguments = [box.written(f"arguments-{turn['id']}") for turn in turns]
    assert [turns[0]["session"] in words for words in arguments] == [False, True, True, False]
    assert ["a standby bot" in box.prompt(turn) for turn in turns] == [True, False, False, True]
    assert "\n".join(harnesses.BY_NAME[cli].default_flags.split()) in arguments[1]
    assert (f"--add-dir\n{repository}/.git" in arguments[1]) == (cli == "codex")
