"""Being told to stop. `bot stop` lets a run finish; Ctrl-C, SIGTERM and `bot kill` cut it short."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

STOP_AFTER_RUN = signal.SIGUSR1


class Leaving(BaseException):
    pass


class Signals:
    def __init__(self) -> None:
        self.is_stopping = False
        self.is_killed = False
        self._is_waiting = False
        for number in (STOP_AFTER_RUN, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._note)
        # nohup ignores it, and means that.
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, self._note)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.is_stopping = True
        self.is_killed |= number != STOP_AFTER_RUN
        if self._is_waiting:
            self._is_waiting = False
            raise Leaving

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """For what may be broken off at any point, with Leaving."""
        was_waiting, self._is_waiting = self._is_waiting, True
        try:
            if self.is_stopping:
                raise Leaving
            yield
        finally:
            self._is_waiting = was_waiting and not self.is_stopping
        if was_waiting and self.is_stopping:
            raise Leaving

    def sleep(self, seconds: float) -> None:
        with self.waiting():
            time.sleep(max(seconds, 0))
