"""What the launcher and the board agree on about delivery."""

import re
from typing import Literal

# What a step found. `moved` is a branch that no longer has the approved head, and `refused` a push.
Result = Literal[
    "pushed", "passed", "merged", "failed", "conflict", "unfinished", "empty", "moved", "base_red", "refused"
]

BRANCH_PREFIX = "botboard/"
MAX_LOG_BYTES = 20_000
MAX_FILES = 500
MAX_PATCH_BYTES = 60_000
MAX_DIFF_BYTES = 600_000


def is_branch_name(name: str) -> bool:
    """Stricter than git, so that it can be no option, pattern or range."""
    parts = name.split("/")
    is_plain = all(re.fullmatch(r"\w[\w.+@-]*", part) and not part.endswith((".", ".lock")) for part in parts)
    return is_plain and ".." not in name and name != "HEAD" and len(name) <= 200


def end_of(text: str, max_bytes: int) -> str:
    raw = text.encode(errors="replace")
    return raw.decode() if len(raw) <= max_bytes else "…" + raw[3 - max_bytes :].decode(errors="ignore")
