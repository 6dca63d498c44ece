"""What the launcher and the board agree on about a run: its events, and how it may end."""

import re
from typing import Literal

Kind = Literal["prompt", "text", "tool_call", "tool_result", "usage", "notice", "error"]
# How a launcher may say that a run ended.
Reported = Literal[
    "ok",
    "logged_out",
    "limited",
    "no_credit",
    "unavailable",
    "denied",
    "session_lost",
    "context_full",
    "stalled",
    "timed_out",
    "failed",
    "killed",
]

MAX_LAST_WORDS_BYTES = 8000
MAX_TEXT_BYTES = 8000
MAX_PROMPT_BYTES = 16_000
MAX_IN_A_BATCH = 200
MAX_FILES = 100
# What an event counts for beside its text, so that a cap on bytes is one on events too.
OVERHEAD_BYTES = 100
# Of a run that says more, the start and the end are kept.
START_BYTES = 250_000
END_BYTES = 750_000

LEFT_OUT = "The run said more than is kept, and its middle is left out here."


def shortened(text: str, max_bytes: int) -> str:
    """Its start and its end."""
    raw = text.encode(errors="replace")
    if len(raw) <= max_bytes:
        return raw.decode()
    half = (max_bytes - 50) // 2
    start, end = raw[:half].decode(errors="ignore"), raw[-half:].decode(errors="ignore")
    return f"{start}\n[… {len(raw) - 2 * half:,} bytes left out …]\n{end}"


def capped(kind: Kind, text: str) -> str:
    return shortened(text, MAX_PROMPT_BYTES if kind == "prompt" else MAX_TEXT_BYTES)


def without_colours(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text)
