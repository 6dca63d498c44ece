"""Slow work, on threads, so that it holds up neither reports nor orders."""

import threading
import time
import traceback
from collections.abc import Callable

from botboard.client import BoardError
from keeper.errors import Problem

RETRY_SECONDS = 30
RETRY_SOON_SECONDS = 2


class Chores:
    def __init__(self, on_done: Callable[[], None]) -> None:
        self._on_done = on_done
        self._running: set[str] = set()
        self._not_before: dict[str, float] = {}
        # Why each one failed last, until it succeeds or is forgotten.
        self.failures: dict[str, str] = {}

    @property
    def are_any_running(self) -> bool:
        return bool(self._running)

    def is_running(self, name: str) -> bool:
        return name in self._running

    def start(self, name: str, work: Callable[[], object]) -> None:
        """Unless it runs already, or has only just failed."""
        if name not in self._running and time.monotonic() >= self._not_before.get(name, 0):
            self._running.add(name)
            threading.Thread(target=self._do, args=(name, work), daemon=True).start()

    def forget(self, name: str) -> None:
        self.failures.pop(name, None)
        self._not_before.pop(name, None)

    def _do(self, name: str, work: Callable[[], object]) -> None:
        try:
            work()
            self.forget(name)
        except Exception as error:
            if not isinstance(error, Problem | BoardError | OSError):
                traceback.print_exc()
            is_temporary = isinstance(error, BoardError) and error.is_temporary
            self.failures[name] = str(error)
            self._not_before[name] = time.monotonic() + (RETRY_SOON_SECONDS if is_temporary else RETRY_SECONDS)
        finally:
            self._running.discard(name)
            self._on_done()
