import re
from pathlib import Path

from keeper.harnesses.interface import Call, Event, Harness, StateFolder, at, number
from keeper.harnesses.result import Result, outcome_of_status

NO_LOGIN = 41
MAX_MESSAGE_CHARS = 100_000
# It exits with the HTTP status of a failure, modulo 256.
_STATUSES = {status % 256: status for status in (401, 402, 429, 500, 502, 503, 504)}
_DENIALS = ("tool_not_registered", "policy_violation")


class Gemini(Harness):
    name, kind, npm_package = "gemini", "gemini", "@google/gemini-cli"
    default_flags = "--approval-mode yolo"
    state = (StateFolder(".gemini", "", ("settings.json", "GEMINI.md", "google_accounts.json"), "oauth_creds.json"),)
    variables = r"GEMINI_(?!CLI_HOME)\w+|GOOGLE_(API_KEY|GEMINI_\w+|GENAI_\w+|CLOUD_(PROJECT|LOCATION))"
    early_failures = {
        "Invalid session identifier": "session_lost",
        "No previous sessions found": "session_lost",
    }

    def __init__(self, flags: list[str]) -> None:
        super().__init__(flags)
        # Of the message that is coming in pieces: what was passed on, and the rest.
        self._said = self._unsaid = ""

    def begin(self, call: Call, result: Result) -> None:
        self._said = self._unsaid = ""

    def command(self, call: Call) -> list[str]:
        session = ["--resume", call.session] if call.session else ["--session-id", call.new_session]
        trust = [flag for flag in ["--skip-trust"] if flag not in self.flags]
        # Its file tools keep to its workspace, whatever the approval mode.
        readable = [word for path in call.readable for word in ("--include-directories", str(path))]
        return ["gemini", "-o", "stream-json", *readable, *trust, *session, *self.flags_for(call)]

    def read(self, event: Event, result: Result) -> None:
        if event.get("type") == "message" and event.get("role") == "assistant":
            return self._read_piece(str(event.get("content") or ""), result)
        self._end_message(result)
        match event.get("type"):
            case "init":
                result.session = event.get("session_id")
            case "tool_use":
                result.call(event.get("tool_id"), event.get("tool_name"), event.get("parameters"))
            case "tool_result":
                output, is_error = event.get("output") or event.get("error"), event.get("status") == "error"
                result.answer(
                    event.get("tool_id"), output, is_error=is_error, is_denied=at(event, "error", "type") in _DENIALS
                )
            case "error":
                result.note(event.get("message"))
                result.detail = str(event.get("message") or "")
            case "result":
                given, cached, output, total = (
                    number(event, "stats", name) for name in ("input_tokens", "cached", "output_tokens", "total_tokens")
                )
                # Thinking is in the total alone.
                result.add(
                    input_tokens=max(given - cached, 0), cached_tokens=cached, output_tokens=max(output, total - given)
                )
                result.is_final = True
                if event.get("status") == "error":
                    result.fail(at(event, "error", "message") or result.detail)
                else:
                    result.succeed()
        return None

    def _read_piece(self, piece: str, result: Result) -> None:
        """By whole paragraphs, since half of a secret could not be masked."""
        whole, gap, self._unsaid = (self._unsaid + piece).rpartition("\n\n")
        if gap:
            self._pass_on(whole, result)
        self._unsaid = self._unsaid[-MAX_MESSAGE_CHARS:]

    def _end_message(self, result: Result) -> None:
        self._pass_on(self._unsaid, result)
        self._said = self._unsaid = ""

    def _pass_on(self, text: str, result: Result) -> None:
        if text.strip():
            result.say(text)
            self._said = result.last_words = f"{self._said}\n\n{text}".strip()[-MAX_MESSAGE_CHARS:]

    def escape(self, prompt: str, directory: Path) -> str:
        """It searches the checkout for what follows any @, and puts the files that it finds into the prompt."""
        return re.sub(r"(?<!\\)@", r"\\@", prompt)

    def conclude(self, call: Call, result: Result, exit_code: int, stderr: str) -> None:
        self._end_message(result)
        super().conclude(call, result, exit_code, stderr)
        if result.outcome in ("failed", "unavailable"):
            by_status = outcome_of_status(_STATUSES.get(exit_code, 0))
            result.outcome = "logged_out" if exit_code == NO_LOGIN else by_status or result.outcome
