"""Real checks, real runners, and the whole story."""

import asyncio
import json
import signal
from types import SimpleNamespace

import pytest

from botboard.client import Board
from botboard.routines import checks
from botboard.runtime import signals
from tests.keeper.bots import Box, is_alive
from tests.routines.support import DEFINITION, R
from tests.support.process import BOTBOARD, wait_until

ROUTINES = BOTBOARD.with_name("routines")


def test_a_check_gets_its_watermark_and_the_secrets_and_nothing_of_the_board(monkeypatch, tmp_path):
    monkeypatch.setenv("BOT_BOARD_PROJECT_ADMIN_KEY", "admin-key")
    script = f"""\ufeff#!/usr/bin/env python3\r
import json, os\r
json.dump(dict(os.environ, cwd=os.getcwd()), open({str(tmp_path / "env")!r}, "w"))\r
print(json.dumps({{"work": True, "found": [os.environ["A_KEY"], 2], "watermark": 2**70}}, indent=2))"""
    result = checks.run(script, "triage", "[1]", {"A_KEY": "a-secret"})
    assert result == {"work": True, "found": "- [secret]\n- 2", "watermark": str(2**70), "items": []}
    seen = json.loads((tmp_path / "env").read_text())
    assert (seen["ROUTINE_WATERMARK"], seen["ROUTINE_NAME"], "admin-key" in str(seen)) == ("[1]", "triage", False)
    assert not (tmp_path / seen["cwd"]).exists()


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ('echo "no $A_KEY" >&2; exit 3', "it exited with 3: no [secret]"),
        ('echo "$A_KEY"', "it begins '[secret]'"),
        ("true", "its output is empty"),
        ("echo [1]", '"work" is true or false'),
        ("""echo '{"work": "yes"}'""", '"work" is true or false'),
        ("""echo '{"work": true, "watermark": NaN}'""", "has NaN"),
        ("""echo '{"work": true, "found": 7}'""", '"found"'),
        ("""echo '{"work": true, "watermark": "a-secret-7"}'""", "a secret in its"),
        ("cat /dev/zero", "printed more than"),
        ("#!/no/such/shell\ntrue", "cannot be started"),
    ],
)
def test_each_way_that_a_check_fails(script, why):
    assert why in checks.run(script, "n", "", {"A_KEY": "a-secret"})["failed"]


def test_a_check_is_cut_off_with_all_that_it_started(tmp_path):
    result = checks.run(f"setsid sleep 99 & echo $! > {tmp_path}/pid; sleep 99", "n", "", {}, time_limit=1)
    assert (result, is_alive((tmp_path / "pid").read_text())) == ({"failed": "it took longer than 1 seconds"}, False)


ADMIN_BOT = r"""
if grep -q '^| Yes, go ahead' "$HOME/prompt-$BOT_TURN"; then
  cite="{\"approved_by\": $BOT_TURN_MESSAGE}"
  botboard api POST /api/routines/1/test "$cite"
  until botboard api GET /api/routines/1 | grep -q '"ok": true'; do sleep 0.05; done
  botboard api POST /api/routines/1/enable "$cite"
else
  routines check --file "$HOME/check" &&
  routines add --name triage --channel help --check "$HOME/check" --prompt "$HOME/prompt" --thread "$BOT_TURN_MESSAGE"
fi"""
WORKER = """botboard say --reply-to "$BOT_TURN_MESSAGE" --meta '{"done": true}' Triaged."""
CHECK = """n=$(cat "$HOME/issues"); echo "$n" >> "$HOME/checked"
[ "$n" = "$ROUTINE_WATERMARK" ] && work=false || work=true
echo "{\\"work\\": $work, \\"found\\": \\"up to issue $n\\", \\"watermark\\": $n}"
"""


@pytest.mark.slow
async def test_from_a_request_in_a_thread_to_a_quiet_routine(start_board, clock, home):
    board = await start_board(routines=True)
    person = Board(board.url, (await board.join_as_admin("pat")).token, None, None)
    box, loop = Box(home, SimpleNamespace(url=board.url), person), asyncio.get_running_loop()
    for name, text in (("check", CHECK), ("prompt", "Triage them."), ("issues", "7")):
        (home / name).write_text(text)

    def two_minutes_pass():
        checked_at = person.request("GET", R)["checked_at"]
        clock.advance(120)
        loop.call_soon_threadsafe(board.runtime.db.changes.signal, signals.ROUTINES)
        wait_until(lambda: person.request("GET", R)["checked_at"] != checked_at)

    def story():
        # If it watched #help too, it could take the job as its own turn ends.
        box.start_script(ADMIN_BOT, "--watch", "admin")
        box.start_script(WORKER, name="bob")
        person.request(
            "PUT", "/api/projects/admin/bots", body={"configured": True, "bots": ["ada"], "base_revision": 0}
        )
        asked = person.say("Triage new issues, please.", channel="admin")["id"]
        assert "stored version 1" in (box.turns(1) and person.thread(asked)[-1]["body"])
        person.reply(asked, "Yes, go ahead.")
        assert sorted((turn["bot"], turn["outcome"]) for turn in box.turns(3)) == [("ada", "ok")] * 2 + [("bob", "ok")]
        routine, cursor = person.request("GET", R), person.me()["cursor"]
        assert (routine["last_test"]["work"], routine["watermark"], routine["jobs"][0]["done_by"]) == (True, 7, "bob")
        two_minutes_pass()
        assert (person.me()["cursor"], len(box.turns(3))) == (cursor, 3)
        (home / "issues").write_text("9")
        two_minutes_pass()
        assert "up to issue 9" in box.prompt(box.turns(4)[3])
        # A dry run, the test, and three checks.
        assert (home / "checked").read_text().split() == ["7", "7", "7", "7", "9"]
        assert "triage" in box.bot("ls", program=ROUTINES)

    try:
        await asyncio.to_thread(story)
    finally:
        box.close()


@pytest.mark.slow
def test_a_runner_on_a_box_neither_fires_twice_nor_forgets_when_either_side_is_killed(box):
    check = 'echo $$ >> "$HOME/runs"; until [ -e "$HOME/go" ]; do sleep 0.02; done; echo \'{"work": true}\''
    box.person.request("POST", "/api/routines", body=DEFINITION | {"check": check})
    box.person.request("POST", f"{R}/enable", body={})
    runner = box.spawn(ROUTINES, "run")
    wait_until(lambda: "has to approve" in runner.output())
    assert "already runs" in box.bot("run", program=ROUTINES, expect=1) and not (box.home / "runs").exists()
    box.person.request("POST", "/api/routine-runners/routines-home/approve")
    first = box.written("runs")
    runner.kill()
    wait_until(lambda: not is_alive(first))

    runner = box.spawn(ROUTINES, "run")
    wait_until(lambda: len(box.written("runs").split()) == 2)
    box.server.stop(signal.SIGKILL)
    (box.home / "go").touch()
    wait_until(lambda: "found work" in runner.output())
    box.server.start()
    wait_until(lambda: box.person.request("GET", R)["open_job"])
    runner.kill()
    box.server.stop(signal.SIGKILL)
    box.server.start()
    box.spawn(ROUTINES, "run")
    box.person.request("POST", f"{R}/test", body={})
    wait_until(lambda: box.person.request("GET", R)["last_test"])
    assert len(box.written("runs").split()) == 3
    assert (len(box.person.read(channel="jobs")), len(box.person.request("GET", R)["jobs"])) == (1, 1)


@pytest.mark.slow
def test_a_runner_takes_its_handle_and_folder_from_the_settings(box):
    runner = box.spawn(ROUTINES, "run", ROUTINES_HANDLE="night", ROUTINES_CONFIG_DIR="~/own")
    wait_until(lambda: "has to approve" in runner.output())
    assert Board(box.server.url, box.written("own/night.token"), None, None).me()["agent"]["handle"] == "night"


def test_a_recipe_is_added_from_a_file(box):
    box.person.request("POST", "/api/projects", body={"slug": "game", "name": "Game", "purpose": "A game."})
    words = ("add", "--name", "issues", "--recipe", "recipe.json")
    (box.home / "recipe.json").write_text('{"repo": "o/r",')
    assert "--recipe" in box.bot(*words, program=ROUTINES, expect=1, BOT_BOARD_TOKEN=box.person.token)
    (box.home / "recipe.json").write_text('\ufeff{"repo": "o/r", "project": "game"}\r\n')
    assert "stored, paused" in box.bot(*words, program=ROUTINES, BOT_BOARD_TOKEN=box.person.token)
    assert box.person.request("GET", R)["recipe"]["repo"] == "o/r"


def test_a_failure_stops_the_routine_and_says_why_with_secrets_masked(start_server):
    server = start_server(BOT_BOARD_ROUTINES="1", BOT_BOARD_PROJECT_ADMIN_KEY="key")
    pat = server.client("pat", kind="human")
    pat.request("POST", "/api/projects/access", body={"key": "key"})
    pat.request("PUT", "/api/fleet/secrets/GH_TOKEN", body={"value": "a-secret"})
    for number, check in enumerate(("sleep 99", 'echo "@pat bad $GH_TOKEN" >&2; exit 1'), start=1):
        pat.request("POST", "/api/routines", body=DEFINITION | {"check": check})
        pat.request("POST", f"/api/routines/{number}/enable", body={})
    (notice,) = wait_until(lambda: pat.read(channel="heads-up"))
    assert ("it exited with 1: @pat bad [secret]" in notice["body"], notice["mentions"]) == (True, [])
    assert server.stop() == 0
    server.start()
    assert [routine["state"] for routine in pat.request("GET", "/api/routines")["routines"]] == ["enabled", "failed"]
