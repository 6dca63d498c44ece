"""Noticing that the board was frozen or asleep, or that its clock was changed."""

import time

from botboard.core.clock import Clock

LOOK_SECONDS = 0.5
CLOCK_STEP_SECONDS = 1


class GapDetector:
    def __init__(self, clock: Clock, tolerated_seconds: float) -> None:
        self._clock, self._tolerated = clock, tolerated_seconds
        self._last = self._readings()
        # By how much the clock was set back, if there has been a gap. A board starts after one.
        self._gap: float | None = 0

    def look(self) -> bool:
        """Whether there was a gap since the last look, which is never much more than LOOK_SECONDS ago."""
        last, self._last = self._last, self._readings()
        wall, monotonic, awake = (new - old for new, old in zip(self._last, last, strict=True))
        # The wall clock runs on while a machine sleeps, and the monotonic one does not.
        is_gap = awake > LOOK_SECONDS + self._tolerated or abs(wall - monotonic) > CLOCK_STEP_SECONDS or wall < 0
        if is_gap:
            self.note(max(max(monotonic, 0) - wall, 0))
        return is_gap

    def note(self, set_back: float) -> None:
        self._gap = (self._gap or 0) + set_back

    def take(self) -> float | None:
        self.look()
        gap, self._gap = self._gap, None
        return gap

    def _readings(self) -> tuple[float, float, float]:
        # Whether this process ran is a matter of real time, whatever clock the board was given.
        return self._clock.now(), self._clock.monotonic(), time.monotonic()
