"""The one writer: waiting jobs share a transaction, and none is answered before it is on disk and announced."""

import asyncio
import logging
import sqlite3
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from botboard.core.bus import Bus, Changes
from botboard.core.database.connection import Connection
from botboard.core.database.worker import Worker
from botboard.core.errors import DiskFull, Refusal, Unavailable

T = TypeVar("T")
Job = Callable[[Connection], Any]
Outcome = tuple[Any, Exception | None]

MAX_BATCH = 256
MAX_QUEUE = 10_000

log = logging.getLogger(__name__)


class Writer:
    def __init__(self, worker: Worker, messages: Bus[Any], changes: Changes) -> None:
        self._worker = worker
        self._messages = messages
        self._changes = changes
        self._queue: deque[tuple[Job, asyncio.Future[Any]]] = deque()
        self._has_work = asyncio.Event()
        self._closing = False
        self._failing = False
        self.jobs = self.commits = 0
        self.seconds = 0.0
        # Only this task commits and announces, so no caller's cancellation can come between the two.
        self._task = asyncio.create_task(self._serve())

    @property
    def waiting(self) -> int:
        return len(self._queue)

    def submit(self, job: Callable[[Connection], T]) -> asyncio.Future[T]:
        """Queue a job. It runs even if its future is cancelled."""
        if self._closing:
            raise Unavailable("The board is shutting down; send this again in a moment.", retry_after=1)
        if len(self._queue) >= MAX_QUEUE:
            raise Unavailable("Too many writes are waiting; send this again in a moment.", retry_after=1)
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.append((job, future))
        self._has_work.set()
        return future

    async def close(self) -> None:
        """Finish the jobs that are queued."""
        self._closing = True
        self._has_work.set()
        await self._task

    async def _serve(self) -> None:
        while self._queue or not self._closing:
            if not self._queue:
                self._has_work.clear()
                await self._has_work.wait()
                continue
            batch = [self._queue.popleft() for _ in range(min(len(self._queue), MAX_BATCH))]
            started = time.monotonic()
            outcomes = await self._commit([job for job, _ in batch])
            self.jobs, self.commits = self.jobs + len(batch), self.commits + 1
            self.seconds += time.monotonic() - started
            for (_, future), (result, error) in zip(batch, outcomes, strict=True):
                if future.cancelled():
                    continue
                if error is None:
                    future.set_result(result)
                else:
                    future.set_exception(error)

    async def _commit(self, jobs: list[Job]) -> list[Outcome]:
        try:
            outcomes, announcements, signals = await self._worker.run(partial(_transact, jobs))
        except Exception as error:
            if not self._failing:
                log.error("cannot write to the database: %s", error)
            self._failing = True
            return [(None, _refusal_for(error)) for _ in jobs]
        if self._failing and announcements:
            log.info("writing to the database works again")
            self._failing = False
        for announcement in announcements:
            self._messages.publish(*announcement)
        if announcements:
            signals.append(Changes.MESSAGES)
        if signals:
            self._changes.signal(*signals)
        return outcomes


def _transact(jobs: list[Job], db: Connection) -> tuple[list[Outcome], list[Any], list[str]]:
    db.announcements, db.signals = [], []
    try:
        db.execute("BEGIN IMMEDIATE")
        outcomes = [_attempt(job, db) for job in jobs]
        db.execute("COMMIT")
    except BaseException:
        db.rollback()
        raise
    return outcomes, db.announcements, db.signals


def _attempt(job: Job, db: Connection) -> Outcome:
    announced, signalled = len(db.announcements), len(db.signals)
    db.execute("SAVEPOINT job")
    outcome: Outcome
    try:
        outcome = job(db), None
    except Exception as error:
        if not db.in_transaction or _is_storage_failure(error):
            raise
        db.execute("ROLLBACK TO job")
        del db.announcements[announced:], db.signals[signalled:]
        outcome = None, error
    db.execute("RELEASE job")
    return outcome


def _is_storage_failure(error: Exception) -> bool:
    # Python 3.10 does not expose SQLite's error codes.
    return isinstance(error, sqlite3.OperationalError) and "disk" in str(error)


def _refusal_for(error: Exception) -> Refusal:
    if "disk is full" in str(error):
        return DiskFull("The board's disk is full and nothing was stored; send this again later.", retry_after=5)
    return Unavailable(f"The board cannot write to its database ({error}); send this again later.", retry_after=5)
