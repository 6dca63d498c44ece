"""Watching over all that a turn runs: its lease, its time, its events, and whether it is to be cut short."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from botboard.cli import progress
from botboard.client import Json
from botboard.core import supervised, warden
from botboard.core.runs import Reported
from keeper import fleet_env, git, locks
from keeper.errors import Problem
from keeper.launcher import environment
from keeper.launcher.confinement import Access, Confinement
from keeper.launcher.kit import Kit
from keeper.launcher.lease import Lease
from keeper.launcher.run_events import Sender
from keeper.sandbox import sockets

# Of a longer time between two looks, the rest was spent asleep or frozen.
LONGEST_LOOK_SECONDS = 1
MAX_DETAIL = 1000
GIT_SECONDS = 1800


class Watch:
    def __init__(self, kit: Kit, brief: Json, *, has_time_limit: bool = True) -> None:
        self._kit, self._limit = kit, kit.rules.time_limit if has_time_limit else math.inf
        # Beside the run's own, and held as long.
        self.locks: list[int] = []
        self._lease = Lease(kit.board, kit.journal, brief)
        self.events = Sender(kit.bot, kit.board, kit.journal, brief["id"], is_shared=kit.rules.shares_events)
        self._looked_at = time.monotonic()
        # The time in which it was able to work.
        self.seconds = 0.0
        self.cut: tuple[Reported, str] | None = None
        first = brief["items"][0]
        self.environment = environment.of_a_bot(kit.settings, kit.bot.handle, kit.board.url, kit.board.token or "") | {
            warden.MARK: str(kit.bot.folder),
            "BOT_TURN": str(brief["id"]),
            "BOT_TURN_MESSAGE": str(first["message"]["id"]),
            "BOT_TASK": first["task"]["id"] if first["task"] else "",
        }
        self.confinement = Confinement(kit, brief) if kit.is_confined else None
        kit.journal.keep_secret(fleet_env.secrets_in(self.environment))

    @property
    def is_still_ours(self) -> bool:
        """No other bot has its work yet, even if the turn has been cut."""
        return self._lease.is_valid

    @contextmanager
    def being_busy(self, what: str) -> Iterator[None]:
        self._kit.bot.note("busy", what)
        try:
            with self.events:
                yield
        finally:
            self._kit.checkouts.release()
            self._kit.bot.note("busy", None)

    def in_a_line(self, detail: str) -> str:
        masked = self._kit.journal.masked(detail).replace("\0", "")
        return " ".join(masked.split())[:MAX_DETAIL].encode(errors="replace").decode()

    @contextmanager
    def holding_the_turn(self) -> Iterator[None]:
        # The warden of a launcher that was killed holds this lock until the old run is gone.
        with self._lease, locks.held(self._kit.bot.folder / "run.lock") as self._run_lock:
            yield

    def should_cut(self) -> bool:
        looked_at, self._looked_at = self._looked_at, time.monotonic()
        self.seconds += min(self._looked_at - looked_at, LONGEST_LOOK_SECONDS) * self._lease.is_valid
        self.cut = self.cut or self._lease.lost
        if not self.cut and self._kit.signals.is_killed:
            self.cut = "killed", ""
        elif not self.cut and self.seconds > self._limit:
            self.cut = "timed_out", f"cut off after {self._limit:g} seconds (BOT_TIMEOUT)"
        return self.cut is not None

    def pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not self.should_cut():
            time.sleep(supervised.TICK_SECONDS)
        self.seconds = 0

    def run(
        self,
        command: Sequence[str],
        directory: Path,
        variables: Mapping[str, str],
        access: Access | None,
        *,
        stdin: str = "",
        on_line: Callable[[str], None] = lambda line: None,
        on_error_line: Callable[[str], None] = lambda line: None,
        is_over: Callable[[], bool] = lambda: False,
    ) -> supervised.Ending:
        """Nothing starts until the board has said that the turn is still this launcher's.

        With no `access` it runs outside any sandbox, which is for the launcher's own git on its own clones.
        """
        while not self.should_cut() and not self._lease.is_valid:
            self._lease.is_answered.clear()
            self._lease.is_answered.wait(0 if self._lease.is_valid else supervised.TICK_SECONDS)
        if self.cut:
            raise Problem(self.cut[1])

        def should_cut() -> bool:
            if self.confinement:
                self.confinement.share_login()
            return self.should_cut() or is_over()

        def supervise(command: Sequence[str], directory: Path, environment: Mapping[str, str]) -> supervised.Ending:
            return supervised.run(
                command,
                directory,
                {**environment, **variables},
                should_cut,
                [self._run_lock, *self._kit.checkouts.locks, *self.locks],
                stdin,
                on_line,
                on_error_line=on_error_line,
                lease=lambda: self._lease.until,
            )

        if self.confinement and access is not None:
            with self.confinement.entered(command, directory, self.environment, access) as (entering, inside):
                ending = sockets.without_abstract_sockets(lambda: supervise(entering, Path("/"), inside))
        else:
            ending = supervise(command, directory, self.environment)
        # Masked before it is cut, or half of a secret could be left.
        return ending._replace(stderr=self._kit.journal.masked(ending.stderr))

    def slow_git(self, arguments: Sequence[str], access: Access | None = None) -> None:
        verb = next(word for word in arguments if word in ("clone", "fetch", "push", "remote", "submodule"))
        deadline, printed = self.seconds + GIT_SECONDS, list[str]()
        self.events.add({"kind": "notice", "text": f"git {verb}"})
        is_shown = verb == "clone" and self._kit.journal.echoes
        with progress.cloning(Path(arguments[-1])) if is_shown else nullcontext():
            ending = self.run(
                ["git", *arguments],
                Path.home(),
                git.QUIET,
                access,
                on_line=printed.append,
                is_over=lambda: self.seconds > deadline,
            )
        if ending.exit_code:
            raise Problem(f"git {verb} failed: {' '.join([ending.stderr.strip(), *printed[-5:]])[-1000:]}")
