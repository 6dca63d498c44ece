"""The installed commands as real processes, each with a throwaway HOME and an environment built from nothing."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from botboard.client import Board

ROOT = Path(__file__).resolve().parents[2]
BOTBOARD = Path(sys.executable).with_name("botboard")


def environment(home, **variables):
    return {"HOME": str(home), "PATH": f"{BOTBOARD.parent}:{os.defpath}", **variables}


def run(home, *command, stdin="", cwd=None, **variables):
    return subprocess.run(
        [str(part) for part in command],
        env=environment(home, **variables),
        cwd=cwd or home,
        input=stdin,
        capture_output=True,
        text=True,
        timeout=60,
    )


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


class Server:
    def __init__(self, home, *, command=(BOTBOARD,), db=None, arguments=(), **variables):
        self.home = home
        self.db = db or home / "board.db"
        self.port = 0
        self.process = None
        self._log = home / "server.log"
        self._command = [*command, "serve", "--db", self.db, *arguments]
        self._variables = {"BOT_BOARD_RATE_LIMIT": "0", **variables}

    def start(self):
        """A restart takes the same port."""
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [*map(str, self._command), f"--port={self.port}"],
                env=environment(self.home, **self._variables),
                cwd=self.home,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        serving = re.search(r"http://[\d.]+:(\d+)", self.process.stdout.readline())
        assert serving, self.log
        self.url, self.port = serving[0], int(serving[1])
        return self

    def stop(self, signal_number=signal.SIGTERM):
        if self.process.poll() is None:
            self.process.send_signal(signal_number)
        self.process.stdout.close()
        return self.process.wait(20)

    @property
    def log(self):
        return self._log.read_text()

    def client(self, handle=None, token=None, **fields):
        board = Board(self.url, token, token_file=None, cursor_file=None)
        if handle:
            board.join(handle, **fields)
        return board
