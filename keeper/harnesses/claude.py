import json
import os
import re
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from keeper.errors import Problem
from keeper.harnesses.interface import Call, Event, Harness, Hooking, Login, Outcome, Result, ask_status, at, number

# It would try a bad login ten times, over several minutes.
REFUSALS_HEARD = 3

_OTHER_WAYS_IN = (
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
)
_API_ERRORS: dict[object, Outcome] = {"no_credential": "logged_out", "usage_limit_reached": "limited"}


class Claude(Harness):
    name, kind, npm_package = "claude", "claude-code", "@anthropic-ai/claude-code"
    default_flags = "--permission-mode bypassPermissions"
    early_failures = {"No conversation found with session ID": "session_lost"}

    def command(self, call: Call) -> list[str]:
        session = ["--resume", call.session] if call.session else ["--session-id", str(uuid.uuid4())]
        return ["claude", "-p", "--output-format", "stream-json", "--verbose", *session, *self.flags]

    def hook_in(self, call: Call, environment: Mapping[str, str]) -> Hooking | None:
        if any(flag.startswith("--settings") for flag in self.flags):
            return None
        return Hooking(["--settings", str(self._hooks_file(call, "settings.json"))])

    def read(self, event: Event, result: Result) -> None:
        result.session = event.get("session_id") or result.session
        if event.get("type") == "rate_limit_event" and at(event, "rate_limit_info", "status") in ("rejected", None):
            result.resets_at = number(event, "rate_limit_info", "resetsAt") or None
        elif event.get("subtype") == "api_retry" and event.get("error_status") == 401:
            if number(event, "attempt") >= REFUSALS_HEARD:
                result.fail("Failed to authenticate (401)", 401)
                result.is_hopeless = True
        elif event.get("type") == "result":
            self._read_result(event, result)

    def _read_result(self, event: Event, result: Result) -> None:
        if usage := event.get("usage"):
            result.add(
                input_tokens=number(usage, "input_tokens") + number(usage, "cache_creation_input_tokens"),
                cached_tokens=number(usage, "cache_read_input_tokens"),
                output_tokens=number(usage, "output_tokens"),
            )
        if "total_cost_usd" in event:
            result.totals["cost_usd"] = number(event, "total_cost_usd")
        # Its `subtype` is "success" after an API error too.
        if not event.get("is_error"):
            result.outcome, result.detail, result.last_words = "ok", "", str(event.get("result") or "")
            return
        message = _joined(event.get("errors")) or event.get("result") or event.get("subtype")
        result.fail(message, event.get("api_error_status"))
        early = (outcome for words, outcome in self.early_failures.items() if words in result.detail)
        result.outcome = _API_ERRORS.get(str(event.get("api_error"))) or next(early, result.outcome)

    def escape(self, prompt: str, directory: Path) -> str:
        """It would put the file that follows an @ into the prompt. A plain mention is left as it was written."""
        here = {path.name.lower() for path in directory.iterdir()}

        def escaped(match: re.Match[str]) -> str:
            word = match[1].rstrip(".,:;!?)").lower()
            is_plain = re.fullmatch(r"(?!agent-)[\w-]+", word) and word not in here
            return match[0] if is_plain else f"\\{match[0]}"

        return re.sub(r"(?<![!-~])@(?=(\S+))", escaped, prompt)

    def check_setup(self, environment: Mapping[str, str]) -> None:
        super().check_setup(environment)
        bypasses = any("bypassPermissions" in flag or flag == "--dangerously-skip-permissions" for flag in self.flags)
        if bypasses and os.geteuid() == 0 and environment.get("IS_SANDBOX") != "1":
            raise Problem(
                "Claude Code refuses to bypass permissions as root. Run the bot as an ordinary user, or set"
                ' BOT_CLAUDE_FLAGS="--permission-mode dontAsk --allowedTools Bash Edit Write"'
            )

    def login(self, environment: Mapping[str, str]) -> Login:
        # With these it needs no login of its own, whatever it says of that.
        if any(environment.get(name) for name in _OTHER_WAYS_IN):
            return "unknown"
        if status := ask_status(["claude", "auth", "status"], environment):
            with suppress(ValueError):
                is_logged_in = at(json.loads(status.stdout), "loggedIn")
                return "ok" if is_logged_in else "missing" if is_logged_in is False else "unknown"
        return "unknown"


def transcripts_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "projects"


def _joined(errors: object) -> str:
    return " ".join(map(str, errors)) if isinstance(errors, list) else ""
