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


def soak(home, *words):
    command = (sys.executable, "-m", "scripts.soak", "--seed=1", f"--dir={home}", *words)
    return run(home, *command, timeout=500, PYTHONPATH=str(ROOT))


def test_a_short_round_loses_nothing_and_its_checker_can_fail(home):
    done = soak(home, "--seconds=60")
    assert done.returncode == 0, done.stdout + done.stderr
    happened = set(re.findall(r"^ *[1-9][\d,]* (.*)", done.stdout, re.MULTILINE))
    assert not MUST_HAPPEN - happened, done.stdout
    assert "ok     No two runs were live on one piece of work" in done.stdout
    assert "faults that were planted" in done.stdout


def test_a_board_that_is_not_given_the_keys_fails_it(home):
    done = soak(home, "--seconds=30", "--agents=20", "--lose-keys")
    assert (done.returncode, "FAILED No write is doubled" in done.stdout) == (1, True), done.stdout + done.stderr
