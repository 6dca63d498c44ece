"""Boxes are upgraded later than their board, so a release's launcher, keeper and runner work against today's."""

import re
import urllib.request

import pytest

from tests.compatibility.accounts import stop
from tests.compatibility.fleets import bot_when, ended_turns, join_and_keep, order
from tests.support.process import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def pat(todays_board):
    return todays_board.register_admin("pat")


@pytest.fixture
def box(new_account, release):
    return new_account("box", release)


def needs_a_person(pat):
    return [item["kind"] for item in pat.get("/api/attention")["items"]]


def told_to_a_sender(pat, handle):
    return [bot["state"] for bot in pat.post("/api/messages", body=f"@{handle} hello").get("unavailable", [])]


def test_a_launcher_takes_offers_and_mentions_and_obeys_a_pause(box, pat):
    box.install_claude_stand_in()
    launcher = box.start("bot claude --name ada", until="standing by", BOARD=pat.board.url)
    thread = pat.say("Who can help?", channel="help")
    ended_turns(pat, 1)
    pat.say("@ada and now?", reply_to=thread, text_attachment="a file that it knows nothing of")
    turns = ended_turns(pat, 2)
    assert [(turn["outcome"], turn["input_tokens"], turn["cost_usd"]) for turn in turns] == [
        ("ok", 200, 0.25),
        ("ok", 200, 0.5),
    ]
    assert "| Who can help?" in box.written("prompt-1") and box.written("run-2") == f"resumed {turns[0]['session']}"
    posts = [(message["author"], message["body"]) for message in pat.get(f"/api/threads/{thread}")["messages"]]
    assert posts[1::2] == [("ada", "Done.")] * 2

    busy = box.write("busy", "")
    pat.say("@ada take your time")
    box.written("run-3")
    pat.post("/api/pause", end_runs=True)
    assert ended_turns(pat, 3)[2]["outcome"] == "paused"
    busy.unlink()
    pat.post("/api/resume")
    assert ended_turns(pat, 4)[3]["outcome"] == "ok"
    box.run("bot stop --wait ada")
    assert (launcher.wait(20), told_to_a_sender(pat, "ada")) == (0, ["stopped"])


def test_a_pool_bot_is_given_its_projects_context_and_reports_a_usage_limit(box, pat):
    pat.post("/api/projects", slug="game", name="Game", purpose="A game.")
    pat.post(
        "/api/projects/game/context",
        base_revision=0,
        reason="Why",
        body="Hulls are grey.",
        sources=["#1"],
        mode="publish",
    )
    script = """cat > ~/prompt; echo '{"type": "botboard.result", "outcome": "limited"}'"""
    box.start("bot", "exec", "--name", "ada", "--", "sh", "-c", script, until="standing by", BOARD=pat.board.url)
    pat.say("@ada paint the hull", channel="game")
    (turn,) = ended_turns(pat, 1)
    assert (turn["project"], turn["outcome"], "Hulls are grey." in box.written("prompt")) == ("game", "limited", True)
    assert (told_to_a_sender(pat, "ada"), needs_a_person(pat)) == (["limited"], ["usage"])


def test_a_keeper_carries_out_orders_and_its_bots_states_are_shown(box, pat):
    pat.put("/api/fleet/secrets/DEPLOY_TOKEN", value="a-made-up-secret")
    logged_out, busy = box.write("logged-out", ""), box.write("busy", "")
    join_and_keep(box, pat)
    order(pat, "ada", harness="claude")
    assert bot_when(pat, "ada", "held")["state"]["words"] == "held: claude not logged in"
    assert (needs_a_person(pat), told_to_a_sender(pat, "ada")) == (["login"], ["held"])

    logged_out.unlink()
    assert bot_when(pat, "ada", "waiting")["state"]["can_work"]
    box.written(".config/bot_board/fleet.env")
    pat.say("@ada go")
    assert bot_when(pat, "ada", "running")["state"]["words"] == "running on lobby"
    assert box.written("run-1").endswith(" a-made-up-secret")
    busy.unlink()
    assert ended_turns(pat, 1)[0]["outcome"] == "ok"

    box.run("bot stop --wait ada")
    wait_until(lambda: bot_when(pat, "ada", "stopped")["problem"] == "stopped by hand on its box")
    assert (needs_a_person(pat), told_to_a_sender(pat, "ada")) == ([], ["stopped"])

    order(pat, "ada", restart=True)
    ended_turns(pat, 2)
    bot_when(pat, "ada", "waiting")
    order(pat, "ada", run=False, kill=True)
    assert bot_when(pat, "ada", "stopped")["want"] == "stopped"
    wait_until(lambda: box.run("bot ps --tsv").stdout == "")


def test_a_bot_that_will_not_stay_up_is_shown_as_down(box, pat):
    join_and_keep(box, pat)
    order(pat, "ada", harness="gemini")
    state = bot_when(pat, "ada", "down")["state"]
    assert (state["words"], "gemini is not on PATH" in state["reason"]) == ("will not stay up", True)
    assert (needs_a_person(pat), told_to_a_sender(pat, "ada")) == (["down"], ["down"])
    order(pat, "ada", run=False)
    bot_when(pat, "ada", "stopped")
    wait_until(lambda: needs_a_person(pat) == [])


def test_a_bot_moves_from_a_released_box_to_an_upgraded_one_and_back(box, pat, new_account):
    upgraded = new_account("upgraded", pat.board.account.installation)
    for account in (box, upgraded):
        join_and_keep(account, pat)
    order(pat, "ada", harness="claude")
    bot_when(pat, "ada", "waiting")
    pat.say("@ada hello")
    session = ended_turns(pat, 1)[0]["session"]
    box.write(f".claude/projects/any/{session}.jsonl", "{}")
    # A release that keeps no session for each piece of work cannot resume one.
    for turn, account, start in ((2, upgraded, f"resumed {session}"), (3, box, "new [-0-9a-f]{36}")):
        pat.post("/api/fleet/bots/ada/move", to=account.home.name)
        bot_when(pat, "ada", "waiting", account.home.name)
        pat.say("@ada and now?")
        assert re.fullmatch(start, account.written(f"run-{turn}"))
        assert ended_turns(pat, turn)[-1]["outcome"] == "ok"


def test_a_runner_runs_checks_and_the_routines_command_stores_them(box, pat):
    box.variables |= {"BOARD": pat.board.url, "BOT_BOARD_TOKEN": pat.token}
    pat.put("/api/fleet/secrets/DEPLOY_TOKEN", value="a-made-up-secret")
    box.write("check", r'echo "{\"work\": true, \"found\": \"A secret of ${#DEPLOY_TOKEN}\", \"watermark\": 7}"')
    box.write("prompt", "Look at these.")
    box.run("routines add --name triage --channel jobs --check check --prompt prompt")
    assert box.json("routines check 1")["watermark"] == 7
    runner = box.start("routines run", until="approve")
    pat.post("/api/routine-runners/routines-box/approve")
    pat.post("/api/routines/1/enable")
    job = wait_until(lambda: pat.get("/api/routines/1")["open_job"])
    assert "A secret of 16" in pat.get(f"/api/messages/{job}")["message"]["body"]
    assert "triage  enabled" in box.run("routines ls").stdout

    # A runner refuses a recipe whose check or prompt today's board words otherwise.
    box.write(".local/bin/python3", '#!/bin/sh\necho \'{"work": false, "items": []}\'').chmod(0o755)
    pat.post("/api/projects", slug="game", name="Game", purpose="A game.")
    pat.post("/api/routines", name="issues", recipe={"repo": "acme/game", "project": "game"})
    pat.post("/api/routines/2/enable")
    wait_until(lambda: "routine 2: " in runner.output())
    assert "routine 2: nothing to do" in runner.output()
    wait_until(lambda: pat.get("/api/routines/2")["checked_at"])
    assert stop(runner) == 0


def test_a_keeper_that_cannot_upgrade_itself_is_shown_so_and_holds_up_no_other(box, pat):
    join_and_keep(box, pat)
    (host,) = pat.get("/api/fleet")["hosts"]
    assert (host["version"], host["build"], host["phase"]) == ("0.1.0", "", "up")
    assert pat.post("/api/fleet/upgrades")["queued"] == []
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{pat.board.url}/fleet") as page:
        assert b"Its keeper is too old to upgrade itself" in page.read()
