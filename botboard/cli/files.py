"""Reading the files that a command is given."""

import json
import sys
from typing import Any, NoReturn

from botboard.core import text
from botboard.core.errors import Invalid


def read_text(path: str, flag: str, max_bytes: int) -> str:
    """`-` is standard input."""
    try:
        if path == "-":
            raw = sys.stdin.buffer.read(max_bytes + 1)
        else:
            with open(path, "rb") as file:  # noqa: PTH123
                raw = file.read(max_bytes + 1)
    except OSError as error:
        raise Invalid(f"{flag} {path} cannot be read: {error.strerror}. Check that path and who may read it.") from None
    if len(raw) > max_bytes:
        raise Invalid(f"{flag} {path} is larger than {max_bytes} bytes; shorten it.")
    try:
        return text.decode(raw)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise Invalid(f"{flag} {path} is not UTF-8 on line {line}; save it as UTF-8.") from None


def parse_json(document: str, what: str, expected: type) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a number that JSON can hold")

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        for key, value in pairs:
            if fields[key] != value:
                raise ValueError(f"the key {key!r} is there twice")
        return fields

    def finite(digits: str) -> float:
        return float(digits) if abs(float(digits)) < float("inf") else refuse(digits)

    if not document.strip():
        raise Invalid(f"{what} is empty; it should hold JSON.")
    try:
        value = json.loads(document, parse_constant=refuse, parse_float=finite, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{what} is not valid JSON: {error}. It may have no comments and nothing around it.") from None
    if not isinstance(value, expected):
        raise Invalid(f"{what} must be a JSON {'object' if expected is dict else 'array'}.")
    return value
