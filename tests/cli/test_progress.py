"""Progress is shown on a terminal, and nowhere else."""

import os
import shutil

import pytest

from tests.cli.support import Terminal
from tests.importing.bot_board import LAST_FORM, OldBoard
from tests.keeper.bots import make_repository
from tests.support.process import BOTBOARD, run

pytestmark = pytest.mark.slow

# It holds a clone back, with a part of its pack on disk, until the test has seen that.
SLOW_GIT = """#!/bin/sh
case "$*" in *" clone "* | "clone "*)
  for folder; do :; done
  mkdir -p "$folder/.git/objects/pack" && head -c 3000000 /dev/zero > "$folder/.git/objects/pack/tmp_pack"
  until [ -e "$HOME/seen" ]; do sleep 0.05; done
  rm -r "$folder"
esac
exec {git} "$@"
"""


@pytest.mark.parametrize(
    ("line", "doing", "done"),
    [
        ("backup {}.db --db board.db", "copying", "is a verified backup"),
        ("restore board.db --db {}.db", "copying", "is restored"),
        ("import old.db --db {}.db", "importing", "is now in"),
    ],
)
def test_copying_a_board(line, doing, done, home, migrated):
    shutil.copy(migrated, home / "board.db")
    OldBoard(home / "old.db", LAST_FORM).post(10, 1, 3, "Old news")
    with Terminal(home, BOTBOARD, *line.format("shown").split()) as terminal:
        shown = terminal.until(done)
    assert f"{doing}: " in shown and "verifying: 100%" in shown
    piped = run(home, BOTBOARD, *line.format("piped").split())
    assert (done in piped.stdout, piped.stderr) == (True, "")


@pytest.fixture
def slow_path(box):
    make_repository(box.github / "own/kit", {"SKILL.md": "---\nname: kit\n---\nSteps."})
    (box.home / "bin").mkdir()
    (box.home / "bin/git").write_text(SLOW_GIT.format(git=shutil.which("git")))
    (box.home / "bin/git").chmod(0o755)
    yield f"{box.home / 'bin'}:{BOTBOARD.parent}:{os.defpath}"
    (box.home / "seen").touch()


def test_cloning_a_skill(box, slow_path):
    with Terminal(box.home, "bot", "skill", "add", "https://github.com/own/kit/tree/main", PATH=slow_path) as terminal:
        terminal.until("cloning: 3.00MB")
        (box.home / "seen").touch()
        terminal.until("is saved")
    assert "cloning:" not in box.bot("skill", "add", "https://github.com/own/kit")


def test_a_bot_cloning_a_project(box, slow_path):
    project = {
        "slug": "kit",
        "name": "Kit",
        "purpose": "Tools.",
        "repositories": [{"url": "https://github.com/own/kit"}],
    }
    box.person.request("POST", "/api/projects", body=project)
    with Terminal(box.home, "bot", "exec", "--name", "ada", "--", "true", PATH=slow_path, **box.variables) as terminal:
        terminal.until("standing by")
        box.person.say("@ada look", "kit")
        terminal.until("cloning: 3.00MB")
        (box.home / "seen").touch()
        assert box.turns(1)[0]["outcome"] != "failed"
