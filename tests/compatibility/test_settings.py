"""Every setting that a release documents is still read, and every variable that it gave to a script is still given."""

import json
import re

import pytest

from tests.compatibility.accounts import stop
from tests.compatibility.boards import Board
from tests.compatibility.comparing import changed_values, lost_keys
from tests.compatibility.fleets import ended_turns, woken_by
from tests.compatibility.releases import PROGRAMS, TODAY

pytestmark = pytest.mark.slow

VARIABLE = re.compile(r"\b(?:(?:AGENT|AGENTBOARD|BOT|KEEPER|ROUTINES?|WORKBOARD)_[A-Z_]+|BOARD)\b")
# The manual names it only to say that it is ignored.
NO_SETTINGS = {"KEEPER_HANDOVER"}

CONFIG = """\
# Each form that the file takes.
export GREETING='hello there'
BOARD={url}
KEEPER_HOST=named-in-the-file
KEEPER_OPERATORS="pat
                  sam"
BOT_POOL=~/${{FOLDER:-checkouts}}
BOT_NAMES=zoe
BOT_ONLY_FROM=pat,sam
BOT_WAKE=all
BOT_JITTER=0
"""


def names_in(*paths):
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file() and file.suffix != ".pyc")
    return {name for file in files for name in VARIABLE.findall(file.read_text("latin-1"))}


def read_by_commands(account):
    """The variables that the commands are seen to ask for."""
    account.variables["PYTHONPATH"] = str(PROGRAMS / "spy")
    del account.variables["KEEPER_HOST"]
    board = Board(account).start()
    # Not in the environment, where copying it for a child would count as reading.
    account.write(".config/bot_board/config", f"BOARD={board.url}\nKEEPER_HOST=box")
    account.run(f"botboard join ada --url {board.url}")
    account.run(f"botboard connect claude --url {board.url}")
    account.run("botboard hook claude start", stdin='{"session_id": "s"}')
    account.run("botboard connect claude --dry-run")
    account.run(f"agentboard task list --url {board.url}")
    account.run(f"agentboard task claim fix --url {board.url} --agent ada", expect=3)
    account.run(f"agentboard agent list --url {board.url}")
    account.run("agentboard task claim fix", expect=2)
    account.run("workboard init")
    account.run("keeper once")
    account.run("bot gc --dry-run")
    for cli in ("claude", "codex", "copilot", "gemini", "opencode"):
        assert "not on PATH" in account.run(f"bot {cli}", expect=1).stderr
    stop(account.start("bot exec -- true", until="standing by"))
    stop(account.start("routines run", until="approve"))
    return set(account.written("variables-read").split())


def given_to_scripts(account, board):
    """What a bot's command and a routine's check find in their environment, and the file of a turn."""
    account.variables["BOARD"] = board.url
    script = 'cat "$BOT_TURN_FILE" > ~/turn.json; env > ~/of-a-run'
    launcher = account.start("bot", "exec", "--name", account.home.name, "--", "sh", "-c", script, until="standing by")
    board.register(f"for-{account.home.name}").say(f"@{account.home.name} go")
    account.written("of-a-run")
    account.run("bot", "stop", "--wait", account.home.name)
    assert launcher.wait(20) == 0
    account.run("routines", "check", "--file", account.write("check", "env > ~/of-a-check; echo '{\"work\": false}'"))
    given = {name: dict.fromkeys(names_in(account.home / name)) for name in ("of-a-run", "of-a-check")}
    return given | {"turn": json.loads(account.written("turn.json"))}


def test_settings_are_still_read_and_variables_still_given(release, new_account, released_board, todays_board):
    old, new = (
        given_to_scripts(new_account(name, board.account.installation), board)
        for name, board in (("old", released_board), ("new", todays_board))
    )
    assert lost_keys(old, new) == []

    documented = names_in(release.source / "docs") - NO_SETTINGS
    read_then, read_now = (
        read_by_commands(new_account(name, own)) for name, own in (("then", release), ("now", TODAY))
    )
    assert sorted((documented & read_then) - read_now) == []

    # A shell or Compose reads the rest, where no spy can see it.
    of_deployment = documented - read_then - {*old["of-a-run"], *old["of-a-check"]}
    assert of_deployment <= {
        f"BOT_BOARD_{name}" for name in ("BIND_IP", "DEPLOY", "DIR", "KEEP_RELEASES", "REF", "REPO")
    }
    assert sorted(of_deployment - names_in(TODAY.source / "scripts", TODAY.source / "compose.yaml")) == []


def test_a_boxs_config_file_means_the_same(release, new_account, released_board, todays_board):
    def effects(name, board):
        account = new_account(name, board.account.installation)
        del account.variables["KEEPER_HOST"]
        account.write(".config/bot_board/config", CONFIG.format(url=board.url))
        pat = board.register_admin()
        account.start("bot", "exec", "--", "sh", "-c", 'echo "$GREETING in ${PWD##*/}" > ~/run', until="standing by")
        board.register("stranger").say("@zoe listen to me")
        request = pat.say("For any bot", channel="help")
        (turn,) = ended_turns(pat, 1)
        assert woken_by(turn) == [request]
        (standby,), box = pat.get("/api/standbys")["standbys"], account.json("keeper show")
        return {
            "run": account.written("run"),
            "box": [box["name"], box["operators"]],
            "bot": [standby["handle"], standby["host"], turn["items"][0]["why"]],
        }

    old = effects("old", released_board)
    assert (old["run"], old["box"]) == ("hello there in checkouts", ["named-in-the-file", ["pat", "sam"]])
    assert old["bot"] == ["zoe", "named-in-the-file", "watch"]
    assert list(changed_values(old, effects("new", todays_board))) == []
