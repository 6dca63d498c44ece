"""How an ephemeral box shuts down within its grace period: runs end, their work is saved, and the board is told."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from botboard.client import BoardError
from keeper.bots import Bot
from keeper.daemon.chores import Chores
from keeper.daemon.saving import Saver
from keeper.errors import Problem
from keeper.journal import Journal
from keeper.launcher import control

# Of the grace period, this much or else half is kept for ending runs and saving their work.
RESERVE_SECONDS = 120
LAST_REPORT_SECONDS = 20
MAX_UNSAVED = 50
_SAVING = "saving"


class Drain:
    """`step` is called on each tick, and never waits."""

    def __init__(self, since: float, grace: float, saver: Saver, log: Journal, chores: Chores) -> None:
        self._saver, self._log, self._chores = saver, log, chores
        reserve = min(RESERVE_SECONDS, grace / 2)
        ends_at = since + grace
        self._cut_at = ends_at - reserve
        self._kill_at, self._leave_at, self._exit_at = (ends_at - reserve * part for part in (0.9, 0.2, 0.1))
        self.phase, self.is_over = "draining", False
        self._is_saving = False
        self._left_to_save: dict[Path, str] = {Path.home(): "there was no time to look"}
        self.unsaved: list[str] = []
        log.say(f"shutting down; runs have {grace - reserve:.0f} seconds to end")

    def step(self, reported_phase: str, *, is_starting_any: bool, can_report: bool) -> None:
        now, up = time.monotonic(), [bot for bot in Bot.all() if bot.pid is not None]
        if self.phase == "left":
            self.is_over = reported_phase == "left" or not can_report or now >= self._exit_at
        elif now >= self._leave_at or (self._is_saving and not self._chores.is_running(_SAVING)):
            self._leave()
        elif up and now >= self._cut_at:
            self.phase = "ending_runs"
            # The board hears first, so that it does not count a run that is cut short as a failure.
            has_heard = reported_phase == "ending_runs"
            # A launcher would spend what time is left in waiting for a board that is away.
            seconds_to_tidy = min(control.KILL_SECONDS, (self._leave_at - now) / 2) if has_heard else 1
            for bot in up if has_heard or now >= self._kill_at else ():
                self._chores.start(f"kill {bot.handle}", partial(control.kill, bot, seconds_to_tidy))
        elif up:
            for bot in up:
                if not bot.has("stop"):
                    control.ask_to_stop(bot)
        elif not (self._is_saving or is_starting_any):
            self._is_saving = True
            self._chores.start(_SAVING, self._save)

    def _save(self) -> None:
        jobs = dict(self._saver.jobs(self._leave_at))
        self._left_to_save = dict.fromkeys(jobs, "there was no time to save it")
        for path, job in jobs.items():
            self._save_one(path, job)

    def _save_one(self, path: Path, job: Callable[[], str | None]) -> None:
        try:
            if where := job():
                self._log.say(f"the work in {path} was {where}")
            del self._left_to_save[path]
        except (Problem, BoardError, OSError) as error:
            self._left_to_save[path] = str(error)

    def _leave(self) -> None:
        lines = [self._log.masked(f"{path}: {why}")[:400] for path, why in self._left_to_save.copy().items()]
        for line in lines:
            self._log.say(f"not saved: {line}")
        self.phase, self.unsaved = "left", lines[:MAX_UNSAVED]
        self._exit_at = min(self._exit_at, time.monotonic() + LAST_REPORT_SECONDS)
