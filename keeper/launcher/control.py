"""`bot ps`, `stop`, `kill`, `reset` and `logs`."""

import argparse
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from botboard import client
from botboard.cli import output, tables
from botboard.core import warden
from keeper import journal, locks, old_launcher, sessions
from keeper.bots import Bot
from keeper.errors import Problem
from keeper.launcher.signals import STOP_AFTER_RUN

KILL_SECONDS = 8
COLUMNS = ("handle", "harness", "status", "pid", "seen", "serves", "health")


def describe(bot: Bot) -> dict[str, object]:
    old_pid = old_launcher.pid(bot.folder)
    return {
        "handle": bot.handle,
        "harness": bot.get("harness"),
        "status": "running under bot_board" if old_pid else bot.status(),
        "pid": old_pid or bot.pid,
        "seen": bot.get("seen"),
        "serves": f"pool {bot.root}" if bot.is_pool else str(bot.root),
        "health": bot.get("health"),
        "doing": bot.get("doing") if bot.state() == "running" else "",
    }


def ps(options: argparse.Namespace) -> None:
    rows = client.first([row for row in map(describe, Bot.all()) if options.all or row["pid"]], options.limit)
    if hasattr(options, "json"):
        output.lines(rows)
    elif options.tsv:
        for row in rows:
            print("\t".join(tables.cell(row[column]) for column in COLUMNS))
    elif rows:
        print(tables.table(rows, (*COLUMNS, "doing") if any(row["doing"] for row in rows) else COLUMNS))
    else:
        print(f"no bots{'' if options.all else ' are running'} on this box")


def ask_to_stop(bot: Bot) -> bool:
    """Whether it was running."""
    if (pid := bot.pid) is not None:
        bot.set("stop", "asked")
        _signal(pid, STOP_AFTER_RUN)
    return pid is not None


def stop(bot: Bot, waits: bool) -> str:
    bot.refuse_old_launcher()
    if not ask_to_stop(bot):
        return f"{bot.handle} is not running"
    if not waits and bot.has("busy"):
        return f"{bot.handle} stops when its run ends"
    _wait(lambda: bot.pid is None, float("inf") if waits else KILL_SECONDS)
    return f"{bot.handle} {'is stopping' if bot.pid else 'has stopped'}"


def kill(bot: Bot, seconds_to_tidy: float = KILL_SECONDS) -> str:
    """Returns once the launcher and all of its run are gone."""
    bot.refuse_old_launcher()
    pid = bot.pid
    if pid is not None:
        bot.set("stop", "killed")
    for number, seconds in ((signal.SIGTERM, seconds_to_tidy), (signal.SIGKILL, KILL_SECONDS)):
        if pid is not None and bot.pid == pid:
            _signal(pid, number)
            _wait(lambda: bot.pid != pid, seconds)
    if pid is not None and bot.pid == pid:
        raise Problem(f"process {pid}, the launcher of {bot.handle}, does not die; see what it waits for with `ps`")
    if bot.pid is None:
        _wait(lambda: not locks.is_taken(bot.folder / "run.lock"), KILL_SECONDS)
        # Still marked as busy, it died without tidying up, and so may its warden have.
        if bot.has("busy"):
            warden.end_all(str(bot.folder))
            bot.set("busy", None)
    return f"{bot.handle} {'was killed' if pid else 'is not running'}"


def reset(bot: Bot, thread: int | None) -> str:
    count = sessions.reset(bot, thread)
    return f"{bot.handle} forgot {count} session{'' if count == 1 else 's'}"


def logs(options: argparse.Namespace) -> None:
    path = Bot.known(options.name).folder / "log"
    position = path.stat().st_size if path.exists() else 0
    for line in journal.last_lines(path, max(options.lines, 0)):
        output.show(options, {"line": line}, line)
    while options.follow:
        time.sleep(0.2)
        with suppress(FileNotFoundError), path.open("rb") as file:
            file.seek(position if os.fstat(file.fileno()).st_size >= position else 0)
            for line in file.read().decode(errors="replace").splitlines():
                output.show(options, {"line": line}, line)
            position = file.tell()


def _signal(pid: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, number)


def _wait(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
