import json
import uuid
from collections.abc import Mapping
from contextlib import suppress

from botboard.core import private_files
from keeper.harnesses.interface import Call, Event, Harness, Hooking, Outcome, Result, at, number

_ERROR_TYPES: dict[str, Outcome] = {"authentication": "logged_out", "rate_limit": "limited", "quota": "limited"}


class Copilot(Harness):
    name, kind, npm_package = "copilot", "copilot", "@github/copilot"
    default_flags = "--allow-all"
    early_failures = {
        "No session, task, or name matched": "session_lost",
        "No authentication information found": "logged_out",
    }

    def command(self, call: Call) -> list[str]:
        session = ["--resume", call.session] if call.session else ["--session-id", str(uuid.uuid4())]
        usage = ["--usage-output-file", str(call.scratch / "usage.json")]
        return ["copilot", "--output-format", "json", *usage, *session, *self.flags]

    def hook_in(self, call: Call, environment: Mapping[str, str]) -> Hooking | None:
        folder = self._hooks_file(call, "plugin/hooks.json").parent
        private_files.write(folder / "plugin.json", json.dumps({"name": "botboard", "hooks": "hooks.json"}))
        return Hooking(["--plugin-dir", str(folder)])

    def read(self, event: Event, result: Result) -> None:
        match event.get("type"):
            case "assistant.message" if "agentId" not in event:
                result.last_words = str(at(event, "data", "content"))
            case "session.error" if "agentId" not in event:
                result.fail(at(event, "data", "message"), at(event, "data", "statusCode"))
                result.outcome = _ERROR_TYPES.get(str(at(event, "data", "errorType")), result.outcome)
            case "result":
                result.session, result.outcome = event.get("sessionId"), result.outcome or "ok"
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
