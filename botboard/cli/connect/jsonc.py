"""Adding to and removing from JSON text, with its comments, trailing commas and layout left as they are."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

_SPACE = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
_DECODER = json.JSONDecoder()


@dataclass(slots=True)
class Node:
    start: int
    end: int = 0
    value: Any = None
    children: list["Node"] = field(default_factory=list)
    # As an entry of its parent: its key, where that begins, and where the comma after it is.
    key: str | None = None
    entry_start: int = 0
    comma: int | None = None

    def at(self, keys: Sequence[str]) -> "Node | None":
        """Of a key that is there twice, the last counts, as it does for the CLIs."""
        if not keys:
            return self
        child = next((child for child in reversed(self.children) if child.key == keys[0]), None)
        return child and child.at(keys[1:])


def parse(text: str) -> Node:
    """Raises ValueError, with the line."""
    try:
        root = _value(text, _skip(text, 0))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if (end := _skip(text, root.end)) != len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return root


def _skip(text: str, at: int) -> int:
    match = _SPACE.match(text, at)
    assert match
    return match.end()


def _value(text: str, start: int) -> Node:
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closer is None:
        value, end = _DECODER.raw_decode(text, start)
        return Node(start, end, value)
    children: list[Node] = []
    at = _skip(text, start + 1)
    while text[at : at + 1] != closer:
        if children and children[-1].comma is None:
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, at)
        key, entry_start = None, at
        if closer == "}":
            key, at = _DECODER.raw_decode(text, at)
            at = _skip(text, at)
            if not isinstance(key, str) or text[at : at + 1] != ":":
                raise json.JSONDecodeError("Expecting a key in double quotes, and ':'", text, entry_start)
            at = _skip(text, at + 1)
        child = _value(text, at)
        child.key, child.entry_start, at = key, entry_start, _skip(text, child.end)
        if text[at : at + 1] == ",":
            child.comma, at = at, _skip(text, at + 1)
        children.append(child)
    whole = {child.key: child.value for child in children} if closer == "}" else [child.value for child in children]
    return Node(start, at + 1, whole, children)


def append(text: str, container: Node, key: str | None, value: object) -> str:
    """As the last entry, laid out like the ones before it."""
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "
    last = container.children[-1] if container.children else None
    label = "" if key is None else f"{json.dumps(key)}: "
    at = len(text[: container.end - 1].rstrip())
    is_one_line = "\n" not in text[container.start : container.end]
    if last and is_one_line:
        entry = f" {label}{json.dumps(value, ensure_ascii=False)}"
    else:
        outer = _indent_at(text, container.start)
        indent = _indent_at(text, last.entry_start) if last else outer + step
        lines = (label + json.dumps(value, indent=step, ensure_ascii=False)).split("\n")
        entry = "".join(f"{newline}{indent}{line}" for line in lines) + (newline + outer if is_one_line else "")
    if last is None:
        return text[:at] + entry + text[at:]
    if last.comma is not None:
        return f"{text[:at]}{entry},{text[at:]}"
    return f"{text[: last.end]},{text[last.end : at]}{entry}{text[at:]}"


def remove(text: str, container: Node, entry: Node) -> str:
    start, position = len(text[: entry.entry_start].rstrip()), container.children.index(entry)
    rest = text[entry.end :] if entry.comma is None else text[entry.end : entry.comma] + text[entry.comma + 1 :]
    # The line before may end in a comment, which must not swallow what follows the entry.
    if not re.match(r"[ \t]*\r?\n", rest) and "\n" in text[start : entry.entry_start]:
        start = entry.entry_start if "//" in text[text.rfind("\n", 0, start) + 1 : start] else start
    head = text[:start]
    if entry.comma is None and position and (comma := container.children[position - 1].comma):
        head = head[:comma] + head[comma + 1 :]
    if len(head) == container.start + 1 and rest.lstrip()[:1] in "]}":
        rest = rest.lstrip()
    return head + rest


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
