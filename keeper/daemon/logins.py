"""Whether each coding CLI is logged in on this box."""

import time
from collections.abc import Iterable

from keeper.daemon.chores import Chores
from keeper.harnesses.interface import Login
from keeper.launcher import environment, starting
from keeper.settings import Settings

# A bot starts only on a check that is no older than this.
FRESH_SECONDS = 5


def check(harness: str, settings: Settings) -> Login:
    if harness == "exec":
        return "unknown"
    return starting.harness_for(harness, settings, []).login(environment.of_the_box(settings))


class Logins:
    def __init__(self, settings: Settings, chores: Chores) -> None:
        self._settings, self._chores = settings, chores
        self._every = settings.number("KEEPER_CHECK_EVERY")
        self.states: dict[str, Login] = {}
        self._checked_at: dict[str, float] = {}

    def keep_checking(self, harnesses: Iterable[str]) -> None:
        for harness in harnesses:
            if self._age(harness) >= self._every:
                self._check(harness)

    def doubt(self) -> None:
        """Something happened that may have logged a CLI in."""
        self._checked_at.clear()

    def allows_start(self, harness: str) -> bool:
        if self.states.get(harness) == "missing":
            return False
        if self._age(harness) > FRESH_SECONDS:
            self._check(harness)
        return self._age(harness) <= FRESH_SECONDS

    def _age(self, harness: str) -> float:
        return time.monotonic() - self._checked_at.get(harness, float("-inf"))

    def _check(self, harness: str) -> None:
        def work() -> None:
            state: Login = "unknown"
            try:
                state = check(harness, self._settings)
            finally:
                self.states[harness], self._checked_at[harness] = state, time.monotonic()

        self._chores.start(f"login {harness}", work)
