"""Days as someone in a time zone has them. One in which the clocks change is not 24 hours long."""

from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from botboard.core.errors import Invalid, quoted


class Day(NamedTuple):
    name: str
    start: float
    end: float


def of(day: date, zone: tzinfo) -> Day:
    start, end = (datetime.combine(day + timedelta(days=later), time(), zone).timestamp() for later in (0, 1))
    return Day(day.isoformat(), start, end)


def named(name: str, zone: tzinfo) -> Day:
    try:
        return of(date.fromisoformat(name), zone)
    except (ValueError, OverflowError):
        raise Invalid(f"A day is written like 2030-01-31, not {quoted(name)}.") from None


def last(count: int, now: float, zone: tzinfo) -> list[Day]:
    """Oldest first, and ending with today."""
    today = datetime.fromtimestamp(now, zone).date()
    return [of(today - timedelta(days=ago), zone) for ago in reversed(range(count))]
