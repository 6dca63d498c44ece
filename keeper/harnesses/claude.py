import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from botboard.core import private_files
from botboard.core.runs import Reported
from keeper.errors import Problem
from keeper.harnesses.interface import Call, Event, Harness, Hooking, Login, StateFolder, ask_status, at, each, number
from keeper.harnesses.result import Result

# It would try a bad login ten times, over several minutes.
REFUSALS_HEARD = 3

_OTHER_WAYS_IN = (
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
)
_API_ERRORS: dict[object, Reported] = {
    "no_credential": "logged_out",
    "token_revoked": "logged_out",
    "usage_limit_reached": "limited",
    "connection_failed": "unavailable",
}
_MODEL_USAGE = {
    "input_tokens": ("inputTokens", "cacheCreationInputTokens"),
    "cached_tokens": ("cacheReadInputTokens",),
    "output_tokens": ("outputTokens",),
}
# From this version on, what a result says of cost and of each model is the whole session's.
_FIRST_WITH_TOTALS = (2, 1, 277)


class Claude(Harness):
    name, kind, npm_package = "claude", "claude-code", "@anthropic-ai/claude-code"
    default_flags = "--permission-mode bypassPermissions"
    state = (StateFolder(".claude", "CLAUDE_CONFIG_DIR", ("settings.json", "CLAUDE.md"), ".credentials.json"),)
    variables = r"(ANTHROPIC|CLAUDE)_\w+|AWS_BEARER_TOKEN_BEDROCK|(API|BASH_\w+)_TIMEOUT_MS|DISABLE_\w+|MAX_\w+_TOKENS"
    early_failures = {"No conversation found with session ID": "session_lost"}
    model_flags, effort_flags = ("--model",), ("--effort",)

    def __init__(self, flags: list[str]) -> None:
        super().__init__(flags)
        self._gives_totals = True
        self._counted: dict[str, dict[str, float]] = {}
        self._denied: set[str] = set()

    def begin(self, call: Call, result: Result) -> None:
        self._counted, self._denied = {}, set()

    def command(self, call: Call) -> list[str]:
        session = ["--resume", call.session] if call.session else ["--session-id", call.new_session]
        return ["claude", "-p", "--output-format", "stream-json", "--verbose", *session, *self.flags_for(call)]

    def hook_in(self, call: Call, environment: Mapping[str, str]) -> Hooking | None:
        if any(flag.startswith("--settings") for flag in self.flags):
            return None
        return Hooking(["--settings", str(self._hooks_file(call, "settings.json"))])

    def read(self, event: Event, result: Result) -> None:
        result.session = event.get("session_id") or result.session
        match event.get("type"):
            case "rate_limit_event" if at(event, "rate_limit_info", "status") in ("rejected", None):
                result.resets_at = number(event, "rate_limit_info", "resetsAt") or None
            case "system":
                self._read_system(event, result)
            case "assistant" if not event.get("is_api_error_message") and not event.get("error"):
                self._read_message(event, result)
            case "user":
                for block in each(event, "message", "content"):
                    if call_id := at(block, "tool_use_id"):
                        is_error, is_denied = bool(block.get("is_error")), str(call_id) in self._denied
                        result.answer(call_id, block.get("content"), is_error=is_error, is_denied=is_denied)
            case "result":
                self._read_result(event, result)

    def _read_system(self, event: Event, result: Result) -> None:
        match event.get("subtype"):
            case "init":
                version = tuple(map(int, re.findall(r"\d{1,9}", str(event.get("claude_code_version")))))
                self._gives_totals, result.is_final = not version or version >= _FIRST_WITH_TOTALS, False
            case "api_retry":
                result.note(f"Trying the model again, after {event.get('error_status') or 'no answer'}.")
                if event.get("error_status") == 401 and number(event, "attempt") >= REFUSALS_HEARD:
                    result.fail("Failed to authenticate (401)", 401)
                    result.is_hopeless = True
            case "permission_denied":
                self._denied.add(str(event.get("tool_use_id")))
            case "background_tasks_changed":
                result.is_busy = any(at(task, "task_type") == "local_agent" for task in each(event, "tasks"))
            case "compact_boundary":
                result.note("Its context was full, so it summarised the session and went on.")
            case "model_fallback":
                result.note(event.get("content"))

    def _read_message(self, event: Event, result: Result) -> None:
        is_aside, result.is_final = bool(event.get("parent_tool_use_id")), False
        for block in each(event, "message", "content"):
            if at(block, "type") == "tool_use":
                result.call(block.get("id"), block.get("name"), block.get("input"))
                result.is_usage_floor |= block.get("name") in ("Agent", "Task")
            else:
                result.say(at(block, "text"), is_aside=is_aside)
        # Each block of a message comes with the whole message's usage.
        key, tokens = str(at(event, "message", "id") or len(self._counted)), _tokens(at(event, "message", "usage"))
        earlier, self._counted[key] = self._counted.get(key, {}), tokens
        if tokens != earlier:
            result.add(**{name: max(value - earlier.get(name, 0), 0) for name, value in tokens.items()})
        result.context_tokens = result.context_tokens if is_aside else sum(tokens.values())

    def _read_result(self, event: Event, result: Result) -> None:
        # `usage` leaves subagents out, and `modelUsage` has them.
        for name, value in _tokens(event["usage"]).items() if event.get("usage") else ():
            result.usage[name] = max(value, result.usage.get(name, 0))
        figures = result.totals if self._gives_totals else result.usage
        if isinstance(by_model := event.get("modelUsage"), dict) and by_model:
            for name, keys in _MODEL_USAGE.items():
                figures[name] = sum(number(model, key) for model in by_model.values() for key in keys)
            result.is_usage_floor &= self._gives_totals
        if "total_cost_usd" in event:
            figures["cost_usd"] = number(event, "total_cost_usd")
        result.denied_tools.update(str(at(denial, "tool_name")) for denial in each(event, "permission_denials"))
        # With a subagent still at work, another result follows.
        result.is_final = not result.is_busy
        # Its `subtype` is "success" after an API error too.
        if not event.get("is_error"):
            result.succeed(is_final=result.is_final)
            if event.get("result") != result.last_words:
                result.say(event.get("result"))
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

    def confined_variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        """A login to the Console leaves its key in a file that also has the history of the user's other projects."""
        with suppress(ValueError):
            file = Path(environment.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"
            key = at(json.loads(private_files.read(file)), "primaryApiKey")
            return {"ANTHROPIC_API_KEY": environment.get("ANTHROPIC_API_KEY") or str(key)} if key else {}
        return {}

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


def _tokens(usage: object) -> dict[str, float]:
    return {
        "input_tokens": number(usage, "input_tokens") + number(usage, "cache_creation_input_tokens"),
        "cached_tokens": number(usage, "cache_read_input_tokens"),
        "output_tokens": number(usage, "output_tokens"),
    }
