"""A box that joined with one command, upgraded through real virtualenvs to builds that work and builds that do not."""

import shutil
import sys
from pathlib import Path

import psutil
import pytest

from keeper import config_file, locks
from tests.keeper import stand_ins
from tests.keeper.test_keeper import ask
from tests.keeper.test_service import service_manager, without_an_index
from tests.support.process import ROOT, run, wait_until

pytestmark = pytest.mark.slow

BUSY = 'echo began > "$HOME/began"; until [ -e "$HOME/go" ]; do sleep .1; done'


def serve_another_build(box, start_server, name, first_line):
    """The same board, from a copy of the project in which one file begins with one more line."""
    copy = box.home.with_name("build")
    shutil.rmtree(copy, ignore_errors=True)
    for folder in ("botboard", "keeper", "migrations", "templates"):
        shutil.copytree(ROOT / folder, copy / folder)
    shutil.copy(ROOT / "schema.sql", copy)
    (copy / name).write_text(f"{first_line}\n{(copy / name).read_text()}")
    box.server.stop()
    box.server = start_server(command=[sys.executable, "-m", "botboard"], port=box.server.port, PYTHONPATH=str(copy))
    return box.person.request("GET", "/api/fleet")["build"]


def upgrade_until(box, *states, asks=True):
    if asks:
        assert box.person.request("POST", "/api/fleet/upgrades", body={})["queued"] == ["home"]
    return wait_until(lambda: (own := box.host()["upgrade"])["state"] in (*states, "failed") and own, 120, 0.2)


def build_of(pid):
    return psutil.Process(pid).cmdline()[0].rsplit("/", 2)[0]


def test_a_good_build_is_taken_between_runs_and_broken_ones_are_not(box, start_server):
    service_manager(box, "echo no bus >&2; exit 1")
    stand_ins.install_script(box, BUSY)
    command = box.person.request("POST", "/api/fleet/join-codes")["command"]
    variables = box.variables | without_an_index(box) | {"PIP_COMPILE": "0"}
    assert run(box.home, "sh", "-c", command, timeout=120, **variables).returncode == 0
    link = box.home / ".bot_board/keeper-venv"
    ask(box, harness="claude")
    launcher, keeper = box.pid_when("ada", "waiting"), locks.holder(box.config / "keeper.lock")
    first = build_of(launcher)
    assert box.host()["build"] == box.person.request("GET", "/api/fleet")["build"]
    by_hand = box.spawn(f"{first}/bin/python", "-c", "import time; time.sleep(600)")

    good = serve_another_build(box, start_server, "keeper/errors.py", "# A later build.")
    box.person.say("@ada take your time")
    box.written("began")
    assert upgrade_until(box, "waiting")["state"] == "waiting"
    assert (box.pid_when("ada", "running"), str(link.resolve())) == (launcher, first)
    (box.home / "go").touch()
    assert upgrade_until(box, "done", asks=False)["problem"] == ""
    assert (box.host()["build"], box.turns(1)[0]["outcome"]) == (good, "ok")
    second = str(link.resolve())
    assert first != second == build_of(box.pid_when("ada", "waiting")) == build_of(keeper)
    assert str(link / "bin/keeper") in (box.home / ".config/systemd/user/botboard-keeper.service").read_text()

    # The second is judged long before its time is up.
    for name, line, seconds, why in (
        ("keeper/daemon/loop.py", "import time; time.sleep(600)", 5, "did not report within 5 seconds"),
        ("keeper/launcher/__main__.py", "raise SystemExit('a typo')", 150, "did not keep ada up.\na typo"),
    ):
        config_file.assign(box.config / "config", box.variables, "KEEPER_TRIAL", str(seconds))
        serve_another_build(box, start_server, name, line)
        assert why in upgrade_until(box, "done")["problem"]
        assert second == str(link.resolve()) == build_of(box.pid_when("ada", "waiting")) == build_of(keeper)
        assert (box.host()["build"], locks.holder(box.config / "keeper.lock")) == (good, keeper)
        # An earlier build stays for as long as any program runs from it.
        assert Path(first).exists() == (by_hand.poll() is None)
        by_hand.kill()
        by_hand.wait()
    assert len(list(link.with_name("keeper-builds").iterdir())) == 2
    box.person.say("@ada still there?")
    assert box.turns(2)[1]["outcome"] == "ok"


def test_a_keeper_that_was_installed_another_way_says_so(box):
    box.keeper("once")
    assert "upgrade it the way that it was installed" in box.host()["cannot_upgrade"]
