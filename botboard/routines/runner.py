"""The runner asks the board which checks are due, runs them, and says what they found. It remembers nothing."""

import logging
import os
import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from botboard.routines import checks
from botboard.routines.checks import Json
from botboard.store.routines import recipes

AT_ONCE = 4
PAUSE_SECONDS = 2

log = logging.getLogger(__name__)


class Away(Exception):
    """The board cannot be asked, or has nothing for this runner yet. It is asked again."""


class Link(Protocol):
    def next_checks(self, instance: str, running: list[str], room: int) -> tuple[list[Json], Mapping[str, str]]:
        """A long-poll. With the fleet's secrets, as they are now."""

    def report(self, routine_id: int, report: Json) -> None: ...


class Runner:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._instance = os.urandom(8).hex()
        self._running: dict[str, Future[None]] = {}
        self._has_room = threading.Event()
        self.stopping = threading.Event()

    def serve(self) -> None:
        trouble = ""
        with ThreadPoolExecutor(AT_ONCE, "check") as pool:
            try:
                while not self.stopping.is_set():
                    try:
                        self._take_checks(pool)
                        trouble = ""
                    except Away as why:
                        if str(why) != trouble and not self.stopping.is_set():
                            log.warning("routines wait: %s", why)
                        trouble = str(why)
                        self.stopping.wait(PAUSE_SECONDS)
            finally:
                self.stopping.set()

    def _take_checks(self, pool: ThreadPoolExecutor) -> None:
        self._has_room.clear()
        self._running = {run: future for run, future in self._running.items() if not future.done()}
        if len(self._running) == AT_ONCE and self._has_room.wait(PAUSE_SECONDS):
            return
        due, secrets = self._link.next_checks(self._instance, list(self._running), AT_ONCE - len(self._running))
        for check in due:
            self._running[check["run"]] = future = pool.submit(self._run, check, secrets)
            future.add_done_callback(lambda _: self._has_room.set())

    def _run(self, check: Json, secrets: Mapping[str, str]) -> None:
        definition = check["definition"]
        try:
            if not recipes.is_as_written(definition):
                result = {"failed": "its check or prompt is not what its recipe gives; store the recipe again"}
            else:
                script, name = definition["check"], definition["name"]
                result = checks.run(script, name, check["watermark"], secrets, self.stopping.is_set)
        except Exception as error:
            log.exception("the check of routine %d could not be run", check["routine"])
            result = {"retry": f"the runner could not run it: {type(error).__name__}"}
        # One that was cut off by our own stop is given out again, and has not failed.
        while not self.stopping.is_set():
            try:
                self._link.report(check["routine"], result | {"run": check["run"]})
                return
            except Away:
                self.stopping.wait(PAUSE_SECONDS)
