"""Time, behind an object that tests can replace."""

import time
from functools import lru_cache
from typing import Any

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


def iso_precise(seconds: float) -> str:
    """With milliseconds, since a lease may be shorter than a second."""
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return iso(whole).replace("+", f".{milliseconds:03}+")


def with_times(record: dict[str, Any], *names: str) -> dict[str, Any]:
    """The record with these fields as precise times, or None."""
    return record | {name: None if record[name] is None else iso_precise(record[name]) for name in names}
