"""The keeper's loop. One thread reports, one long-polls for orders, and the main one tends the bots."""

import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from botboard.client import BoardError, Json
from botboard.core import private_files
from keeper import box, fleet_env, harnesses, locks, resources, settings
from keeper.daemon import crew, identity, report, secrets, upgrading
from keeper.daemon.chores import Chores
from keeper.daemon.crew import Crew
from keeper.daemon.draining import Drain
from keeper.daemon.logins import Logins
from keeper.daemon.saving import Saver
from keeper.errors import Problem
from keeper.journal import Journal
from keeper.launcher import environment
from keeper.settings import Settings

REPORT_SECONDS = 15
TICK_SECONDS = 1
BUSY_TICK_SECONDS = 0.1
POLL_SECONDS = 60
LONGEST_PAUSE_SECONDS = 5
ONCE_SECONDS = 30
UNAPPROVED = "waits for an admin's approval, and gets none of the fleet's secrets until then"


def lock_file() -> Path:
    return settings.home() / "keeper.lock"


def started_file() -> Path:
    """There from `keeper run` until `keeper uninstall`, so while a keeper is meant to run."""
    return crew.folder() / "started"


class Keeper:
    def __init__(self, given: Settings, *, is_quiet: bool = False) -> None:
        private_files.make_folder(crew.folder())
        if locks.take_as_holder(lock_file()) is None:
            raise Problem("a keeper already runs on this box; stop that one first, as `keeper uninstall` does")
        self._settings, self.name = given, box.name(given)
        # A wrong setting ends the start here, and not each report.
        resources.of_the_box(given)
        resources.for_new_bots(given)
        self._board = identity.connect(given, self.name)
        self._log = Journal(crew.folder() / "log", echoes=not is_quiet)
        self._log.keep_secret(fleet_env.secrets_in(environment.of_the_box(given)))
        for misspelling in given.misspellings():
            self._log.say(misspelling)
        self._nudge, self._has_news, self._has_reported = threading.Event(), threading.Event(), threading.Event()
        self._chores = Chores(self._nudge.set)
        self._logins = Logins(given, self._chores)
        self._crew = Crew(self._board, given, self.name, self._log, self._chores, self._logins)
        self._is_quiet, self._is_ephemeral = is_quiet, given.choice("KEEPER_EPHEMERAL") == "on"
        self._grace = given.number("KEEPER_GRACE")
        # A bad value is better refused now than in mid-upgrade.
        given.number("KEEPER_TRIAL")
        obstacle = upgrading.why_not(is_ephemeral=self._is_ephemeral)
        self._upgrade = upgrading.Upgrade(self._board, given, self.name, self._log, self._chores, obstacle)
        self._facts = {"is_ephemeral": self._is_ephemeral, "cannot_upgrade": obstacle}
        self._drain: Drain | None = None
        self._told_to_leave_at: float | None = None
        # The bots that were stopped for an upgrade.
        self._stopped: set[str] = set()
        self._orders: Json | None = None
        self._news: Json = {"bots": report.bots(), "upgrade": self._upgrade.progress}
        self._trouble = self._secrets_version = self._reported_phase = self._refused_phase = ""
        self._awaits_approval = False

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._note_signal if self._is_ephemeral else signal.default_int_handler)
        # A new pod must not pass its probe on the last one's report.
        with suppress(OSError):
            report.heard_file().unlink()
        with suppress(OSError):
            started_file().touch()
        self._log.say(f"keeping {self.name} for {self._board.url}")
        try:
            for work in (self._report_in_time, self._wait_for_orders):
                threading.Thread(target=self._for_ever, args=(work,), daemon=True).start()
            while not (self._drain and self._drain.is_over):
                for step in (self._make_way, self._tick):
                    try:
                        step()
                    except OSError as error:
                        self._complain(error)
                is_busy = self._crew.is_settling() or self._phase != "up"
                self._nudge.wait(BUSY_TICK_SECONDS if is_busy else TICK_SECONDS)
            self._log.say("shut down" if self._reported_phase == "left" else "shut down, and the board does not know")
        except KeyboardInterrupt:
            self._log.say("stopped; the bots go on")

    def _note_signal(self, *_: object) -> None:
        self._told_to_leave_at = self._told_to_leave_at or time.monotonic()

    @property
    def _phase(self) -> str:
        return self._drain.phase if self._drain else "upgrading" if self._upgrade.waits_for_runs else "up"

    def _make_way(self) -> None:
        """For the end of an ephemeral box, or for a new keeper."""
        self._nudge.clear()
        if self._told_to_leave_at and not self._drain:
            saver = Saver(self._board, self.name, self._settings)
            self._drain = Drain(self._told_to_leave_at, self._grace, saver, self._log, self._chores)
        if self._orders is not None:
            self._upgrade.follow(self._orders.get("upgrade"))
        if self._phase == "up":
            self._stopped.clear()
            return
        still_up = self._crew.stop_for_now()
        self._stopped.update(still_up)
        if self._drain:
            can_report = bool(self._board.token) and self._refused_phase != "left"
            self._drain.step(self._reported_phase, is_starting_any=bool(still_up), can_report=can_report)
        elif not (still_up or self._chores.are_any_running):
            self._upgrade.go_on_trial(sorted(self._stopped), is_quiet=self._is_quiet)

    def once(self) -> None:
        """Report, do what that asks for, and report again."""
        self._orders, deadline = self._report(), time.monotonic() + ONCE_SECONDS
        self._tick()
        while (self._crew.is_settling() or self._chores.are_any_running) and time.monotonic() < deadline:
            time.sleep(BUSY_TICK_SECONDS)
            self._tick()
        self._tick()
        self._report()

    def _tick(self) -> None:
        credentials, orders = [], self._orders
        bots = report.bots()
        if orders is not None:
            credentials += self._follow_secrets(orders["secrets"])
            self._crew.tend(orders["want"], may_start=self._phase == "up" and not self._chores.is_running("secrets"))
        in_use = {bot["harness"] for bot in (*bots, *(orders["want"] if orders else ()))} & set(harnesses.BY_NAME)
        self._logins.keep_checking(in_use)
        states = {harness: state for harness, state in self._logins.states.copy().items() if harness in in_use}
        news = {
            "bots": bots,
            "problems": {handle: own.text for handle, own in self._crew.obstacles.items()},
            "problem_kinds": {handle: own.kind for handle, own in self._crew.obstacles.items()},
            "credentials": report.logins(states, self._crew.held) + credentials,
            "phase": self._phase,
            "unsaved": self._drain.unsaved if self._drain else [],
            "upgrade": self._upgrade.progress,
        }
        if news != self._news:
            self._news = news
            self._has_news.set()

    def _follow_secrets(self, version: str) -> list[Json]:
        def update() -> None:
            secrets.update(self._board, version, self._log)
            self._logins.doubt()

        if not self._chores.is_running("secrets"):
            if version != self._secrets_version or secrets.is_current(version):
                self._chores.forget("secrets")
            self._secrets_version = version
            if not secrets.is_current(version):
                self._chores.start("secrets", update)
        if failure := self._chores.failures.get("secrets"):
            return [
                {"name": "fleet.env", "kind": "secret", "state": "stale", "detail": self._log.masked(failure)[:300]}
            ]
        return [{"name": "fleet.env", "kind": "secret", "state": "ok"}] if version else []

    def _report(self) -> Json:
        body = report.machine(self._settings) | self._facts | self._news
        phase = str(body.get("phase", "up"))
        try:
            answer = self._send(body)
        except Problem:
            self._refused_phase = phase
            raise
        self._reported_phase = phase
        self._note_approval(answer)
        with suppress(OSError):
            report.heard_file().touch()
        return answer

    def _note_approval(self, answer: Json) -> None:
        if self._awaits_approval == answer["approved"]:
            self._awaits_approval = not answer["approved"]
            waits = f"this box {UNAPPROVED}; see {self._board.url}/fleet"
            self._log.say(waits if self._awaits_approval else "this box is approved")

    def _send(self, body: Json) -> Json:
        path, has_key = f"/api/fleet/hosts/{self.name}", bool(self._settings.get("KEEPER_JOIN_KEY"))
        has_token = True
        try:
            answer = self._board.attempt("PUT", path, body=body)
            if not has_key or answer["approved"]:
                return answer
        except BoardError as error:
            has_token = error.code not in ("token_required", "bad_token")
            if has_token and not (has_key and error.code == "forbidden"):
                raise
        if has_key:
            identity.join_by_key(self._board, self._settings, self.name, has_token=has_token)
        else:
            identity.register(self._board, self._settings, self.name)
        return self._board.attempt("PUT", path, body=body)

    def _report_in_time(self) -> None:
        self._has_news.clear()
        self._report()
        if self._trouble:
            self._log.say("it reports again")
        self._trouble = ""
        self._has_reported.set()
        time.sleep(BUSY_TICK_SECONDS)
        self._has_news.wait(REPORT_SECONDS)

    def _wait_for_orders(self) -> None:
        """Orders come this way alone, so that an older answer to a report cannot overtake newer ones."""
        self._has_reported.wait()
        started, revision = time.monotonic(), self._orders["revision"] if self._orders else ""
        try:
            query = {"revision": revision, "wait": POLL_SECONDS}
            self._orders = self._board.attempt("GET", f"/api/fleet/hosts/{self.name}/orders", query)
        except BoardError as error:
            if error.is_temporary:
                raise
            # Its name was given back, or its token replaced. The next report sorts that out.
            self._orders = None
            self._has_reported.clear()
            return
        self._nudge.set()
        if self._awaits_approval and self._orders["approved"]:
            self._has_news.set()
        if self._orders["revision"] == revision:
            time.sleep(max(started + TICK_SECONDS / 4 - time.monotonic(), 0))

    def _complain(self, error: Exception) -> None:
        if not self._trouble:
            self._log.say(f"{error}; trying again")
        self._trouble = str(error)

    def _for_ever(self, work: Callable[[], None]) -> None:
        pause = 0.0
        while True:
            try:
                work()
                pause = 0
            except (BoardError, Problem, OSError) as error:
                self._complain(error)
                pause = min(pause * 2 or 0.25, LONGEST_PAUSE_SECONDS)
                time.sleep(pause)
