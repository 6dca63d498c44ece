"""The things that `connect` puts into files. Each can be looked for, added and taken out, and touches nothing else."""

import re
from typing import Any, Literal, NamedTuple

import tomlkit

from botboard.cli.connect import jsonc

OPENING, CLOSING = "<!-- botboard -->", "<!-- /botboard -->"
_PARAGRAPH = re.compile(rf"(?:\r?\n)?{OPENING}.*?{CLOSING}(?:\r?\n)?", re.DOTALL)


class Piece(NamedTuple):
    what: str
    # A `member` is a key of a JSON object, an `item` is in a JSON list, and a `table` is TOML.
    kind: Literal["paragraph", "member", "item", "table", "file"]
    path: str
    keys: list[str]
    value: Any


def is_in(piece: Piece, text: str) -> bool:
    """Raises ValueError if the text cannot be read."""
    match piece.kind:
        case "file":
            return bool(text == piece.value)
        case "paragraph":
            return f"{OPENING}\n{piece.value}\n{CLOSING}" in text.replace("\r\n", "\n")
        case "table":
            return bool(_table(text, piece.keys) == piece.value)
    node = _root(text).at(piece.keys)
    if piece.kind == "item":
        return node is not None and isinstance(node.value, list) and piece.value in node.value
    return node is not None and bool(node.value == piece.value)


def add(piece: Piece, text: str) -> tuple[str, list[list[str]]]:
    """The new text, and the JSON containers that had to be made. Raises ValueError if its place is taken."""
    match piece.kind:
        case "file" if text:
            raise ValueError("it is there already, and is not ours")
        case "file":
            return piece.value, []
        case "paragraph" if OPENING in text:
            raise ValueError(f"it has a part marked {OPENING} already")
        case "paragraph":
            return _appended(text, f"{OPENING}\n{piece.value}\n{CLOSING}\n"), []
        case "table":
            if _table(text, piece.keys) is not None:
                raise ValueError(f"it has a [{'.'.join(piece.keys)}] of its own")
            extended = _appended(text, _toml_of(piece))
            if re.search(rf"^{piece.keys[0]}\s*[=.]", text, re.MULTILINE) or not is_in(piece, extended):
                raise ValueError(f"its {piece.keys[0]} is not written as a table")
            return extended, []
    return _add_to_json(piece, text if text.strip() else "{}\n")


def remove(piece: Piece, text: str, made: list[list[str]]) -> str:
    """What its owner has changed since is theirs, and stays. Containers in `made` go once they are empty."""
    if piece.kind == "paragraph":
        found = _PARAGRAPH.search(text)
        return _without(text, found.start(), found.end()) if found else text
    if piece.kind == "table":
        return _without_table(piece, text)
    if not is_in(piece, text):
        return text
    if piece.kind == "file":
        return ""
    keys = piece.keys if piece.kind == "item" else piece.keys[:-1]
    container = _root(text).at(keys)
    assert container
    entries = (child for child in container.children if child.value == piece.value)
    text = jsonc.remove(text, container, next(own for own in entries if own.key in (None, piece.keys[-1])))
    while keys in made and keys:
        root = _root(text)
        parent, emptied = root.at(keys[:-1]), root.at(keys)
        if not parent or not emptied or emptied.end - emptied.start > 2:
            break
        text, keys = jsonc.remove(text, parent, emptied), keys[:-1]
    return text


def _root(text: str) -> jsonc.Node:
    root = jsonc.parse(text if text.strip() else "{}")
    if not isinstance(root.value, dict):
        raise ValueError("it is not a JSON object")
    return root


def _add_to_json(piece: Piece, text: str) -> tuple[str, list[list[str]]]:
    root, keys = _root(text), piece.keys
    depth, node = next((depth, node) for depth in range(len(keys), -1, -1) if (node := root.at(keys[:depth])))
    if depth == len(keys) and piece.kind == "member":
        raise ValueError(f"it has a {'.'.join(keys)} of its own")
    if not isinstance(node.value, list if depth == len(keys) else dict):
        raise ValueError(f"its {'.'.join(keys[:depth])} is not {'a list' if depth == len(keys) else 'an object'}")
    if depth == len(keys):
        return jsonc.append(text, node, None, piece.value), []
    value = [piece.value] if piece.kind == "item" else piece.value
    for key in reversed(keys[depth + 1 :]):
        value = {key: value}
    deepest = len(keys) if piece.kind == "item" else len(keys) - 1
    return jsonc.append(text, node, keys[depth], value), [keys[:size] for size in range(depth + 1, deepest + 1)]


def _appended(text: str, block: str) -> str:
    """After one line break, which is taken out with it, so that a file ends as it did."""
    newline = "\r\n" if "\r\n" in text else "\n"
    return text + (newline if text else "") + block.replace("\n", newline)


def _without(text: str, start: int, end: int) -> str:
    before, after = text[:start], text[end:]
    gap = ("\r\n" if "\r\n" in text else "\n") if before and after and not before.endswith("\n") else ""
    return before + gap + after


def _toml_of(piece: Piece) -> str:
    return f"[{'.'.join(piece.keys)}]\n{tomlkit.dumps(piece.value)}"


def _table(text: str, keys: list[str]) -> Any:
    try:
        found: Any = tomlkit.parse(text).unwrap()
    except tomlkit.exceptions.TOMLKitError as error:
        raise ValueError(str(error)) from None
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def _without_table(piece: Piece, text: str) -> str:
    """Codex adds to the table itself, as when a tool is allowed, so it is ours for as long as its command is."""
    found = _table(text, piece.keys)
    if not isinstance(found, dict) or found.get("args") != piece.value["args"]:
        return text
    block = re.escape(_toml_of(piece)).replace("\\\n", r"\r?\n")
    if found == piece.value and (match := re.search(rf"(?:\r?\n)?{block}", text)):
        return _without(text, match.start(), match.end())
    document: Any = tomlkit.parse(text)
    del document[piece.keys[0]][piece.keys[1]]
    return tomlkit.dumps(document)
