"""Serving a copy of an aged board under the meter."""

import shutil
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from multiprocessing.connection import Client
from pathlib import Path

from botboard.core.clock import DAY
from botboard.core.database import migrations
from botboard.core.database.connection import connect
from scripts.bench.aged.building import Aged
from scripts.bench.aged.meter import Job, Reading
from scripts.bench.changes import ManagedBoard
from scripts.bench.servers import running


class MeteredBoard(ManagedBoard):
    days_off = 0

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        with socket.create_server(("127.0.0.1", self.port)), socket.create_server(("127.0.0.1", 0)) as probe:
            self._meter_port: int = probe.getsockname()[1]

    def now(self) -> float:
        with closing(connect(self.folder / "board.db", read_only=True)) as db:
            return float(db.value("SELECT max(reported_at) FROM boxes") + self.days_off * DAY)

    def command(self) -> list[str]:
        meter = [sys.executable, "-m", "scripts.bench.aged.meter", str(self._meter_port), str(self.now())]
        return meter + super().command()[3:]

    def attach(self) -> None:
        self.meter = Client(("127.0.0.1", self._meter_port))

    def read(self) -> Reading:
        self.meter.send(True)
        cpu_seconds, job, commit = self.meter.recv()
        return Reading(cpu_seconds, Job(*job), commit)


class MonthLater(MeteredBoard):
    """Its leases, keys and logs are all due to end at once."""

    days_off = 31


@asynccontextmanager
async def serving(kind: type[MeteredBoard], folder: Path) -> AsyncIterator[MeteredBoard]:
    async with running(kind, folder) as board:
        board.attach()
        with board.meter:
            yield board
            board.meter.send(False)


def copy(aged: Aged, folder: Path) -> None:
    folder.mkdir()
    shutil.copy(aged.folder / "board.db", folder)
    with closing(connect(folder / "board.db")) as db:
        migrations.migrate(db)
