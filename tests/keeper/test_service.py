"""Installing a keeper as a service, what that carries over from the shell, and `keeper doctor`."""

import os
import plistlib
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from keeper.daemon import service, service_environment
from keeper.settings import Settings
from tests.keeper import stand_ins
from tests.keeper.bots import KEEPER, is_alive, make_repository
from tests.keeper.test_keeper import ask, put_secret
from tests.support.process import BOTBOARD, run, wait_until

NEEDS_A_KEY = """[ -n "$ANTHROPIC_API_KEY" ] && echo '{"loggedIn": true}' && exit; echo '{"loggedIn": false}'; exit 1"""
ODD = 'it\'s "a" $key `x` \\ #1\nand a second line'


def service_manager(box, script):
    """Stand-ins, so that no test talks to this machine's systemd."""
    folder = stand_ins.install(box, "claude")
    for name in ("systemctl", "loginctl"):
        (folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >> "$HOME/calls"\n{script}\n')
        (folder / name).chmod(0o755)


def without_an_index(box):
    """Of all that pip would download, a keeper and its bots need only psutil."""
    (box.home / "libraries").mkdir()
    (box.home / "libraries/psutil").symlink_to(Path(psutil.__file__).parent)
    return {"PIP_NO_DEPS": "1", "PIP_NO_INDEX": "1", "PYTHONPATH": str(box.home / "libraries")}


def boot(box, **of_the_manager):
    """As systemd would: the unit's command, with HOME and the unit's variables alone."""
    unit = (box.home / ".config/systemd/user" / service.UNIT).read_text()
    variables = dict(re.findall(r'^Environment="(\w+)=(.*)"$', unit, re.MULTILINE))
    words = [f"{name}={value}" for name, value in {"HOME": box.home, **of_the_manager, **variables}.items()]
    keeper = box.spawn("env", "-i", *words, *re.search(r'^ExecStart="(.*)" (.*)', unit, re.MULTILINE).groups())
    wait_until((box.config / "keeper/reported").exists)
    return keeper


@pytest.fixture
def ssh_agent():
    with tempfile.TemporaryDirectory() as short, socket.socket(socket.AF_UNIX) as agent:
        agent.bind(f"{short}/agent")
        agent.listen()
        yield agent


def test_install_writes_a_valid_unit_and_leaves_settings_in_the_config(box):
    service_manager(box, "")
    box.keeper("install", PATH=box.variables["PATH"] + ':/odd "50%" $dir', KEEPER_OPERATORS="pat sam")
    unit = box.home / ".config/systemd/user" / service.UNIT
    assert ':/odd \\"50%%\\" $dir"' in unit.read_text() and "pat" not in unit.read_text().replace("path", "")
    assert 'KEEPER_OPERATORS="pat sam"' in (box.config / "config").read_text()
    assert f"systemctl --user restart {service.UNIT}" in box.written("calls")
    if shutil.which("systemd-analyze") or os.environ.get("CI"):
        verdict = run(box.home, "systemd-analyze", "verify", unit)
        assert (verdict.returncode, service.UNIT in verdict.stderr) == (0, False), verdict.stderr
    box.keeper("uninstall")
    assert not unit.exists()


def test_the_launchd_agent():
    agent = plistlib.loads(service.plist({"PATH": "/a & b"}))
    assert (agent["EnvironmentVariables"], agent["AbandonProcessGroup"]) == ({"PATH": "/a & b"}, True)
    assert subprocess.run([*agent["ProgramArguments"], "--help"], capture_output=True).returncode == 0


@pytest.mark.slow
def test_one_command_installs_the_boards_own_package_and_joins(box):
    service_manager(box, "echo no bus >&2; exit 1")
    offline = without_an_index(box) | {"BOARD": "http://127.0.0.1:1"}
    put_secret(box, "a-secret")
    # As a release left it.
    (box.home / ".bot_board/keeper-venv/bin").mkdir(parents=True)
    command = box.person.request("POST", "/api/fleet/join-codes")["command"]
    joined = run(box.home, "sh", "-c", command, **box.variables | offline)
    assert (joined.returncode, "will not after a reboot" in joined.stdout) == (0, True), joined.stderr
    ask(box, harness="claude")
    launcher = psutil.Process(box.pid_when("ada", "waiting"))
    assert launcher.cmdline()[0].startswith(str(box.home)) and "a-secret" in (box.config / "fleet.env").read_text()
    assert box.host()["cannot_upgrade"] == ""
    assert "used or has expired" in run(box.home, "sh", "-c", command, **box.variables | offline).stderr
    assert run(box.home, box.home / ".local/bin" / KEEPER.name, "uninstall", **box.variables | offline).returncode == 0
    assert is_alive(launcher.pid)


@pytest.mark.slow
def test_the_service_has_what_the_shell_had_and_doctor_says_what_it_lacks(box, ssh_agent):
    service_manager(box, "")
    (box.home / "bin/login").write_text(NEEDS_A_KEY)
    assert "no service is installed" in box.keeper("doctor")
    # A remote that this shell reaches only through a variable of its own.
    remote = make_repository(box.home / "private")
    (box.home / "ssh").write_text(f'#!/bin/sh\n[ -n "$DEPLOY_TOKEN" ] && exec git upload-pack {remote}\n')
    (box.home / "ssh").chmod(0o755)
    project = {"slug": "game", "name": "Game", "purpose": "A game."}
    box.person.request("POST", "/api/projects", body=project | {"repositories": [{"url": "git@git.invalid:o/game"}]})
    box.keeper("install")
    keeper = boot(box)
    shell = {"ANTHROPIC_API_KEY": ODD, "SSH_AUTH_SOCK": ssh_agent.getsockname(), "no_proxy": "a.invalid"}
    shell |= {"GIT_SSH": str(box.home / "ssh"), "DEPLOY_TOKEN": "for-git"}
    (box.home / "bin/ssh").write_text("#!/bin/sh\nexit 255\n")
    (box.home / "bin/ssh").chmod(0o755)

    said = box.keeper("doctor", expect=1, **shell)
    assert "FAIL service: it lacks this shell's ANTHROPIC_API_KEY, GIT_SSH, SSH_AUTH_SOCK, no_proxy" in said
    assert "FAIL claude: it is logged in for this shell, and not for the service" in said
    assert "They do not get DEPLOY_TOKEN" in box.keeper("install", **shell)
    keeper.wait(10)
    said = box.bot("doctor", "--url", box.server.url, program=BOTBOARD, expect=1, **shell)
    assert "FAIL keeper: it is installed, and does not run" in said
    assert "FAIL git: this shell can read git@git.invalid:o/game" in said and "ok   claude" in said

    box.keeper("install", KEEPER_WITH_ENV="DEPLOY_*", DEPLOY_TOKEN="for-git")
    (box.config / "keeper/reported").unlink()
    boot(box, SSH_AUTH_SOCK="/the/managers")
    assert "FAIL" not in (said := box.keeper("doctor", **shell)) and "for-git" not in said
    ask(box, harness="claude")
    assert psutil.Process(box.pid_when("ada", "waiting")).environ().items() >= shell.items()
    assert service_environment.path().stat().st_mode & 0o777 == 0o600
    assert "for-git" not in service.unit_path().read_text()
    ssh_agent.close()
    assert "FAIL ssh agent: none answers" in box.keeper("doctor", expect=1, **shell)


@pytest.mark.slow
def test_doctor_checks_a_keeper_that_has_no_service_and_both_say_that_it_awaits_approval(box):
    service_manager(box, "")
    (box.home / "bin/login").write_text(NEEDS_A_KEY)
    keeper = box.start_keeper(approved=False)
    wait_until(lambda: "waits for an admin's approval" in keeper.output())
    said = box.keeper("doctor", expect=1, ANTHROPIC_API_KEY="made-up")
    assert "ok   keeper: it runs and reports" in said and "waits for an admin's approval" in said
    assert "FAIL claude: it is logged in for this shell, and not for the keeper" in said

    box.person.request("POST", f"/api/fleet/hosts/{box.home.name}/approve")
    wait_until(lambda: "this box is approved" in keeper.output())
    assert f"ok   box: {box.home.name} is approved" in box.keeper("doctor", KEEPER_HOST="only-in-this-shell")
    assert keeper.output().count("approval") == 1
    keeper.terminate()
    keeper.wait(10)
    assert "FAIL keeper: it has exited" in box.keeper("doctor", expect=1)
    box.keeper("uninstall")
    assert "no keeper runs" in box.keeper("doctor")


@pytest.mark.parametrize(
    ("shell", "carried"),
    [
        ("OPENAI_API_KEY HTTPS_PROXY NODE_EXTRA_CA_CERTS", "HTTPS_PROXY NODE_EXTRA_CA_CERTS OPENAI_API_KEY"),
        ("AWS_SECRET_ACCESS_KEY BOT_BOARD_TOKEN CLAUDECODE CLAUDE_CODE_SSE_PORT NPM_TOKEN", ""),
        ("AWS_SECRET_ACCESS_KEY CLAUDE_CODE_USE_BEDROCK", "AWS_SECRET_ACCESS_KEY CLAUDE_CODE_USE_BEDROCK"),
        ("GH_TOKEN GITHUB_TOKEN", "GITHUB_TOKEN"),
    ],
)
def test_which_variables_are_carried_over(home, shell, carried):
    (home / ".config/bot_board").mkdir(parents=True)
    (home / ".config/bot_board/fleet.env").write_text("GH_TOKEN=its-value")
    assert " ".join(service_environment.save(Settings(dict.fromkeys(shell.split(), "its-value")))) == carried


def test_a_later_install_keeps_variables_until_they_are_refused():
    service_environment.save(Settings({"OPENAI_API_KEY": ODD, "GH_TOKEN": "one"}))
    assert service_environment.save(Settings({"GH_TOKEN": "two"})) == {"OPENAI_API_KEY": ODD, "GH_TOKEN": "two"}
    service_environment.save(Settings({"GH_TOKEN": "two", "KEEPER_WITHOUT_ENV": "GH_*"}))
    assert service_environment.saved() == {"OPENAI_API_KEY": ODD}


def test_an_agents_socket_that_is_gone_gives_way_to_the_service_managers(monkeypatch):
    service_environment.save(Settings({"SSH_AUTH_SOCK": "/before/the/reboot"}))
    for managers, used in (({"SSH_AUTH_SOCK": "/new"}, "/new"), ({}, "/before/the/reboot")):
        monkeypatch.setattr(os, "environ", {"HOME": os.environ["HOME"], **managers})
        os.environ["KEEPER_ENV_FILE"] = str(service_environment.path())
        service_environment.load()
        assert os.environ["SSH_AUTH_SOCK"] == used


def test_launchd_is_given_the_agent_only_once_the_old_one_is_gone(home, monkeypatch, capsys):
    """Its stand-in has the old job for two more looks after `bootout`, and refuses `bootstrap` until then."""
    (home / "launchctl").write_text(
        '#!/bin/sh\ncd "$HOME"; echo "$1" >> calls\n'
        "case $1 in\n"
        "  print) [ -e seen-twice ] && { : > gone; exit 113; }; [ -e seen ] && : > seen-twice; : > seen ;;\n"
        "  bootstrap) [ -e gone ] ;;\n"
        "esac\n"
    )
    (home / "launchctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(service, "_start_by_itself", pytest.fail)
    service.install(Settings({"PATH": "/bin", "OPENAI_API_KEY": "made-up"}))
    assert (home / "calls").read_text().split() == ["bootout", "print", "print", "print", "bootstrap"]
    agent = plistlib.loads(service.plist_path().read_bytes())
    assert agent["ProcessType"] == "Interactive" and "made-up" not in capsys.readouterr().out
    assert (
        service_environment.saved(Path(agent["EnvironmentVariables"]["KEEPER_ENV_FILE"]))["OPENAI_API_KEY"] == "made-up"
    )
