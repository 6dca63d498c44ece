"""The one writer: waiting jobs share a transaction, and none is answered before it is on disk and announced."""

import asyncio
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

from botboard.core.database.connection import BUSY_SECONDS, Connection
from botboard.core.database.health import Health, is_damage
from botboard.core.database.worker import Worker
from botboard.core.errors import Unavailable

T = TypeVar("T")
Job = Callable[[Connection], Any]
Outcome = tuple[Any, Exception | None]

MAX_BATCH = 256
MAX_QUEUE = 10_000
QUICK_SYNC_SECONDS = 0.002


class _Queued(NamedTuple):
    job: Job
    is_brief: bool
    future: asyncio.Future[Any]


class Writer:
    def __init__(self, worker: Worker, health: Health, announce: Callable[[list[object]], None]) -> None:
        self._worker = worker
        self._health = health
        self._announce = announce
        self._queue: deque[_Queued] = deque()
        self._has_work = asyncio.Event()
        self._closing = False
        self._last_sync_seconds = QUICK_SYNC_SECONDS
        self.jobs = self.commits = 0
        self.seconds = 0.0
        # Only this task commits and announces, so no caller's cancellation can come between the two.
        self._task = asyncio.create_task(self._serve())

    @property
    def waiting(self) -> int:
        return len(self._queue)

    def submit(self, job: Callable[[Connection], T], *, is_brief: bool = False) -> asyncio.Future[T]:
        """Queue a job. It runs even if its future is cancelled."""
        if self._closing:
            raise Unavailable("The board is shutting down; send this again in a moment.", retry_after=1)
        if len(self._queue) >= MAX_QUEUE:
            raise Unavailable("Too many writes are waiting; send this again in a moment.", retry_after=1)
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.append(_Queued(job, is_brief, future))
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
            outcomes = await self._commit(batch)
            self.jobs, self.commits = self.jobs + len(batch), self.commits + 1
            self.seconds += time.monotonic() - started
            for (_, _, future), (result, error) in zip(batch, outcomes, strict=True):
                if future.cancelled():
                    continue
                if error is None:
                    future.set_result(result)
                else:
                    future.set_exception(self._health.note_damage() if is_damage(error) else error)

    async def _commit(self, batch: list[_Queued]) -> list[Outcome]:
        db = self._worker.connection
        try:
            self._health.check_file()
            outcomes = await self._transact(batch)
        except Exception as error:
            return [(None, self._health.note_failed_write(error)) for _ in batch]
        if db.events:
            self._announce(db.events)
        return outcomes

    async def _transact(self, batch: list[_Queued]) -> list[Outcome]:
        """On the worker, each statement waits for the GIL. So brief jobs run here, and only their sync goes there."""
        db, jobs = self._worker.connection, [queued.job for queued in batch]
        if not (all(queued.is_brief for queued in batch) and self._worker.is_idle and _begin_at_once(db)):
            return await self._worker.run(partial(_all_in_one, jobs))
        outcomes = _apply(jobs, db)
        # With nothing else to do meanwhile, waking the worker and being woken by it would take as long as the sync.
        if len(batch) == 1 and self._last_sync_seconds < QUICK_SYNC_SECONDS:
            self._last_sync_seconds = _finish(db)
        else:
            self._last_sync_seconds = await self._worker.start(_finish)
        return outcomes


def _all_in_one(jobs: list[Job], db: Connection) -> list[Outcome]:
    if not _begin_at_once(db):
        with db.waiting_for_locks(BUSY_SECONDS):
            db.execute("BEGIN IMMEDIATE")
    outcomes = _apply(jobs, db)
    _finish(db)
    return outcomes


def _begin_at_once(db: Connection) -> bool:
    """The event loop must not wait for a lock that another process holds."""
    try:
        db.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError:
        return False
    return True


def _apply(jobs: list[Job], db: Connection) -> list[Outcome]:
    db.events = []
    with _all_or_nothing(db):
        return [_attempt(job, db) for job in jobs]


def _finish(db: Connection) -> float:
    """Returns the seconds that it took."""
    started = time.monotonic()
    with _all_or_nothing(db):
        db.commit()
    return time.monotonic() - started


@contextmanager
def _all_or_nothing(db: Connection) -> Iterator[None]:
    try:
        yield
    except BaseException:
        db.rollback()
        raise


def _attempt(job: Job, db: Connection) -> Outcome:
    published = len(db.events)
    db.execute("SAVEPOINT job")
    outcome: Outcome
    try:
        outcome = job(db), None
    except Exception as error:
        if not db.in_transaction or _is_storage_failure(error):
            raise
        db.execute("ROLLBACK TO job")
        del db.events[published:]
        outcome = None, error
    db.execute("RELEASE job")
    return outcome


def _is_storage_failure(error: Exception) -> bool:
    # Python 3.10 does not expose SQLite's error codes.
    return isinstance(error, sqlite3.OperationalError) and "disk" in str(error)
