"""Read-only connections, each on its own thread."""

import sqlite3
from collections.abc import Callable, Iterable
from typing import TypeVar

from botboard.core.database.connection import Connection
from botboard.core.database.health import Health, is_damage
from botboard.core.database.worker import Worker
from botboard.core.errors import Unavailable

T = TypeVar("T")

STEPS_BETWEEN_CHECKS = 20_000


class Readers:
    def __init__(self, workers: Iterable[Worker], health: Health) -> None:
        self._health = health
        self._running = dict.fromkeys(workers, 0)

    async def run(self, read: Callable[[Connection], T]) -> T:
        """Run a function on one snapshot. If the caller is cancelled, as when its client hangs up, it stops too."""
        is_abandoned = False

        def job(db: Connection) -> T:
            if is_abandoned:
                raise sqlite3.OperationalError("interrupted")
            db.execute("BEGIN")
            db.set_progress_handler(lambda: is_abandoned, STEPS_BETWEEN_CHECKS)
            try:
                return read(db)
            finally:
                db.set_progress_handler(None, 0)
                db.rollback()

        worker = min(self._running, key=self._running.__getitem__)
        self._running[worker] += 1
        try:
            return await worker.run(job)
        except sqlite3.OperationalError as error:
            raise Unavailable(f"The board cannot read its database ({error}); try again.", retry_after=1) from error
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                raise self._health.note_damage() from error
            raise
        finally:
            is_abandoned = True
            self._running[worker] -= 1
