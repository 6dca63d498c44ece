import json
from collections.abc import Mapping
from contextlib import suppress

from botboard.core import private_files
from botboard.core.runs import Reported
from keeper.harnesses.interface import Call, Event, Harness, Hooking, StateFolder, at, number
from keeper.harnesses.result import Result

_ERROR_TYPES: dict[str, Reported] = {
    "authentication": "logged_out",
    "rate_limit": "limited",
    "quota": "limited",
    "context_limit": "context_full",
}


class Copilot(Harness):
    name, kind, npm_package = "copilot", "copilot", "@github/copilot"
    default_flags = "--allow-all"
    state = (StateFolder(".copilot", "COPILOT_HOME", ("config.json", "settings.json", "copilot-instructions.md")),)
    variables = r"COPILOT_\w+"
    early_failures = {
        "No session, task, or name matched": "session_lost",
        "No authentication information found": "logged_out",
    }
    model_flags, effort_flags = ("--model",), ("--reasoning-effort", "--effort")
    # The model's last message asked for no tool.
    _has_answered = False

    def begin(self, call: Call, result: Result) -> None:
        """It names its session only in its last line, which a run that is cut never prints."""
        result.session, self._has_answered = call.session or call.new_session, False

    def command(self, call: Call) -> list[str]:
        session = ["--resume", call.session] if call.session else ["--session-id", call.new_session]
        usage = ["--usage-output-file", str(call.scratch / "usage.json")]
        return ["copilot", "--output-format", "json", *usage, *session, *self.flags_for(call)]

    def hook_in(self, call: Call, environment: Mapping[str, str]) -> Hooking | None:
        folder = self._hooks_file(call, "plugin/hooks.json").parent
        private_files.write(folder / "plugin.json", json.dumps({"name": "botboard", "hooks": "hooks.json"}))
        return Hooking(["--plugin-dir", str(folder)])

    def read(self, event: Event, result: Result) -> None:
        data, is_aside = event.get("data"), "agentId" in event
        match event.get("type"):
            case "assistant.message":
                result.say(at(data, "content"), is_aside=is_aside)
                # After a rate limit it may go on with another model.
                if not is_aside and (at(data, "content") or at(data, "toolRequests")):
                    result.outcome, result.detail, self._has_answered = None, "", not at(data, "toolRequests")
            case "tool.execution_start":
                result.call(at(data, "toolCallId"), at(data, "toolName"), at(data, "arguments"))
            case "tool.execution_complete":
                is_error = not at(data, "success") or bool(number(data, "shellExecution", "exitCode"))
                output, is_denied = at(data, "result") or at(data, "error"), at(data, "error", "code") == "denied"
                result.answer(at(data, "toolCallId"), output, is_error=is_error, is_denied=is_denied)
            case "session.info" if at(data, "infoType") == "model_retry":
                result.note(at(data, "message"))
            case "session.error" if not is_aside:
                result.fail(at(data, "message"), at(data, "statusCode"))
                if result.outcome != "no_credit":
                    result.outcome = _ERROR_TYPES.get(str(at(data, "errorType")), result.outcome)
            case "result":
                result.session = event.get("sessionId")
                result.outcome = result.outcome or (None if event.get("exitCode") else "ok")
                # When it is told to end in mid-work, it may still report an exit code of 0.
                result.is_final = result.outcome != "ok" or self._has_answered
                result.totals["premium_requests"] = number(event, "usage", "premiumRequests")

    def conclude(self, call: Call, result: Result, exit_code: int, stderr: str) -> None:
        super().conclude(call, result, exit_code, stderr)
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            models = json.loads(private_files.read(call.scratch / "usage.json"))["modelMetrics"].values()
            given, cached, output = (
                sum(number(model, "usage", name) for model in models)
                for name in ("inputTokens", "cacheReadTokens", "outputTokens")
            )
            result.totals |= {"input_tokens": max(given - cached, 0), "cached_tokens": cached, "output_tokens": output}
