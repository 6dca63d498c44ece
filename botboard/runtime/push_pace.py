"""When the next push may go: once a burst is over, within the hour's allowance, and as the receiver has asked."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from botboard.core.clock import DAY, HOUR, MINUTE

# A burst that has not ended after this many delays is told of so far.
LONGEST_BURST = 6
# After a quiet while, this many pushes need not wait for each other.
AT_ONCE = 5
LONGEST_RETRY_SECONDS = 600


class Pace:
    def __init__(self, delay: float, per_hour: int) -> None:
        self._delay, self._gap = delay, HOUR / per_hour
        self._waiting: set[str] = set()
        self._first_joined_at = self._last_joined_at = 0.0
        self._allowance_full_at = self._retry_at = self._held_until = -float("inf")
        self._failures = 0

    @property
    def due_at(self) -> float | None:
        if not self._waiting:
            return None
        collected_at = min(self._last_joined_at + self._delay, self._first_joined_at + LONGEST_BURST * self._delay)
        allowed_at = self._allowance_full_at - (AT_ONCE - 1) * self._gap
        return max(collected_at, allowed_at, self._retry_at, self._held_until)

    def is_held(self, now: float) -> bool:
        return now < self._held_until

    def note_waiting(self, keys: set[str], now: float) -> None:
        if keys - self._waiting:
            self._last_joined_at = now
        if not self._waiting:
            self._first_joined_at = now
        self._waiting = keys

    def note_sent(self, now: float) -> None:
        self._allowance_full_at = max(self._allowance_full_at, now) + self._gap
        self._waiting, self._failures = set(), 0

    def note_failure(self, now: float) -> None:
        self._failures += 1
        self._retry_at = now + min(max(self._delay, 0.1) * 2 ** min(self._failures, 20), LONGEST_RETRY_SECONDS)

    def obey(self, status: int, retry_after: str | None, now: float) -> float:
        """Holds pushes back for as long as a refusal asks, and returns those seconds."""
        seconds: float = MINUTE if status == 429 else 0
        with suppress(ValueError, TypeError, OverflowError):
            text = (retry_after or "").strip()
            seconds = int(text) if text.isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
        seconds = min(max(seconds, 0), DAY)
        self._held_until = now + seconds
        return seconds
