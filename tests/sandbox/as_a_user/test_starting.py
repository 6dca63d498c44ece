"""The ways to ask for a sandbox, and what happens where it cannot be had."""

import os
import pty
import subprocess

import pytest

from tests.keeper.bots import make_repository
from tests.support.process import BOTBOARD, environment, run, wait_until

pytestmark = pytest.mark.slow


def test_the_flag_is_remembered_and_the_boxs_setting_wins(box):
    def is_confined(*words):
        box.start("exec", "--name", "ada", *words, "--", "true")
        found = box.standby("ada")["confined"]
        box.bot("stop", "ada", "--wait")
        return found

    assert [is_confined(*words) for words in (["--sandbox"], [], ["--no-sandbox"])] == [True, True, False]
    (box.config / "config").write_text("BOT_SANDBOX=on")
    assert is_confined("--no-sandbox")


def test_a_bot_that_cannot_have_one_does_not_start(box, tmp_path):
    def refusal(**variables):
        return box.bot("exec", "--name", "ada", "--sandbox", "--", "/bin/true", expect=1, **variables)

    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/env").symlink_to("/usr/bin/env")
    assert "is not available: bwrap is not on PATH; install bubblewrap" in refusal(PATH=str(tmp_path / "bin"))
    assert "the whole home folder" in refusal(BOT_SANDBOX_READ="~")
    assert "among the tokens" in refusal(BOT_SANDBOX_READ="~/.config/bot_board/bob.token")
    assert "BOT_SANDBOX must be off or on" in refusal(BOT_SANDBOX="maybe")
    # The real bubblewrap, where it may make no namespace.
    forbidden = ("bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/", BOTBOARD.with_name("bot"))
    said = run(box.home, *forbidden, "--sandbox", "exec", "--", "true", **box.variables)
    assert said.returncode == 1 and "It needs unprivileged user namespaces" in said.stderr
    assert box.person.request("GET", "/api/standbys")["standbys"] == []


def test_a_listed_path_that_is_missing_is_named(box):
    said = run(box.home, "bot", "sandbox", **box.variables, BOT_SANDBOX_READ="/usr ~/a,~/b")
    assert (said.returncode, said.stderr.count("does not exist")) == (0, 1) and "~/a,~/b" in said.stderr


def test_a_command_can_be_tried(box):
    (box.home / "tools").mkdir()
    (box.home / "tools/listed").touch()
    assert box.bot("sandbox") == "This box can confine bots.\n"
    assert box.bot("sandbox", "--json") == '{"ok": true}\n'
    # Standard output comes first here, and then standard error.
    assert box.bot("sandbox", "--json", "--", "echo", "Inside") == '{"exit_code": 0}\nInside\n'
    assert box.bot("sandbox", "--", "ls", "-A", ".", "tools", BOT_SANDBOX_READ="~/tools").split()[1::2] == [
        "tools",
        "listed",
    ]


def test_a_command_that_is_tried_does_not_get_the_users_token(box):
    said = box.bot("sandbox", "--", "env", BOT_BOARD_TOKEN="made-up", CI="listed", BOT_SANDBOX_ENV="CI")
    assert "CI=listed" in said and "made-up" not in said


def test_a_bot_that_its_box_confined_stays_confined_when_it_is_moved_by_hand(box):
    box.start("exec", "--name", "ada", "--", "true", BOT_SANDBOX="on")
    for words in (("stop", "ada", "--wait"), ("pack", "ada"), ("unpack", "ada.botpack.tgz")):
        box.bot(*words)
    box.start("exec", "--name", "ada")
    assert box.standby("ada")["confined"]


def test_a_keeper_confines_a_bot_when_the_board_asks(box):
    box.start("exec", "--name", "ada", "--", "true")
    box.start_keeper()
    assert box.host()["sandbox_obstacle"] is None
    for is_wanted in (True, False):
        order = {"host": box.home.name, "run": True, "restart": True, "sandbox": is_wanted}
        box.person.request("PUT", "/api/fleet/bots/ada", body=order)
        wait_until(lambda: box.host()["bots"][0]["confined"] == is_wanted, 60)  # noqa: B023


def test_init_offers_it_and_starts_confined_bots(box):
    repository = make_repository(box.home / "proj")
    (box.home / "bin").mkdir()
    (box.home / "bin/codex").symlink_to("/bin/true")
    variables = environment(box.home, BOT_BOARD_URL=box.server.url, BOT_BOARD_TOKEN=box.person.token)
    variables["PATH"] += f":{box.home}/bin"
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\ny\n")
    command = [BOTBOARD, "init", "--bots", "1"]
    said = subprocess.check_output(command, cwd=repository, env=variables, stdin=terminal, text=True)
    assert "Let only confined bots work in this project?" in said
    assert box.person.request("GET", "/api/projects/proj")["project"]["sandbox"]["required"]
    assert [bot["confined"] for bot in box.person.request("GET", "/api/standbys")["standbys"]] == [True]
