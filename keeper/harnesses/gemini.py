import re
import uuid
from pathlib import Path

from keeper.harnesses.interface import Call, Event, Harness, Outcome, Result, at, number

# Some are HTTP statuses, modulo 256.
_EXIT_CODES: dict[int, Outcome] = {41: "logged_out", 401 % 256: "logged_out", 429 % 256: "limited"}


class Gemini(Harness):
    name, kind, npm_package = "gemini", "gemini", "@google/gemini-cli"
    default_flags = "--approval-mode yolo"
    early_failures = {
        "Invalid session identifier": "session_lost",
        "No previous sessions found": "session_lost",
    }

    def command(self, call: Call) -> list[str]:
        session = ["--resume", call.session] if call.session else ["--session-id", str(uuid.uuid4())]
        trust = [flag for flag in ["--skip-trust"] if flag not in self.flags]
        return ["gemini", "-o", "stream-json", *trust, *session, *self.flags]

    def read(self, event: Event, result: Result) -> None:
        match event.get("type"):
            case "init":
                result.session = event.get("session_id")
            case "message" if event.get("role") == "assistant":
                result.last_words = (result.last_words + str(event.get("content")))[-4000:]
            case "result":
                cached = number(event, "stats", "cached")
                result.add(
                    input_tokens=max(number(event, "stats", "input_tokens") - cached, 0),
                    cached_tokens=cached,
                    output_tokens=number(event, "stats", "output_tokens"),
                )
                if event.get("status") == "error":
                    result.fail(at(event, "error", "message"))
                else:
                    result.outcome = "ok"

    def escape(self, prompt: str, directory: Path) -> str:
        """It searches the checkout for what follows any @, and puts the files that it finds into the prompt."""
        return re.sub(r"(?<!\\)@", r"\\@", prompt)

    def conclude(self, call: Call, result: Result, exit_code: int, stderr: str) -> None:
        super().conclude(call, result, exit_code, stderr)
        result.outcome = _EXIT_CODES.get(exit_code, result.outcome)
