import json
from collections.abc import Mapping

from keeper.harnesses.interface import Call, Event, Harness, Hooking, Outcome, Result, at, number


class OpenCode(Harness):
    """It has no login check that can say no: with no credentials it may still have a free or a local model."""

    name, kind, npm_package = "opencode", "opencode", "opencode-ai"
    default_flags = "--auto"
    early_failures = {"Session not found": "session_lost"}

    def command(self, call: Call) -> list[str]:
        # Without a title it runs a model to think of one.
        session = ["--session", call.session] if call.session else ["--title", "botboard"]
        return ["opencode", "run", "--format", "json", *session, *self.flags]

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
                result.last_words = str(at(event, "part", "text"))
            case "step_finish":
                tokens = at(event, "part", "tokens")
                result.outcome, result.detail = "ok", ""
                result.add(
                    input_tokens=number(tokens, "input") + number(tokens, "cache", "write"),
                    cached_tokens=number(tokens, "cache", "read"),
                    output_tokens=number(tokens, "output") + number(tokens, "reasoning"),
                )
                # It says 0 for a model whose price it does not know.
                if cost := number(event, "part", "cost"):
                    result.add(cost_usd=cost)
            case "error":
                error = event.get("error")
                result.fail(at(error, "data", "message") or at(error, "name"), at(error, "data", "statusCode"))
                named: dict[str, Outcome] = {"ProviderAuthError": "logged_out", "ContextOverflowError": "context_full"}
                result.outcome = named.get(str(at(error, "name")), result.outcome)
