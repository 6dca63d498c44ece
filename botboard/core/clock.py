"""Time, behind an object that tests can replace."""

import time
from functools import lru_cache

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR


class Clock:
    def now(self) -> float:
        """Seconds since 1970, for what is stored or shown."""
        return time.time()

    def monotonic(self) -> float:
        """Seconds that never run backwards, for rates."""
        return time.monotonic()


@lru_cache(maxsize=4096)
def iso(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(seconds))


def iso_or_none(seconds: int | None) -> str | None:
    return None if seconds is None else iso(seconds)
