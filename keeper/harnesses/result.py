"""What a CLI's stream comes to. Each fact is noted together with its run event, so that the two cannot disagree."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from botboard.core import runs
from botboard.core.runs import Reported

TOKENS = ("input_tokens", "cached_tokens", "output_tokens")

# For the words of an error that the CLI itself reports. What the model wrote is never matched against these.
OUTAGE = (
    r"\b(status|error|http):? 5\d\d\b|overloaded|at capacity|high demand|internal server error|bad gateway"
    r"|service unavailable|(unable|failed) to connect|cannot connect|connection (error|dropped|refused|reset|timed out)"
    r"|error sending request|stream disconnected|fetch failed|socket (hang up|connection was closed)|request timed out"
    r"|network is unreachable|could not resolve host|\bE(CONN[A-Z]+|NOTFOUND|AI_AGAIN|TIMEDOUT|NOSPC|[A-Z]+UNREACH)\b"
    r"|no space left on device|disk quota exceeded|file too large|no usable temporary directory"
)
_CAUSES: tuple[tuple[Reported, str], ...] = (
    ("limited", r"too many tokens, please wait"),
    ("context_full", r"prompt is too long|context.(window|length)|maximum (context|number of tokens)|too many tokens"),
    ("no_credit", r"status:? 402|credit balance|out of credits|spend(ing)? cap|insufficient (credits?|balance|funds)"),
    (
        "logged_out",
        r"status:? 401|not logged in|unauthori[sz]ed|failed to authenticate|api key (is )?(not valid|missing|expired)"
        r"|(token|login|key) (has |was )?(been )?(revoked|expired)"
        r"|token could not be refreshed|invalid.(grant|api.key)",
    ),
    ("limited", r"status:? 429|(usage|rate|session|weekly|hour).limit|(?<!disk )quota|too many requests"),
    ("unavailable", OUTAGE),
)
_STATUSES: dict[int, Reported] = {401: "logged_out", 402: "no_credit", 408: "unavailable", 429: "limited"}

_EDITS = re.compile(r"(multi|notebook)?edit|write(_file)?|create|replace|str_replace_editor|(apply_)?patch", re.I)
_READS = re.compile(r"read\w*|view|glob|grep\w*|ls|list\w*|\w*search|\w*todo\w*|skill|report_intent|update_topic", re.I)
_PATHS = ("file_path", "filePath", "notebook_path", "path")


@dataclass(slots=True)
class Result:
    # None until the CLI has said how the run ended.
    outcome: Reported | None = None
    detail: str = ""
    # The CLI has no more to say, whether it exits or not.
    is_final: bool = False
    # The CLI is still trying, and will not succeed.
    is_hopeless: bool = False
    session: str | None = None
    resets_at: float | None = None
    last_words: str = ""
    has_acted: bool = False
    # Figures of this run, and figures that the CLI only gives for the whole session.
    usage: dict[str, float] = field(default_factory=dict)
    totals: dict[str, float] = field(default_factory=dict)
    # `usage` leaves some of the run out, as of subagents.
    is_usage_floor: bool = False
    # The tokens of the last request, where the CLI says.
    context_tokens: float = 0
    # Those that have not been taken for the board yet.
    events: list[dict[str, Any]] = field(default_factory=list)
    # By id, each tool that is running and the files that it is to edit.
    open_calls: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    # Something that is no open call keeps it busy, and silence is then no stall.
    is_busy: bool = False
    calls: int = 0
    # A tool that does more than read has worked.
    has_had_effect: bool = False
    denied_tools: set[str] = field(default_factory=set)

    def say(self, text: object, *, is_aside: bool = False) -> None:
        """What a subagent says is an aside."""
        if isinstance(text, str) and text.strip():
            self.events.append({"kind": "text", "text": text})
            self.has_acted, self.last_words = True, self.last_words if is_aside else text

    def note(self, text: object) -> None:
        if text:
            self.events.append({"kind": "notice", "text": str(text)})

    def call(self, call_id: object, tool: object, arguments: object, files: list[str] | None = None) -> None:
        name, given = str(tool or "tool"), arguments if isinstance(arguments, dict) else {}
        paths = [given[key] for key in _PATHS if isinstance(given.get(key), str)][:1]
        edited = files or (paths if _EDITS.fullmatch(name) else [])
        if isinstance(given.get("command"), str) and not paths:
            text = given["command"]
        else:
            named = edited or (paths if len(given) == 1 else ())
            text = f"{name} {' '.join(named) or json.dumps(arguments, ensure_ascii=False)}"
        self.open_calls[str(call_id)] = name, edited
        self.has_acted, self.calls = True, self.calls + 1
        self.events.append({"kind": "tool_call", "text": text, "tool": name, "call": str(call_id)})

    def answer(self, call_id: object, output: object, *, is_error: bool = False, is_denied: bool = False) -> None:
        name, edited = self.open_calls.pop(str(call_id), ("tool", []))
        if is_denied:
            self.denied_tools.add(name)
        self.has_had_effect |= not (is_error or is_denied or _READS.fullmatch(name))
        facts = {"is_error": True} if is_error or is_denied else {"files": edited[: runs.MAX_FILES]} if edited else {}
        self.events.append({"kind": "tool_result", "text": _as_text(output), "call": str(call_id), **facts})

    def add(self, **figures: float) -> None:
        for name, value in figures.items():
            self.usage[name] = self.usage.get(name, 0) + value
        self.events.append({"kind": "usage", **self.usage})

    def succeed(self, *, is_final: bool = True) -> None:
        self.outcome, self.detail, self.is_final = "ok", "", is_final

    def fail(self, message: object, status: object = None) -> None:
        self.detail = runs.shortened(str(message or ""), runs.MAX_TEXT_BYTES)
        by_words = next((outcome for outcome, words in _CAUSES if re.search(words, self.detail, re.IGNORECASE)), None)
        by_status = outcome_of_status(status) if isinstance(status, int) else None
        # No money is also sent as a 429.
        self.outcome = by_words if by_words == "no_credit" else by_status or by_words or "failed"


def outcome_of_status(status: int) -> Reported | None:
    return "unavailable" if 500 <= status < 600 else _STATUSES.get(status)


def _as_text(output: object) -> str:
    if isinstance(output, list):
        return "\n".join(map(_as_text, output))
    if isinstance(output, dict):
        inner = output.get("text", output.get("content", output.get("message")))
        return f"[{output.get('type', 'no text')}]" if inner is None else _as_text(inner)
    return "" if output is None else str(output)
