"""The launcher's end of a turn's lease: the run goes on only while the board says that the turn is still its own."""

import threading
import time

from botboard.client import Board, BoardError, Json
from botboard.core.runs import Reported
from keeper.journal import Journal

# What a board gave before it said so in the briefing.
DEFAULT_SECONDS = 80
# The board holds each heartbeat this long, unless the run is to end.
HEARTBEAT_SECONDS = 15
BETWEEN_HEARTBEATS_SECONDS = 0.5
# A board that takes connections and answers none is frozen, and gives the work to nobody. The run waits, suspended.
FROZEN_HEARTBEATS = 20
TAKEN_AWAY = "the board has ended this turn"


class Lease:
    def __init__(self, board: Board, journal: Journal, brief: Json) -> None:
        self._board, self._journal, self._path = board, journal, f"/api/turns/{brief['id']}/heartbeat"
        self._seconds = float(brief.get("lease", DEFAULT_SECONDS))
        self._is_over = threading.Event()
        self.is_answered = threading.Event()
        self._began = time.monotonic()
        # By the monotonic clock, and by the time of day, which alone runs on while this machine sleeps.
        self.until = (0.0, 0.0)
        self.lost: tuple[Reported, str] | None = None

    def __enter__(self) -> "Lease":
        threading.Thread(target=self._beat, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()

    @property
    def is_valid(self) -> bool:
        return time.monotonic() < self.until[0] and time.time() < self.until[1]

    def _beat(self) -> None:
        failures = 0
        while not self.lost:
            until = time.monotonic() + self._seconds, time.time() + self._seconds
            wait = min(HEARTBEAT_SECONDS, self._seconds / 5) if self.is_valid and not failures else 0
            try:
                self._board.attempt("POST", self._path, {"wait": wait}, {})
            except BoardError as error:
                failures += 1
                self._judge(error, failures)
            else:
                self.until, failures = until, 0
                self.is_answered.set()
            if self._is_over.wait(min(BETWEEN_HEARTBEATS_SECONDS, self._seconds / 10)):
                return

    def _judge(self, error: BoardError, failures: int) -> None:
        is_frozen = error.code == "no_answer" and isinstance(error.__cause__, TimeoutError)
        has_run_out = not self.is_valid and time.monotonic() > self._began + self._seconds
        if error.code in ("conflict", "not_found", "bad_token"):
            self.lost = "killed", TAKEN_AWAY
        elif has_run_out and (not is_frozen or failures >= FROZEN_HEARTBEATS):
            self.lost = "unavailable", f"the board gave no answer for {self._seconds:.0f} seconds, so the run was ended"
        elif has_run_out:
            self._journal.say("the board does not answer, and the run is suspended until it does")
