"""`keeper doctor`: whether what works in this shell also works for the keeper, as a service or under `keeper run`."""

import argparse
import os
import shutil
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from botboard.cli.doctor import Finding, show
from botboard.client import Board, BoardError
from keeper import box, fleet_env, git, harnesses, locks
from keeper.daemon import crew, identity, logins, loop, report, service, service_environment
from keeper.daemon.service_environment import AGENT_SOCKET
from keeper.errors import Problem
from keeper.journal import Journal
from keeper.launcher import environment
from keeper.settings import Settings

AGAIN = "Run `keeper install` in this shell."
RESTART = "Start `keeper run` again from this shell."
QUIET_SECONDS = 60
MAX_REPOSITORIES = 20
GIT_SECONDS = 20
# What a service manager sets by itself.
_GIVEN = ("HOME", "USER", "LOGNAME", "BOT_CONFIG", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")


class _Examined(NamedTuple):
    name: str
    settings: Settings
    how_to_renew: str
    how_to_add: str


def run(options: argparse.Namespace) -> int:
    shell = Settings()
    return int(show(options, shell.board_url(), _examine(shell)))


def _examine(shell: Settings) -> Iterator[Finding]:
    definition = service.plist_path() if sys.platform == "darwin" else service.unit_path()
    if not definition.exists():
        yield from _without_a_service(shell)
        return
    yield _keeper("it is installed, and does not run", AGAIN)
    if not service_environment.path().exists():
        yield Finding("service", "an earlier version installed it, with no variable but PATH", AGAIN)
        return
    carried = service_environment.saved()
    own = Settings({name: os.environ[name] for name in _GIVEN if name in os.environ} | carried)
    yield from _variables(shell, own, carried)
    if AGENT_SOCKET in carried:
        yield _ssh_agent(carried[AGENT_SOCKET], AGAIN)
    yield from _access(shell, _Examined("the service", own, AGAIN, service.HOW_TO_ADD))


def _without_a_service(shell: Settings) -> Iterator[Finding]:
    pid, own = locks.holder(loop.lock_file()), shell
    if pid is None and not loop.started_file().exists():
        mend = "`keeper install` makes one."
        yield Finding("keeper", "no service is installed, and no keeper runs", mend, is_note=True)
        return
    yield _keeper("it has exited, and no service is installed", "Start it with `keeper run` or `keeper install`.")
    if pid is not None:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            own = Settings(psutil.Process(pid).environ())
    if agent := own.environment.get(AGENT_SOCKET):
        yield _ssh_agent(agent, RESTART)
    yield from _access(shell, _Examined("the keeper", own, RESTART, RESTART))


def _access(shell: Settings, examined: _Examined) -> Iterator[Finding]:
    yield from _harnesses(shell, examined)
    own, name = examined.settings, box.name(examined.settings)
    board = identity.connect(own, name, own.board_url(identity.its_board()))
    if not board.token:
        yield Finding("board", f"{name} has not joined {board.url}", f"{crew.folder() / 'log'} says why.")
        return
    try:
        yield _approval(board, name)
        yield from _repositories(board, shell, examined)
    except BoardError as error:
        yield Finding("board", str(error), "Check BOARD in the config file, or join again from /fleet.")


def _approval(board: Board, name: str) -> Finding:
    if board.attempt("GET", f"/api/fleet/hosts/{name}/orders")["approved"]:
        return Finding("box", f"{name} is approved")
    return Finding("box", f"{name} {loop.UNAPPROVED}", f"Press Approve at {board.url}/fleet.", is_note=True)


def _keeper(if_down: str, how_to_start: str) -> Finding:
    log, heard = crew.folder() / "log", report.heard_file()
    if locks.holder(loop.lock_file()) is None:
        return Finding("keeper", if_down, f"{how_to_start} Its log is {log}.")
    if not heard.exists() or time.time() - heard.stat().st_mtime > QUIET_SECONDS:
        return Finding("keeper", "it runs, and the board has not taken a report of late", f"{log} says why.")
    return Finding("keeper", "it runs and reports")


def _variables(shell: Settings, own: Settings, carried: dict[str, str]) -> Iterator[Finding]:
    """By name alone, since the values are keys."""
    has, wanted = environment.of_the_box(own), service_environment.of_the_shell(shell)
    # PATH and the agent's socket differ from shell to shell, and are tried for real.
    differing = [name for name in wanted if name not in ("PATH", AGENT_SOCKET) and carried.get(name) != wanted[name]]
    if lacking := sorted(name for name in wanted if name not in has and not name.startswith(("LANG", "LC_"))):
        yield Finding("service", f"it lacks this shell's {', '.join(lacking)}", AGAIN)
    else:
        yield Finding("service", f"it has {', '.join(carried)}")
    if other := sorted(name for name in differing if name in carried):
        yield Finding("service", f"it has other values than this shell for {', '.join(other)}", AGAIN, is_note=True)
    if left_out := service_environment.credentials_left_out(shell, carried | wanted):
        yield Finding("service", f"it lacks {', '.join(left_out)}", service.HOW_TO_ADD, is_note=True)


def _ssh_agent(path: str, again: str) -> Finding:
    with socket.socket(socket.AF_UNIX) as probe:
        try:
            probe.connect(path)
        except OSError:
            mend = f"{again} An agent that is forwarded over SSH ends with its session, so give the box its own key."
            return Finding("ssh agent", f"none answers at {path}", mend)
    return Finding("ssh agent", f"one answers at {path}")


def _harnesses(shell: Settings, examined: _Examined) -> Iterator[Finding]:
    who, own = examined.name, examined.settings
    for name in sorted(harnesses.BY_NAME.keys() - {"exec"}):
        in_shell, in_service = (shutil.which(name, path=environment.of_the_box(it)["PATH"]) for it in (shell, own))
        if in_shell and not in_service:
            yield Finding(name, f"it is not on {who}'s PATH", examined.how_to_renew)
        elif in_service and (state := logins.check(name, own)) != "missing":
            yield Finding(name, f"{who} finds it{', logged in' if state == 'ok' else ''}")
        elif in_service and in_shell and logins.check(name, shell) != "missing":
            yield Finding(name, f"it is logged in for this shell, and not for {who}", examined.how_to_add)
        elif in_service:
            yield Finding(name, "it is not logged in", "Log in, if bots are to use it.", is_note=True)


def _repositories(board: Board, shell: Settings, examined: _Examined) -> Iterator[Finding]:
    who, own = examined.name, examined.settings
    listed = board.attempt("GET", "/api/projects", {"limit": MAX_REPOSITORIES})["projects"]
    projects = [
        board.attempt("GET", f"/api/projects/{row['slug']}")["project"] for row in listed if not row["archived"]
    ]
    urls = dict.fromkeys(one["url"] for project in projects for one in project["repositories"])
    log = Journal(Path(os.devnull))
    log.keep_secret(fleet_env.secrets_in(environment.of_the_box(own)))
    for url in list(urls)[:MAX_REPOSITORIES]:
        if not (fault := _why_unreadable(url, own)):
            yield Finding("git", f"{who} can read {url}")
        elif _why_unreadable(url, shell):
            mend = "Give this box access, if its bots are to work there."
            yield Finding("git", f"neither this shell nor {who} can read {url}", mend, is_note=True)
        else:
            text = f"this shell can read {url}, and {who} cannot: {log.masked(fault)}"
            yield Finding("git", text, examined.how_to_add)


def _why_unreadable(url: str, given: Settings) -> str | None:
    try:
        git.run(
            Path("/"), "ls-remote", "--", url, "HEAD", environment=environment.of_the_box(given), timeout=GIT_SECONDS
        )
    except Problem as problem:
        return str(problem)
    return None
