from typing import get_args

from keeper.harnesses.interface import Call, Event, Harness, Outcome, Result, number

FIGURES = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd")


class Command(Harness):
    """Any program. Its exit code says how the run went, unless it prints a line of type `botboard.result`."""

    name, kind = "exec", "exec"

    @property
    def program(self) -> str:
        return self.flags[0]

    def command(self, call: Call) -> list[str]:
        return self.flags

    def read(self, event: Event, result: Result) -> None:
        if event.get("type") == "botboard.result":
            outcome = event.get("outcome", "ok")
            result.outcome = outcome if outcome in get_args(Outcome) else "failed"
            result.detail, result.session = str(event.get("detail") or ""), event.get("session")
            result.resets_at = number(event, "resets_at") or None
            result.usage = {name: number(event, name) for name in FIGURES if name in event}

    def conclude(self, call: Call, result: Result, exit_code: int, stderr: str) -> None:
        result.outcome = result.outcome or (None if exit_code else "ok")
        super().conclude(call, result, exit_code, stderr)
