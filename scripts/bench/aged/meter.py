"""`botboard serve`, with a second port on which it tells what it has spent. Run as: meter PORT NOW serve ..."""

import inspect
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Listener
from typing import Any, NamedTuple
from unittest.mock import patch

from botboard.cli import main as command
from botboard.core.clock import Clock
from botboard.core.database import writer
from botboard.core.database.connection import Connection
from botboard.core.database.worker import Worker

QUIET_SECONDS = 0.002


class Job(NamedTuple):
    # Its own CPU first: by the clock it also waits for a core, which says more of the machine than of the job.
    cpu_seconds: float = 0
    seconds: float = 0
    name: str = ""


class Reading(NamedTuple):
    """Since the reading before."""

    cpu_seconds: float
    longest_job: Job
    # The longest that the writer's thread was taken at a time, with its syncs and checkpoints.
    longest_commit: float


class Meter:
    def __init__(self) -> None:
        self._workers: set[Worker] = set()
        self._spent, self._job, self._commit = 0.0, Job(), 0.0

    def attach(self) -> None:
        attempt, give = writer._attempt, Worker._give

        def timed_attempt(job: writer.Job, db: Connection) -> writer.Outcome:
            began, spent = time.perf_counter(), time.thread_time()
            outcome = attempt(job, db)
            if (cpu_seconds := time.thread_time() - spent) > self._job.cpu_seconds:
                self._job = Job(cpu_seconds, time.perf_counter() - began, _name(job))
            return outcome

        def timed_give(worker: Worker, job: Callable[[Connection], Any]) -> Any:
            def timed(db: Connection) -> Any:
                began, changes = time.perf_counter(), (db.in_transaction, db.total_changes)
                result = job(db)
                if changes != (db.in_transaction, db.total_changes):
                    self._commit = max(self._commit, time.perf_counter() - began)
                return result

            self._workers.add(worker)
            return give(worker, timed)

        patch.object(writer, "_attempt", timed_attempt).start()
        patch.object(Worker, "_give", timed_give).start()

    def answer(self, listener: Listener) -> None:
        with listener.accept() as asker:
            while asker.recv():
                asker.send(self._read())

    def _read(self) -> tuple[object, ...]:
        """Once the board is at rest, so that what a call leaves to do after its reply counts as its cost."""
        while True:
            spent = self._boards_cpu()
            time.sleep(QUIET_SECONDS)
            if self._boards_cpu() - spent < QUIET_SECONDS / 10 and all(own.is_idle for own in list(self._workers)):
                break
        reading = spent - self._spent, tuple(self._job), self._commit
        self._spent, self._job, self._commit = spent, Job(), 0.0
        return reading

    @staticmethod
    def _boards_cpu() -> float:
        return time.process_time() - time.thread_time()


def _name(job: Callable[..., object]) -> str:
    if inspect.isfunction(job) and (function := inspect.getclosurevars(job).nonlocals.get("function")):
        job = function
    name = f"{job.__module__}.{getattr(job, '__qualname__', '')}"
    return name.removeprefix("botboard.").partition(".<locals>")[0]


def main() -> None:
    port, now = int(sys.argv.pop(1)), float(sys.argv.pop(1))
    # A board that was built last week is served as it was left: its leases hold, and its day is the same.
    behind = time.time() - now
    patch.object(Clock, "now", lambda _: time.time() - behind).start()
    meter = Meter()
    meter.attach()
    threading.Thread(target=meter.answer, args=[Listener(("127.0.0.1", port))], daemon=True).start()
    sys.exit(command.main())


if __name__ == "__main__":
    main()
