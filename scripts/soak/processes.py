"""The board, the keepers and their launchers. Each has a HOME in the soak's folder, and no other setting."""

import os
import shlex
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import ModuleType

import psutil

from keeper import locks
from scripts.soak.ledger import Gauge

MEGABYTE = 1_000_000
GAUGE_READINGS = 20


class Service:
    def __init__(self, home: Path, command: list[str], variables: Mapping[str, str]) -> None:
        self.home, self._command = home, command
        (home / "tmp").mkdir(parents=True)
        path = os.pathsep.join([str(home.parent / "bin"), sysconfig.get_path("scripts"), os.defpath])
        self._variables = {"HOME": str(home), "TMPDIR": str(home / "tmp"), "PATH": path, **variables}

    def start(self) -> None:
        with (self.home / "log").open("ab") as log:
            self.process = psutil.Popen(
                self._command, env=self._variables, cwd=self.home, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


def install_harness(folder: Path, model: ModuleType) -> None:
    script = folder / "bin" / "claude"
    script.parent.mkdir()
    command = ["env", f"PYTHONPATH={Path(__file__).parents[2]}", sys.executable, "-m", model.__name__]
    script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    script.chmod(0o755)


def launcher(home: Path, handle: str) -> psutil.Process | None:
    with suppress(psutil.NoSuchProcess):
        if pid := locks.holder(home / ".config/bot_board/bots" / handle / "lock"):
            return psutil.Process(pid)
    return None


def started_in(folder: Path) -> Iterator[psutil.Process]:
    """By the HOME that they inherit, which finds those whose parents are gone too."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.environ().get("HOME", "/")).parent == folder:
                yield process


def end_what_is_left(folder: Path, patience: float) -> list[str]:
    """Names those that did not end by themselves."""
    deadline, named = time.monotonic() + patience, []
    while (left := list(started_in(folder))) and time.monotonic() < deadline:
        time.sleep(0.1)
    for process in left:
        with suppress(psutil.Error):
            named.append(f"{process.pid}: {' '.join(process.cmdline())}")
            process.kill()
    return named


def gauges(processes: Mapping[str, psutil.Process]) -> dict[str, Gauge]:
    """The least that each has over two seconds, since a request or a run that is under way holds some of both."""
    readings: dict[str, list[Gauge]] = {name: [] for name in processes}
    for _ in range(GAUGE_READINGS):
        for name, process in processes.items():
            readings[name].append(Gauge(process.memory_info().rss / MEGABYTE, process.num_fds()))
        time.sleep(0.1)
    return {
        name: Gauge(min(gauge.megabytes for gauge in own), min(gauge.descriptors for gauge in own))
        for name, own in readings.items()
    }
