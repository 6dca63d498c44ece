import re
import sys

import pytest

from tests.support.process import ROOT, run

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

MUST_HAPPEN = {
    *(f"kills of a {victim}" for victim in ("board", "keeper", "launcher")),
    "freezes of the board",
    "freezes of a launcher",
    "partitions that swallowed a box's connections",
    "partitions that dropped a box's connections",
    "freezes and partitions that caught a run",
    "caught runs whose work went to another bot meanwhile",
}
MUST_HAPPEN_IN_DELIVERY = {
    *(f"kills of {victim}" for victim in ("a board", "a launcher", "all that a turn was running")),
    "pushes from outside",
    "merges that the remote had already",
    "reviews that said return",
}


def happened(done):
    return set(re.findall(r"^ *[1-9][\d,]* (.*)", done.stdout, re.MULTILINE))


def soak(home, *words):
    command = (sys.executable, "-m", "scripts.soak", "--seed=1", f"--dir={home}", *words)
    return run(home, *command, timeout=500, PYTHONPATH=str(ROOT))


def test_a_short_round_loses_nothing_and_its_checker_can_fail(home):
    done = soak(home, "messages", "--seconds=60")
    assert done.returncode == 0, done.stdout + done.stderr
    assert not MUST_HAPPEN - happened(done), done.stdout
    assert "ok     No two runs were live on one piece of work" in done.stdout
    assert "faults that were planted" in done.stdout


def test_a_board_that_is_not_given_the_keys_fails_it(home):
    done = soak(home, "messages", "--seconds=30", "--agents=20", "--lose-keys")
    assert (done.returncode, "FAILED No write is doubled" in done.stdout) == (1, True), done.stdout + done.stderr


def test_a_short_round_of_delivery_merges_each_change_once_and_its_checker_can_fail(home):
    done = soak(home, "delivery", "--changes=10")
    assert done.returncode == 0, done.stdout + done.stderr
    assert not MUST_HAPPEN_IN_DELIVERY - happened(done), done.stdout
    assert all(f"that found: {result}" in done.stdout for result in ("conflict", "failed")), done.stdout
    assert "10 changes done" in done.stdout and "faults that were planted" in done.stdout
