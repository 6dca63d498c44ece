"""`keeper install` and `uninstall`: a systemd user unit, or a launchd agent."""

import getpass
import os
import plistlib
import signal
import subprocess
import sys
import time
from pathlib import Path

from botboard.core import installs, private_files
from keeper import config_file, locks
from keeper.daemon import crew, loop, service_environment
from keeper.errors import Problem
from keeper.settings import Settings

UNIT = "botboard-keeper.service"
LABEL = "botboard.keeper"
START_SECONDS = 10
# launchd gives a job 20 seconds to exit.
BOOTOUT_SECONDS = 30
HOW_TO_ADD = 'Name what else bots need, in a shell that has it: KEEPER_WITH_ENV="NAME OTHER_*" keeper install'

_PROGRAM = installs.command("keeper")
COMMAND = [str(_PROGRAM), "run"] if _PROGRAM.exists() else [sys.executable, "-m", "keeper.daemon", "run"]
# A run's own variables, which someone who installs from a bot's shell would have.
_NOT_SETTINGS = ("BOT_CONFIG", "BOT_BOARD_", "BOT_TURN", "BOT_SESSION", "BOT_RUN", service_environment.VARIABLE)


def unit_path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user" / UNIT


def plist_path() -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"


def unit(variables: dict[str, str]) -> str:
    def quoted(word: str) -> str:
        return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("%", "%%") + '"'

    command = [quoted(COMMAND[0]), *COMMAND[1:]]
    lines = [
        *("[Unit]", "Description=botboard keeper", "StartLimitIntervalSec=0", "", "[Service]"),
        f"ExecStart={' '.join(command)}",
        *(f"Environment={quoted(f'{name}={value}')}" for name, value in variables.items()),
        *("WorkingDirectory=/", "Restart=always", "RestartSec=5"),
        "# The bots that it started outlive it, and one that runs out of memory does not take it down.",
        *("KillMode=process", "OOMPolicy=continue", "", "[Install]", "WantedBy=default.target"),
    ]
    return "\n".join(lines)


def plist(variables: dict[str, str]) -> bytes:
    return plistlib.dumps(
        {
            "Label": LABEL,
            "ProgramArguments": [*COMMAND, "--quiet"],
            "EnvironmentVariables": variables,
            "WorkingDirectory": "/",
            "RunAtLoad": True,
            "KeepAlive": True,
            "AbandonProcessGroup": True,
            # With any other, launchd throttles the CPU and disk of the keeper, and so of its bots' test suites.
            "ProcessType": "Interactive",
            "StandardErrorPath": str(crew.folder() / "keeper.out"),
        }
    )


def install(settings: Settings) -> None:
    # The service does not have this shell's variables.
    for name, value in sorted({**settings.environment, "BOARD": settings.board_url()}.items()):
        is_setting = name == "BOARD" or (name.startswith(("BOT_", "KEEPER_")) and not name.startswith(_NOT_SETTINGS))
        if is_setting and value and name.isidentifier() and settings.in_file.get(name) != value:
            config_file.assign(settings.path, settings.environment, name, value)
            print(f"{name} is now in {settings.path}")
    variables = {name: settings.environment[name] for name in ("PATH",) if name in settings.environment}
    variables |= {"BOT_CONFIG": str(settings.path)} if settings.environment.get("BOT_CONFIG") else {}
    variables[service_environment.VARIABLE] = str(service_environment.path())
    carried = service_environment.save(settings)
    print(f"The service and its bots get {', '.join(carried)}, from {service_environment.path()}")
    if left_out := service_environment.credentials_left_out(settings, carried):
        print(f"They do not get {', '.join(left_out)}. {HOW_TO_ADD}")
    if sys.platform == "darwin":
        _boot_out()
    _stop_the_running_keeper()
    if sys.platform == "darwin":
        private_files.write(plist_path(), plist(variables), 0o644)
        path, failure = plist_path(), _run("launchctl", "bootstrap", f"gui/{os.getuid()}", str(plist_path()))
    else:
        private_files.write(unit_path(), unit(variables), 0o644)
        path, failure = (
            unit_path(),
            _systemctl("daemon-reload") or _systemctl("enable", UNIT) or _systemctl("restart", UNIT),
        )
        if not failure and _run("loginctl", "--no-ask-password", "enable-linger"):
            print(f"To have it run while you are logged out: sudo loginctl enable-linger {getpass.getuser()}")
    print(f"Wrote {path}")
    if failure:
        _start_by_itself(variables)
        print(f"The service could not be started: {failure}\nThe keeper runs without it, and will not after a reboot.")


def uninstall() -> None:
    loop.started_file().unlink(missing_ok=True)
    if sys.platform == "darwin":
        _boot_out()
        plist_path().unlink(missing_ok=True)
    else:
        _systemctl("disable", "--now", UNIT)
        unit_path().unlink(missing_ok=True)
        _systemctl("daemon-reload")
    _stop_the_running_keeper()
    service_environment.path().unlink(missing_ok=True)
    print("The keeper is removed. Bots that are running stay up; `bot ps` lists them.")


def _boot_out() -> None:
    """`bootout` returns before the job is gone, and until then `bootstrap` fails."""
    job, deadline = f"gui/{os.getuid()}/{LABEL}", time.monotonic() + BOOTOUT_SECONDS
    _run("launchctl", "bootout", job)
    while not _run("launchctl", "print", job):
        if time.monotonic() > deadline:
            raise Problem(f"launchd still has {job} after {BOOTOUT_SECONDS} seconds; try again")
        time.sleep(0.2)


def _systemctl(*words: str) -> str:
    return _run("systemctl", "--user", *words)


def _run(*command: str) -> str:
    """Why it failed, or nothing."""
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{command[0]}: {getattr(error, 'strerror', error)}"
    return (result.stderr.strip() or f"{command[0]} failed") if result.returncode else ""


def _start_by_itself(variables: dict[str, str]) -> None:
    output = crew.folder() / "keeper.out"
    with output.open("wb") as file:
        process = subprocess.Popen(
            [*COMMAND, "--quiet"],
            cwd="/",
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    deadline = time.monotonic() + START_SECONDS
    while locks.holder(loop.lock_file()) is None:
        if process.poll() is not None or time.monotonic() > deadline:
            raise Problem(f"the keeper does not start: {private_files.read(output)}")
        time.sleep(0.05)


def _stop_the_running_keeper() -> None:
    if (pid := locks.holder(loop.lock_file())) is not None:
        os.kill(pid, signal.SIGTERM)
        deadline = time.monotonic() + START_SECONDS
        while locks.holder(loop.lock_file()) == pid and time.monotonic() < deadline:
            time.sleep(0.05)
