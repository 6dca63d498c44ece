import json
import re
from collections.abc import Mapping

from botboard.core.runs import Reported
from keeper.harnesses.interface import Call, Event, Harness, Hooking, StateFolder, at, number
from keeper.harnesses.result import TOKENS, Result


class OpenCode(Harness):
    """It has no login check that can say no: with no credentials it may still have a free or a local model."""

    name, kind, npm_package = "opencode", "opencode", "opencode-ai"
    default_flags = "--auto"
    state = (
        StateFolder(".config/opencode", settings=("opencode.json", "opencode.jsonc", "AGENTS.md")),
        StateFolder(".local/share/opencode", login="auth.json"),
    )
    variables = r"OPENCODE_\w+|(ANTHROPIC|OPENAI|OPENROUTER|GEMINI|GROQ|MISTRAL|DEEPSEEK|XAI)_API_KEY"
    early_failures = {"Session not found": "session_lost"}
    effort_flags = ("--variant",)
    # It has no last line. After a step that ends its answer, a hook or a compaction may still start another.
    grace_seconds = 30

    def command(self, call: Call) -> list[str]:
        # Without a title it runs a model to think of one.
        session = ["--session", call.session] if call.session else ["--title", "botboard"]
        return ["opencode", "run", "--format", "json", *session, *self.flags_for(call)]

    def hook_in(self, call: Call, environment: Mapping[str, str]) -> Hooking | None:
        if "OPENCODE_CONFIG" in environment:
            return None
        config = call.scratch / "opencode.json"
        config.write_text(json.dumps({"plugin": [self._hooks_file(call, "botboard.js").as_uri()]}))
        return Hooking(variables={"OPENCODE_CONFIG": str(config)})

    def read(self, event: Event, result: Result) -> None:
        result.session = event.get("sessionID") or result.session
        match event.get("type"):
            case "text":
                result.say(at(event, "part", "text"))
            # It prints nothing when a tool starts, so one may be running at any time within a step.
            case "step_start":
                result.is_busy, result.is_final = True, False
            case "tool_use":
                self._read_call(event.get("part"), result)
            case "step_finish":
                tokens, result.is_busy = at(event, "part", "tokens"), False
                result.succeed(is_final=at(event, "part", "reason") == "stop")
                before = sum(result.usage.get(name, 0) for name in TOKENS)
                result.add(
                    input_tokens=number(tokens, "input") + number(tokens, "cache", "write"),
                    cached_tokens=number(tokens, "cache", "read"),
                    output_tokens=number(tokens, "output") + number(tokens, "reasoning"),
                )
                result.context_tokens = sum(result.usage[name] for name in TOKENS) - before
                # It says 0 for a model whose price it does not know.
                if cost := number(event, "part", "cost"):
                    result.add(cost_usd=cost)
            case "error":
                error, result.is_busy = event.get("error"), False
                result.fail(at(error, "data", "message") or at(error, "name"), at(error, "data", "statusCode"))
                named: dict[str, Reported] = {"ProviderAuthError": "logged_out", "ContextOverflowError": "context_full"}
                result.outcome = named.get(str(at(error, "name")), result.outcome)

    def _read_call(self, part: object, result: Result) -> None:
        call_id, error = at(part, "callID"), at(part, "state", "error")
        is_denied = bool(re.search("rejected permission|rule which prevents you", str(error)))
        result.call(call_id, at(part, "tool"), at(part, "state", "input"))
        is_error = bool(error or number(part, "state", "metadata", "exit"))
        result.answer(call_id, error or at(part, "state", "output"), is_error=is_error, is_denied=is_denied)
        # It prints nothing of what its subagents use.
        result.is_usage_floor |= at(part, "tool") == "task"
