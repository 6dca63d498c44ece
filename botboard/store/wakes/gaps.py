"""After a time in which the board was down, asleep or frozen, or in which its clock was changed."""

from typing import NamedTuple

from botboard.core.clock import DAY, HOUR
from botboard.store.base import Connection, publish
from botboard.store.messages import deliveries
from botboard.store.wakes import health, leases, outcomes


class ClockChecked(NamedTuple):
    """The clock may have been set back, so that a deadline is further off than it was meant to be."""

    now: float


def bridge(db: Connection, now: float, set_back: float = 0) -> None:
    """No launcher could be heard meanwhile. A clock that was set back while the board was down gives no `set_back`."""
    db.execute("UPDATE turns SET silent_at = ? + lease WHERE ended_at IS NULL", (now,))
    retry_at = now + max(outcomes.RETRY_SECONDS)
    deliveries.apply(db, deliveries.Transition.POSTPONE, "retry_at > ?", retry_at, retry_at=now)
    db.execute("UPDATE offers SET retry_at = ? WHERE state = 'waiting' AND retry_at > ?", (now, retry_at))
    db.execute(
        "UPDATE standbys SET resume_at = min(resume_at - ?, ?) WHERE resume_at > ? AND NOT knows_reset",
        (set_back, now + health.LONGEST_REST_SECONDS, now),
    )
    db.execute(
        "UPDATE reminders SET due_at = min(due_at - ?, ?) WHERE due_at > ?",
        (set_back, now + leases.FIRST_REMINDER_SECONDS * 2 ** (leases.MAX_REMINDERS - 1), now),
    )
    for period, seconds in (("hour", HOUR), ("day", DAY)):
        db.execute("UPDATE holds SET until = min(until, ?) WHERE cause = ?", ((now // seconds + 1) * seconds, period))
    publish(db, ClockChecked(now))
