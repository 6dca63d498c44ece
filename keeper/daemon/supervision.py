"""What to do about one bot, given what is wanted of it and what is seen. No clock or process is touched here."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

FIRST_PAUSE_SECONDS = 0.5
MAX_DEATHS = 5
# A bot that was up this long had started well, and its earlier deaths are forgotten.
STEADY_SECONDS = 60

Phase = Literal["stopping", "stopped", "starting", "up", "given_up", "stopped_by_hand"]
Action = Literal["start", "stop", "kill"]


class Order(NamedTuple):
    id: str
    run: bool
    kill: bool = False
    restart: bool = False


class Seen(NamedTuple):
    is_running: bool
    # `bot stop` or `bot kill` was the last thing to happen to it.
    was_told_to_stop: bool = False
    # Its login was checked just now, and is not known to be missing.
    may_start: bool = True


@dataclass(slots=True)
class Supervision:
    """An order is carried out once: a bot that was stopped, and is then started by hand, is left alone."""

    order: str = ""
    phase: Phase = "stopped"
    deaths: int = 0
    # On the monotonic clock: in "up" since when, and in "starting" not before when.
    time: float = 0

    def step(self, order: Order, seen: Seen, now: float) -> Action | None:
        if order.id != self.order:
            self.order, self.deaths, self.time = order.id, 0, now
            self.phase = "starting" if order.run and not order.restart else "stopping"
        if self.phase == "stopping":
            if seen.is_running:
                return "kill" if order.kill else "stop"
            self.phase = "starting" if order.run else "stopped"
        if seen.is_running and order.run and self.phase != "up":
            # One that is on its way out is waited for, and then started again.
            if self.phase != "starting" or not seen.was_told_to_stop:
                self.phase, self.time, self.deaths = "up", now, 0
        elif self.phase == "up" and not seen.is_running:
            self._note_death(seen, now)
        elif self.phase == "starting" and now >= self.time and seen.may_start:
            self.phase, self.time = "up", now
            return "start"
        return None

    def _note_death(self, seen: Seen, now: float) -> None:
        self.deaths = 1 if now - self.time >= STEADY_SECONDS else self.deaths + 1
        self.phase = (
            "stopped_by_hand" if seen.was_told_to_stop else "given_up" if self.deaths >= MAX_DEATHS else "starting"
        )
        self.time = now + FIRST_PAUSE_SECONDS * 2 ** (self.deaths - 1)
