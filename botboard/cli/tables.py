"""Records as a person reads them in a terminal."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

WIDEST_CELL = 70

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def cell(value: Any) -> str:
    """On one line, with nothing that could steer the terminal."""
    if value is None or value in ("", [], {}):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else " ".join(str(value).split())
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def table(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> str:
    """The last column is whole, and the others are cut if they are very long."""
    lines = [[name.upper() for name in columns], *([cell(row.get(name)) for name in columns] for row in rows)]
    if len(lines) == 1:
        return "(none)"
    cut = [
        [
            text if len(text) <= WIDEST_CELL or not index else text[: WIDEST_CELL - 1] + "…"
            for index, text in enumerate(line[:-1])
        ]
        for line in lines
    ]
    widths = [max(map(_width, column)) for column in zip(*cut, strict=True)]
    return "\n".join(
        "".join(text + " " * (width - _width(text) + 2) for text, width in zip(start, widths, strict=True)) + line[-1]
        for start, line in zip(cut, lines, strict=True)
    )


def record(fields: Mapping[str, Any]) -> str:
    width = max(map(len, fields)) + 2
    lines = []
    for name, value in fields.items():
        first, *rest = value.splitlines() if isinstance(value, str) and value else [value]
        lines += [f"{name:<{width}}{cell(first)}", *(" " * width + cell(line) if line.strip() else "" for line in rest)]
    return "\n".join(lines)


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)
