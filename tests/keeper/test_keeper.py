"""Real keepers, each with its own HOME, running real launchers."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from botboard.client import BoardError
from botboard.core import private_files
from tests.keeper import stand_ins
from tests.keeper.bots import is_alive
from tests.support.process import wait_until

LOGGED_OUT = """echo '{"loggedIn": false}'; exit 1"""


def ask(box, handle="ada", **fields):
    box.person.request("PUT", f"/api/fleet/bots/{handle}", body={"host": box.home.name, "run": True} | fields)


def put_secret(box, value):
    box.person.request("PUT", "/api/fleet/secrets/GH_TOKEN", body={"value": value})


@pytest.mark.slow
def test_a_bot_is_kept_up_through_its_own_death_and_restarts_of_board_and_keeper(box):
    stand_ins.install(box, "claude")
    keeper = box.start_keeper()
    assert "already runs" in box.keeper("run", expect=1)
    ask(box, harness="claude")
    first = box.pid_when("ada", "waiting")
    os.kill(first, signal.SIGKILL)
    second = wait_until(lambda: (pid := box.pid_when("ada", "waiting")) != first and pid)

    box.server.stop(signal.SIGKILL)
    keeper.kill()
    keeper.wait()
    box.server.start()
    box.start_keeper()
    box.person.say("@ada still there?")
    assert (box.turns(1)[0]["outcome"], box.pid_when("ada", "waiting")) == ("ok", second)
    ask(box, restart=True)
    third = wait_until(lambda: (pid := box.pid_when("ada", "waiting")) != second and pid)
    ask(box, run=False)
    box.pid_when("ada", "stopped")
    assert not is_alive(third)


def test_a_bot_started_by_hand_is_shown_can_be_killed_and_is_otherwise_left_alone(box):
    box.start_script('echo $$ > "$HOME/running"; sleep 99')
    box.start_keeper()
    box.person.say("@ada go")
    assert box.state_when("ada", "running")["state"]["words"] == "running on lobby"
    harness = box.written("running")
    ask(box, run=False, kill=True)
    box.state_when("ada", "stopped")
    assert not is_alive(harness)
    again = box.start("exec", "--name", "ada", "--", "true")
    box.state_when("ada", "waiting")
    assert again.poll() is None


@pytest.mark.slow
def test_a_bot_that_will_not_stay_up_is_shown_with_why(box):
    box.start_keeper(PATH=os.defpath + "/nowhere")
    ask(box, harness="gemini")
    problem = box.state_when("ada", "down", 60)["problem"]
    assert problem.startswith("will not stay up\nbot: gemini is not on PATH")
    assert [alert["kind"] for alert in box.person.request("GET", "/api/status")["attention"]] == ["down"]
    ask(box, run=False)
    box.state_when("ada", "stopped")
    assert box.person.request("GET", "/api/status")["ok"]


def test_a_bot_is_held_until_its_cli_is_logged_in(box):
    login = stand_ins.install(box, "claude") / "login"
    login.write_text(LOGGED_OUT)
    box.start_keeper(KEEPER_CHECK_EVERY="0.3")
    ask(box, harness="claude")
    assert box.state_when("ada", "held")["problem"] == "held: claude not logged in"
    assert box.host()["credentials"] == [
        {"name": "claude", "kind": "login", "state": "missing", "detail": "", "held": 1}
    ]
    assert not box.folder("ada").exists()
    login.write_text("echo unknown command; exit 1")
    box.state_when("ada", "waiting")


@pytest.mark.parametrize(("config", "state"), [("", "missing"), ('model_provider = "mine"', "unknown")])
def test_codex_with_a_provider_of_its_own_is_not_taken_for_logged_out(box, config, state):
    (stand_ins.install(box, "codex") / "login").write_text("echo Not logged in >&2; exit 1")
    for path, text in ((box.home / ".codex/config.toml", config), (box.folder("ada") / "harness", "codex")):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    shown = json.loads(box.keeper("show"))
    assert (shown["credentials"][0]["state"], shown["cores"], shown["bots"][0]["status"]) == (
        state,
        os.cpu_count(),
        "stopped",
    )
    assert box.person.request("GET", "/api/fleet")["hosts"] == []


def test_a_rotated_secret_reaches_the_next_run_and_an_unapproved_box_gets_none(new_box):
    box, stranger = new_box("one"), new_box("two")
    fleet_env = box.config / "fleet.env"
    box.start_script('printf %s "$GH_TOKEN" > "$HOME/secret-$BOT_TURN"')
    fleet_env.write_text("GH_TOKEN=by-hand\n")
    keepers = box.start_keeper(), stranger.start_keeper(approved=False)
    for turn, value in enumerate(("by-hand", "first $(value)", '"second" #value'), start=1):
        if turn > 1:
            put_secret(box, value)
            wait_until(lambda: value in fleet_env.read_text())  # noqa: B023
        box.person.say("@ada go")
        assert (box.turns(turn)[-1]["outcome"], box.written(f"secret-{turn}")) == ("ok", value)
    assert fleet_env.stat().st_mode & 0o777 == 0o600
    assert (box.config / "fleet.env.by-hand").read_text() == "GH_TOKEN=by-hand\n"
    assert not (stranger.config / "fleet.env").exists()

    box.server.stop()
    Path(f"{box.server.db}.secrets-key").unlink()
    box.server.start()
    box.person.request("PUT", "/api/fleet/secrets/NEW_KEY", body={"value": "another"})
    wait_until(lambda: [credential["state"] for credential in box.host()["credentials"]] == ["stale"])
    assert "second" in fleet_env.read_text()
    for name in ("GH_TOKEN", "NEW_KEY"):
        box.person.request("DELETE", f"/api/fleet/secrets/{name}")
    wait_until(lambda: private_files.read(fleet_env) == "GH_TOKEN=by-hand")
    assert not any("second" in keeper.output() for keeper in keepers) and "second" not in box.server.log


def test_the_box_itself_refuses_who_is_not_among_its_operators(box):
    stand_ins.install(box, "claude")
    box.keeper("once")
    with pytest.raises(BoardError, match="403"):
        box.server.client("sam", kind="human").request(
            "POST", "/api/fleet/bots", body={"host": "home", "harness": "claude"}
        )
    ask(box, harness="claude")
    box.keeper("once", KEEPER_OPERATORS="sam, kim")
    assert "pat is not among" in box.state_when("ada", "down")["problem"]
    assert not box.folder("ada").exists()


@pytest.mark.slow
def test_a_move_survives_the_death_of_each_keeper(new_box):
    old, new = new_box("old"), new_box("new")
    for box in (old, new):
        stand_ins.install(box, "claude")
    keepers = [box.start_keeper() for box in (old, new)]
    ask(old, harness="claude")
    old.pid_when("ada", "waiting")
    asked = old.person.say("@ada hello")
    session, old_token = old.turns(1)[0]["session"], (old.config / "ada.token").read_text().strip()
    (old.home / ".claude/projects/p").mkdir(parents=True)
    (old.home / f".claude/projects/p/{session}.jsonl").write_text("{}")
    for keeper in keepers:
        keeper.kill()
        keeper.wait()

    old.person.request("POST", "/api/fleet/bots/ada/move", body={"to": "new"})
    old.keeper("once")
    (archive,) = Path(f"{old.server.db}.moves").iterdir()
    assert old_token.encode() not in subprocess.check_output(["gzip", "-dc", archive])
    old.person.reply(asked["id"], "@ada while you were on your way")
    new.start_keeper()
    assert f"--resume\n{session}" in new.written(f"arguments-{new.turns(2)[1]['id']}")
    assert (archive.exists(), old.bot("ps", "-a", "--tsv").split("\t")[2]) == (False, "moved")
    with pytest.raises(BoardError, match="401"):
        old.server.client(token=old_token).me()

    old.start_keeper()
    assert old.person.request("POST", "/api/fleet/hosts/new/drain")["moved"] == {"ada": "old"}
    old.pid_when("ada", "waiting")
    assert new.bot("ps", "--tsv") == ""


@pytest.mark.slow
def test_a_run_against_another_board_keeps_the_keepers_token(box, start_server, tmp_path):
    box.keeper("once")
    other = start_server(db=tmp_path / "other.db")
    assert "belongs to the board" in box.keeper("once", expect=1, BOARD=other.url)
    box.keeper("once")
