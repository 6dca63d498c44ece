"""The real CLIs under a real launcher and board. No real model is used."""

import json
import uuid
from datetime import datetime

import pytest

from tests.keeper.bots import git
from tests.real_clis.fake_model import INPUT_TOKENS, OUTPUT_TOKENS

SECONDS = 120
FAILURES = {
    **{name: name for name in ("logged_out", "limited", "no_credit", "failed")},
    **dict.fromkeys(("server_error", "at_capacity", "outage"), "unavailable"),
    "revoked": "logged_out",
}


def box_totals(box):
    """What the CLI last said that its whole session has cost."""
    return json.loads((box.folder("ada") / "totals").read_text())


def test_a_mention_is_answered_by_the_clis_own_shell_and_the_session_resumed(cli, start, box, model, repository):
    start()
    thread = box.person.say("A thread.")["id"]
    for number, word in enumerate(("first", "second"), start=1):
        model.calls = [f"git commit -q --allow-empty -m {word} && botboard say --reply-to $BOT_TURN_MESSAGE {word}"]
        box.person.reply(thread, f"@ada the {word} question, about @private.txt and @{repository}/private.txt")
        turn = box.turns(number, SECONDS)[-1]
        assert (turn["outcome"], turn["detail"]) == ("ok", None)
        assert [(reply["author"], reply["body"]) for reply in box.person.thread(thread)[2 * number :]] == [
            ("ada", word)
        ]
        assert git(repository, "log", "-1", "--format=%s") == word
        assert (turn["input_tokens"], turn["output_tokens"]) == (2 * INPUT_TOKENS, 2 * OUTPUT_TOKENS)
    totals = box.person.request("GET", "/api/usage")["totals"]
    assert totals["tokens"] == len(model.requests) * (INPUT_TOKENS + OUTPUT_TOKENS)
    assert (totals["cost_usd"] is None) == (cli != "claude")
    if cli == "claude":
        assert totals["cost_usd"] == pytest.approx(*(own["cost_usd"] for own in box_totals(box).values()), abs=1e-6)
    assert len({turn["session"] for turn in box.turns(2)}) == 1
    assert "the first question" in model.requests[-1]
    assert "what the file holds" not in "".join(model.requests)


def test_a_confined_cli_resumes_its_own_session_and_leaves_the_users_folders_as_they_were(
    cli, start, box, model, repository
):
    def users_files():
        folders = (".claude", ".claude.json", ".codex", ".gemini", ".copilot", ".config/opencode", ".local")
        return {path: path.read_bytes() for own in folders for path in box.home.glob(f"{own}/**/*") if path.is_file()}

    before = users_files()
    start("--sandbox")
    thread = box.person.say("A thread.")["id"]
    for number, word in enumerate(("first", "second"), start=1):
        model.calls = [f"git commit -q --allow-empty -m {word} && botboard say --reply-to $BOT_TURN_MESSAGE {word}"]
        box.person.reply(thread, f"@ada the {word} question")
        turn = box.turns(number, SECONDS)[-1]
        assert (turn["outcome"], turn["detail"], box.person.thread(thread)[-1]["body"]) == ("ok", None, word)
        assert git(repository, "log", "-1", "--format=%s", f"botboard/thread-{thread}") == word
    assert len({turn["session"] for turn in box.turns(2)}) == 1 and "the first question" in model.requests[-1]
    assert users_files() == before


@pytest.mark.parametrize(("failure", "outcome"), FAILURES.items())
def test_a_refusal_by_the_model_is_told_apart(cli, start, box, model, failure, outcome):
    model.failure = failure
    # These would go on trying for minutes, and print nothing meanwhile.
    is_silent = outcome == "unavailable" and (cli == "gemini" or (cli, failure) == ("opencode", "outage"))
    start(CLAUDE_CODE_MAX_RETRIES="3" if failure == "logged_out" else "0", BOT_STALL="12" if is_silent else "600")
    box.person.say("@ada hello")
    turn = box.turns(1, SECONDS)[0]
    assert turn["outcome"] == ("stalled" if is_silent else outcome), turn["detail"]
    if is_silent:
        assert box.standby("ada")["state"] == "unavailable"
    if failure == "limited" and cli in ("claude", "codex"):
        resumes_at = datetime.fromisoformat(box.standby("ada")["resumes_at"]).timestamp()
        assert 0 <= resumes_at - model.resets_at <= 60


def test_a_lost_session_is_replaced(cli, start, box):
    start()
    (box.folder("ada") / "session").write_text("ses_0123456789ab" if cli == "opencode" else str(uuid.uuid4()))
    box.person.say("@ada hello")
    assert [turn["outcome"] for turn in box.turns(2, SECONDS)] == ["session_lost", "ok"]
