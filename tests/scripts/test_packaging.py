"""Installing as a user would, and running from outside the checkout."""

import configparser
import os
import shutil
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

import pytest

from tests.scripts.checkouts import INDEX_SETTINGS, repository_of_the_project
from tests.support.process import ROOT, environment, run


@pytest.fixture
def sh(home):
    def run_checked(*command, cwd=None):
        variables = environment(home, **INDEX_SETTINGS | {"PIP_COMPILE": "0"})
        result = subprocess.run(list(map(str, command)), cwd=cwd, env=variables, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run_checked


@pytest.fixture
def checkout(tmp_path):
    return repository_of_the_project(tmp_path / "checkout")


@pytest.fixture
def check_installed(start_server, home, checkout):
    def check(command):
        shutil.rmtree(checkout)
        server = start_server(command=(command,))
        run(home, command, "--url", server.url, "join", "ada")
        assert run(home, command, "--url", server.url, "say", "installed").stdout == "[1] #lobby @ada: installed\n"
        assert run(home, command.with_name("agentboard"), "--url", server.url, "meta").returncode == 0
        assert run(home, command.with_name("workboard"), "init").returncode == 0
        assert all(
            run(home, command.with_name(name), "--version").returncode == 0 for name in ("bot", "keeper", "routines")
        )
        assert run(home, command, "skills").stdout.count("was installed") == 2
        for path in ("/", "/static/any/js/main.js", "/agents.md", "/api/docs", "/board_client.py"):
            assert urllib.request.urlopen(server.url + path).read()

    return check


def fresh_install(sh, folder, requirement):
    sh(sys.executable, "-m", "venv", "--without-pip", folder)
    sh(sys.executable, "-m", "pip", "--python", folder / "bin" / "python", "install", requirement)
    return folder / "bin" / "botboard"


def test_every_package_is_listed():
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg")
    sources = [path for top in ("botboard", "keeper") for path in (ROOT / top).rglob("*.py")]
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in sources}
    assert set(config["options"]["packages"].split()) == found | {"botboard.assets"}


@pytest.mark.slow
def test_a_wheel_built_from_the_source_archive(sh, checkout, tmp_path, check_installed):
    sh(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", checkout)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    packed = {name.removeprefix("botboard/assets/") for name in zipfile.ZipFile(wheel).namelist() if "/assets/" in name}
    data = [checkout / "schema.sql", *(checkout / "migrations").iterdir(), *(checkout / "templates").rglob("*")]
    assert packed == {str(path.relative_to(checkout)) for path in data if path.is_file()}
    check_installed(fresh_install(sh, tmp_path / "venv", wheel))


@pytest.mark.slow
def test_uv_from_a_git_url(sh, checkout, home, check_installed):
    """The tutorial's test has pipx."""
    uv = Path(sys.executable).with_name("uv")
    options = ("--system-certs", "--no-python-downloads", "--python", os.path.realpath(sys.executable))
    sh(uv, "tool", "install", *options, f"git+file://{checkout}")
    check_installed(home / ".local/bin/botboard")


@pytest.mark.slow
def test_make_install(sh, checkout, tmp_path, check_installed):
    prefix = tmp_path / "my prefix"
    output = sh("make", "install", f"PREFIX={prefix}", f"PYTHON={os.path.realpath(sys.executable)}", cwd=checkout)
    assert f'export PATH="{prefix}/bin:$PATH"' in output
    check_installed(prefix / "bin" / "botboard")
