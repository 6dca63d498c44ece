"""The installed commands as real processes, each with a throwaway HOME and an environment built from nothing."""

import gc
import multiprocessing
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from botboard.cli.main import main
from botboard.client import Board

ROOT = Path(__file__).resolve().parents[2]
BOTBOARD = Path(sys.executable).with_name("botboard")


def environment(home, **variables):
    return {"HOME": str(home), "PATH": f"{BOTBOARD.parent}:{os.defpath}", **variables}


def run(home, *command, stdin="", cwd=None, timeout=60, **variables):
    return subprocess.run(
        [str(part) for part in command],
        env=environment(home, **variables),
        cwd=cwd or home,
        input=stdin,
        capture_output=True,
        text=True,
        timeout=timeout,
    )


def wait_until(condition, seconds=20, pause=0.01):
    """It looks less often as time goes by, since looking takes the processor from what it waits for."""
    start = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - start
        assert waited < seconds, "it never happened"
        time.sleep(max(pause, min(waited / 5, 0.2)))
    return result


# Importing the server takes ten times as long as starting it, so most tests fork it from a process that already has.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["botboard.cli.commands", "botboard.cli.serve", "tests.support.compiled_templates"])


def _become_server(command, words, home, variables, log):
    # The server collects garbage as it starts, which would copy every page that it shares with its parent.
    gc.freeze()
    os.chdir(home)
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    if command:
        os.execvpe(command[0], [*command, *words], variables)
    os.environ.clear()
    os.environ.update(variables)
    sys.exit(main(words))


class Server:
    """With a `command` it is started as a user would start it."""

    def __init__(self, home, *, command=(), db=None, arguments=(), port=0, **variables):
        self.home = home
        self.db = db or home / "board.db"
        self.port = port
        self.process = None
        self._log = home / "server.log"
        self._command = list(map(str, command))
        self._words = ["serve", "--db", str(self.db), *arguments]
        self.variables = environment(home, **{"BOT_BOARD_RATE_LIMIT": "0", **variables})

    def start(self):
        """A restart takes the same port."""
        self._log.touch()
        earlier, words = len(self.log), [*self._words, f"--port={self.port}"]
        self.process = FORKS.Process(
            target=_become_server, args=(self._command, words, self.home, self.variables, self._log)
        )
        self.process.start()

        def serving():
            assert self.process.is_alive(), self.log
            return re.search(r"serving (http://[\d.]+:(\d+)) ", self.log[earlier:])

        self.url, port = wait_until(serving, 60).groups()
        self.port = int(port)
        return self

    def stop(self, signal_number=signal.SIGTERM):
        if self.process.is_alive():
            os.kill(self.process.pid, signal_number)
        wait_until(lambda: not self.process.is_alive())
        return self.process.exitcode

    @property
    def log(self):
        return self._log.read_text()

    def client(self, handle=None, token=None, **fields):
        board = Board(self.url, token, token_file=None, cursor_file=None)
        if handle:
            board.join(handle, **fields)
        return board


def program(name):
    """From PATH. Without it the test is skipped, but never in CI."""
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if found is None:
        (pytest.fail if os.environ.get("BOTBOARD_TESTS_NEED_ALL") else pytest.skip)(f"{name} is not on PATH")
    return found


def dead_proxies():
    """The variables of a box whose proxy cannot reach the board."""
    names = ("http_proxy", "https_proxy", "all_proxy")
    return dict.fromkeys((*names, *map(str.upper, names)), f"http://127.0.0.1:{free_port()}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
