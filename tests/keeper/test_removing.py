"""Removing real bots with the real command."""

import signal

import pytest

from tests.keeper import stand_ins
from tests.keeper.bots import is_alive
from tests.support.process import BOTBOARD, wait_until


def remove(box, *words, **options):
    return box.bot(
        "remove-bot",
        "ada",
        *words,
        program=BOTBOARD,
        BOT_BOARD_URL=box.server.url,
        BOT_BOARD_TOKEN=box.person.token,
        **options,
    )


def test_a_bot_with_no_keeper_ends_in_mid_run(box):
    launcher = box.start_script('echo $$ > "$HOME/running"; sleep 99')
    box.person.say("@ada go")
    harness = box.written("running")
    assert "nothing was removed" in remove(box, expect=1)
    assert is_alive(harness)
    assert "ada is removed. Nothing is deleted on home" in remove(box, "--yes")
    launcher.wait(10)
    assert not is_alive(harness)
    assert box.folder("ada").exists() and (box.config / "ada.token").exists()


@pytest.mark.slow
def test_a_keeper_that_was_away_kills_it_and_does_not_bring_it_back(box):
    stand_ins.install(box, "claude")
    keeper = box.start_keeper()
    box.person.request("PUT", "/api/fleet/bots/ada", body={"host": "home", "run": True, "harness": "claude"})
    pid = box.pid_when("ada", "waiting")
    keeper.send_signal(signal.SIGKILL)
    keeper.wait()
    remove(box, "--yes")
    wait_until(lambda: not is_alive(pid))
    again = box.start_keeper()
    wait_until(lambda: "pat asks for ada to be killed" in again.output())
    again.terminate()
    again.wait()
    box.keeper("once")
    assert "starting ada" not in (box.config / "keeper/log").read_text().partition("to be killed")[2]
    assert (box.host()["bots"], box.bot("ps").strip()) == ([], "no bots are running on this box")
