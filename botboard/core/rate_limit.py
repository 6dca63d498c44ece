"""So many actions a minute for each caller: all at once if they like, then evenly."""

from collections.abc import Hashable

from botboard.core.clock import MINUTE, Clock


class RateLimit:
    def __init__(self, per_minute: int, clock: Clock) -> None:
        self.per_minute = per_minute
        self._clock = clock
        self._spent: dict[Hashable, tuple[float, float]] = {}
        self._swept_at = clock.monotonic()

    def spend(self, caller: Hashable) -> float:
        """Count one action and return 0, or count nothing and return the seconds until one is allowed."""
        if not self.per_minute:
            return 0
        now = self._clock.monotonic()
        if now - self._swept_at > MINUTE:
            self._spent = {who: entry for who, entry in self._spent.items() if now - entry[1] < MINUTE}
            self._swept_at = now
        per_second = self.per_minute / MINUTE
        spent, at = self._spent.get(caller, (0, now))
        spent = max(0, spent - (now - at) * per_second) + 1
        if spent > self.per_minute:
            return (spent - self.per_minute) / per_second
        self._spent[caller] = (spent, now)
        return 0

    def refund(self, caller: Hashable) -> None:
        if caller in self._spent:
            spent, at = self._spent[caller]
            self._spent[caller] = (spent - 1, at)
