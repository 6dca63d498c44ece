"""The suite proves nothing if today's code runs on both sides."""

import subprocess
from pathlib import Path

import psutil
import pytest

from tests.compatibility.releases import TODAY
from tests.support.process import ROOT

pytestmark = pytest.mark.slow


def test_each_side_imports_its_own_code(release, new_account):
    for name, installation in (("release", release), ("today", TODAY)):
        origins = installation.describe(new_account(name, installation), "origins")
        assert {Path(file).resolve().parents[1] for file in origins.values()} == {installation.packages.resolve()}


def test_what_is_installed_is_the_commit(release):
    def git(*words, paths=""):
        command = ["git", "-c", "safe.directory=*", "-C", ROOT, *words]
        return subprocess.check_output(command, input=paths, text=True).splitlines()

    listed = [line.split() for line in git("ls-tree", "-r", release.commit, "botboard", "keeper")]
    installed = git("hash-object", "--stdin-paths", paths="".join(f"{release.packages / row[3]}\n" for row in listed))
    assert listed and installed == [row[2] for row in listed]


def test_a_released_command_runs_in_the_releases_virtualenv_with_nothing_to_shadow_it(release, released_board):
    server = psutil.Process(released_board.process.pid)
    assert str(release.python) in server.cmdline()
    assert [name for name in server.environ() if name.startswith("PYTHON")] == []
    assert not Path(server.cwd()).is_relative_to(ROOT)
