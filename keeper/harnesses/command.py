import textwrap
from collections import deque
from typing import get_args

from botboard.core.runs import MAX_LAST_WORDS_BYTES, Reported
from keeper.harnesses.interface import Call, Event, Harness, StateFolder, number
from keeper.harnesses.result import Result

FIGURES = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd")
LAST_LINES = 40


class Command(Harness):
    """Any program. Its exit code says how the run went, unless it prints a line of type `botboard.result`."""

    name, kind = "exec", "exec"
    # Nothing tells its silence from its work.
    stall_seconds = 0
    state = (StateFolder(".local/state"),)

    def __init__(self, flags: list[str]) -> None:
        super().__init__(flags)
        self._printed: deque[str] = deque(maxlen=LAST_LINES)

    def begin(self, call: Call, result: Result) -> None:
        self._printed.clear()

    @property
    def program(self) -> str:
        return self.flags[0]

    def command(self, call: Call) -> list[str]:
        return self.flags

    def _is_event(self, event: Event) -> bool:
        return event.get("type") in ("botboard.result", "botboard.usage")

    def read(self, event: Event, result: Result) -> None:
        result.usage |= {name: number(event, name) for name in FIGURES if name in event}
        if event["type"] == "botboard.usage":
            return result.add()
        outcome = event.get("outcome")
        result.outcome = "ok" if outcome is None else outcome if outcome in get_args(Reported) else "failed"
        # A line that only names its session or its figures may come at any time.
        result.is_final = outcome is not None
        result.detail, result.session = str(event.get("detail") or ""), event.get("session")
        result.resets_at = number(event, "resets_at") or None
        return None

    def _read_text(self, line: str, result: Result) -> None:
        """Its last words are the end of all that it printed."""
        self._printed.append(line if len(line) < MAX_LAST_WORDS_BYTES else "[a line that is too long to quote]")
        result.say(line)

    def read_error_line(self, line: str, result: Result) -> None:
        result.note(line.rstrip())

    def conclude(self, call: Call, result: Result, exit_code: int, stderr: str) -> None:
        result.outcome, result.last_words = result.outcome or (None if exit_code else "ok"), "\n".join(self._printed)
        if len(self._printed) > 1:
            result.last_words = textwrap.indent(result.last_words, "    ")
        # It may be ended after its result, but an exit code of its own still counts.
        result.is_final &= exit_code < 0
        result.has_acted = True
        if exit_code and not result.is_final:
            super().conclude(call, result, exit_code, stderr)
