"""What may be stored: short texts, and nothing that is shaped like a credential."""

import json
import re
from typing import Any

from botboard.core.errors import Invalid

MAX_NAME = 200
MAX_LINE = 300
MAX_PATH = 1000
MAX_TEXT = 4000
MAX_ITEMS = 100
MAX_DEPTH = 8
MAX_LIST_CHARS = 8000

_LIMITS = {
    **dict.fromkeys(("run_id", "task_id", "parent_task_id", "session_id", "agent_id", "agent_type"), MAX_NAME),
    **dict.fromkeys(("model", "effort"), MAX_NAME),
    **dict.fromkeys(("title", "branch"), MAX_LINE),
    "worktree": MAX_PATH,
}
# Each looks only so far ahead, since a text can start one at every few characters.
_OPAQUE = r"(?=[A-Za-z_./+=-]{0,100}\d)(?=[\d_./+=-]{0,100}[A-Za-z])[\w./+=-]"
_PATH = r"[./]|[\w.-]{1,100}/[\w./-]{0,300}\.[a-z]{1,5}\b"
_CREDENTIALS = {
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30}|github_pat_\w{30})",
    "a GitLab token": r"\bglpat-[\w-]{20}",
    "an npm or PyPI token": r"\b(?:npm_[A-Za-z0-9]{36}|pypi-Ag[\w-]{30})",
    "an API key": r"\b(?:sk-(?:ant|proj)-[\w-]{20}|sk-[A-Za-z0-9]{20}|[sr]k_live_\w{16}|AIza[\w-]{35})",
    "an AWS key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "a Slack token": r"\bxox[abprs]-[\w-]{10}",
    "a board token": r"\bbb[als]?_[\w-]{43}",
    "a JSON web token": r"\beyJ(?:(?!-eyJ)[\w-]){8,}\.eyJ[\w-]{8,}\.[\w-]{8}",
    "an authorization header": rf"(?i:\bbearer|authorization\W{{1,4}}basic) +{_OPAQUE}{{20}}",
    "an address with a password": r"://[^\s/:@]{1,100}:(?![$<{*])[^\s/@]{3,200}@",
    "a password or secret": r"(?i:password|passwd|secret|token|(?:api|access|secret)[_-]?key)"
    rf"[\\\"']*\s?[:=]\s?[\\\"']*(?!{_PATH}){_OPAQUE}{{12}}",
}


def check(required: tuple[str, ...] = (), /, **fields: Any) -> None:
    """Each field is a text, a list or None. A refusal names the field and never repeats its value."""
    for name, value in fields.items():
        if name in required and not (value or "").strip():
            raise Invalid(f"`{name}` is missing; give it some text.")
        if isinstance(value, list):
            _check_list(name, value)
        elif value is not None:
            _check_text(name, value, _LIMITS.get(name, MAX_TEXT))


def _check_list(name: str, items: list[Any]) -> None:
    if len(items) > MAX_ITEMS:
        raise Invalid(f"`{name}` has {len(items)} entries; keep it to {MAX_ITEMS}.")
    level = items
    for _ in range(MAX_DEPTH):
        for item in level:
            if isinstance(item, int | float) and not abs(item) < 2**63:
                raise Invalid(f"`{name}` has a number beyond 64 bits; write it as text.")
            if isinstance(item, str):
                _refuse_unusable(name, item)
        level = [child for item in level for child in _children(item)]
    if level:
        raise Invalid(f"`{name}` is nested too deeply; keep it to {MAX_DEPTH} levels.")
    # With real line breaks, since a credential at the start of a line would otherwise follow an "n".
    _check_text(name, json.dumps(items, ensure_ascii=False).replace("\\n", " \n").replace("\\t", " \t"), MAX_LIST_CHARS)


def _check_text(name: str, text: str, longest: int) -> None:
    if len(text) > longest:
        raise Invalid(f"`{name}` has {len(text)} characters; keep it to {longest}, and refer to a file for the rest.")
    _refuse_unusable(name, text)
    for what, pattern in _CREDENTIALS.items():
        if re.search(pattern, text):
            raise Invalid(
                f"`{name}` holds something shaped like {what}; take it out, and say where it is kept instead."
            )


def _children(item: Any) -> list[Any]:
    return [*item, *item.values()] if isinstance(item, dict) else item if isinstance(item, list) else []


def _refuse_unusable(name: str, text: str) -> None:
    if re.search("[\0\ud800-\udfff]", text):
        raise Invalid(f"`{name}` holds a NUL or bytes that are not UTF-8; take them out.")
