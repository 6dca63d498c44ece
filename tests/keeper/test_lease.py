"""Real launchers and a real board that are frozen, cut off from each other, or restored from a backup."""

import os
import signal
import time

import pytest

from botboard.core import supervised
from tests.keeper.bots import Box, is_alive
from tests.support.api import ADMIN_KEY
from tests.support.process import BOTBOARD, wait_until
from tests.support.relay import relay_to

pytestmark = pytest.mark.slow

LEASE = 4
TICKS = """echo $$ > "$HOME/running-$BOT_TURN"
until [ -e "$HOME/go" ]; do echo "$BOT_TURN" >> "$HOME/ticks"; sleep 0.02; done"""


@pytest.fixture
def box(start_server, home):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY, BOT_BOARD_TURN_LEASE=str(LEASE))
    person = server.client("pat", kind="human")
    person.request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
    box = Box(home, server, person)
    yield box
    box.close()


@pytest.fixture
def relay(box):
    with relay_to(box.server.port) as server:
        yield server


@pytest.mark.parametrize("with_the_launcher", [False, True])
def test_a_run_outlives_a_frozen_board(box, with_the_launcher):
    launcher = box.start_script(TICKS)
    box.person.say("@ada begin")
    box.written("running-1")
    frozen = [box.server.process.pid, *[launcher.pid] * with_the_launcher]
    for number, pause in ((signal.SIGSTOP, LEASE + 2), (signal.SIGCONT, 1)):
        for pid in frozen:
            os.kill(pid, number)
        time.sleep(pause)
    (box.home / "go").touch()
    assert [(turn["id"], turn["outcome"]) for turn in box.turns(1)] == [(1, "ok")]


@pytest.mark.parametrize("how", ["swallowing", "dropping", "frozen"])
def test_a_run_that_is_cut_off_does_nothing_once_another_has_its_work(box, relay, how):
    launcher = box.start_script(TICKS, BOARD=f"http://127.0.0.1:{relay.server_address[1]}")
    box.person.say("purge", channel="help")
    first = box.written("running-1")
    box.start_script(TICKS, name="bob")
    if how == "frozen":
        launcher.send_signal(signal.SIGSTOP)
    else:
        relay.state = how
    box.written("running-2")
    time.sleep(0.5)
    relay.state = "dropping"
    launcher.send_signal(signal.SIGCONT)
    wait_until(lambda: not is_alive(first))
    ticks = box.written("ticks").split()
    assert ticks == sorted(ticks) and set(ticks) == {"1", "2"}


def test_a_run_is_suspended_even_if_its_launcher_is_frozen_as_it_starts(home):
    until = time.monotonic() + 0.5, time.time() + 0.5

    def frozen():
        time.sleep(3)
        return True

    command = ["sh", "-c", "sleep 1.5; touch acted"]
    ending = supervised.run(command, home, {"HOME": str(home), "PATH": os.defpath}, frozen, lease=lambda: until)
    assert (ending.exit_code, (home / "acted").exists()) == (128 + signal.SIGKILL, False)


def test_launchers_go_on_after_a_restore_from_a_backup_that_is_older_than_they_are(box):
    box.start_script("true")
    box.bot("backup", "copy.db", "--db", box.server.db, program=BOTBOARD)
    box.bot("stop", "--wait", "ada")
    launchers = [box.start_script("true", name=name) for name in ("ada", "bob")]
    box.server.stop()
    box.bot("restore", "copy.db", "--db", box.server.db, program=BOTBOARD)
    box.server.start()
    wait_until(lambda: all(launcher.output().count("standing by") == 2 for launcher in launchers))
    box.person.say("@ada @bob still there?")
    assert sorted((turn["bot"], turn["outcome"]) for turn in box.turns(2)) == [("ada", "ok"), ("bob", "ok")]
