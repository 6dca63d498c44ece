"""The things that `connect` puts into files. Each can be looked for, added and taken out, and touches nothing else."""

import re
from typing import Any, Literal, NamedTuple

import tomlkit

from botboard.cli.connect import jsonc

OPENING, CLOSING = "<!-- botboard -->", "<!-- /botboard -->"


class Piece(NamedTuple):
    what: str
    # A `member` is a key of a JSON object, an `item` is in a JSON list, and a `table` is TOML.
    kind: Literal["paragraph", "member", "item", "table", "file"]
    path: str
    keys: list[str]
    value: Any


def is_in(piece: Piece, text: str) -> bool:
    """An entry is known by the command that it runs, whatever its owner has added. Raises ValueError for bad text."""
    match piece.kind:
        case "file":
            return bool(text == piece.value)
        case "paragraph":
            return OPENING in map(str.strip, text.splitlines())
        case "table":
            return _runs_the_same(_table(text, piece.keys), piece.value)
    return _place_of(piece, _root(text)) is not None


def _runs_the_same(found: Any, ours: Any) -> bool:
    if not isinstance(found, dict) or not isinstance(ours, dict) or "command" not in ours:
        return bool(found == ours)
    return all(found.get(key) == ours.get(key) for key in ("command", "args"))


def _place_of(piece: Piece, root: jsonc.Node) -> tuple[jsonc.Node, jsonc.Node] | None:
    """The entry that is ours, after what holds it. Of a group of hooks that others have joined, only our hook."""
    container = root.at(piece.keys if piece.kind == "item" else piece.keys[:-1])
    for entry in container.children if container else ():
        assert container
        if entry.key in (None, piece.keys[-1]) and _runs_the_same(entry.value, piece.value):
            return container, entry
        group = entry.at(["hooks"]) if piece.kind == "item" and "hooks" in piece.value else None
        for hook in group.children if group else ():
            if group and _runs_the_same(hook.value, piece.value["hooks"][0]):
                return (group, hook) if len(group.children) > 1 else (container, entry)
    return None


def add(piece: Piece, text: str) -> tuple[str, list[list[str]]]:
    """The new text, and the JSON containers that had to be made. Raises ValueError if its place is taken."""
    match piece.kind:
        case "file" if text:
            raise ValueError("it is there already, and is not ours")
        case "file":
            return piece.value, []
        case "paragraph":
            return _appended(text, _marked(piece)), []
        case "table":
            if _table(text, piece.keys) is not None:
                raise ValueError(f"it has a [{'.'.join(piece.keys)}] of its own")
            extended = _appended(text, _toml_of(piece))
            if re.search(rf"^{piece.keys[0]}\s*[=.]", text, re.MULTILINE) or not is_in(piece, extended):
                raise ValueError(f"its {piece.keys[0]} is not written as a table")
            return extended, []
    return _add_to_json(piece, text if text.strip() else "{}\n")


def remove(piece: Piece, text: str, made: list[list[str]]) -> str:
    """Containers in `made` go once they are empty. Raises ValueError for a text of ours that its owner has edited."""
    if piece.kind == "paragraph" and (rest := _without_block(text, _marked(piece))) is not None:
        return rest
    if (piece.kind == "paragraph" and is_in(piece, text)) or (piece.kind == "file" and text not in ("", piece.value)):
        raise ValueError(f"{piece.what} in it has been edited; take that out by hand")
    if not is_in(piece, text):
        return text
    if piece.kind in ("file", "table"):
        return "" if piece.kind == "file" else _without_table(piece, text)
    place, keys = _place_of(piece, _root(text)), piece.keys if piece.kind == "item" else piece.keys[:-1]
    assert place
    text = jsonc.remove(text, *place)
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


def _marked(piece: Piece) -> str:
    return f"{OPENING}\n{piece.value}\n{CLOSING}\n"


def _without_block(text: str, block: str) -> str | None:
    lines = r"\r?\n".join(map(re.escape, block.splitlines()))
    found = re.search(rf"(?:\r?\n|\A){lines}(?:\r?\n|\Z)", text)
    if found is None:
        return None
    before, after = text[: found.start()], text[found.end() :]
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
    """Codex and its user both add to the table. Comments stay, since those at its end are about what follows."""
    if _table(text, piece.keys) == piece.value and (rest := _without_block(text, _toml_of(piece))) is not None:
        return rest
    kept, is_ours = [], False
    for line in text.splitlines(keepends=True):
        if header := re.match(r"\s*\[\[?([^\],]+)\]\]?\s*(#.*)?$", line.rstrip()):
            is_ours = re.sub(r"[\s\"']", "", header[1]).split(".")[: len(piece.keys)] == piece.keys
        if not is_ours or line.strip()[:1] in ("", "#"):
            kept.append(line)
    if _table("".join(kept), piece.keys) is not None:
        raise ValueError(f"its [{'.'.join(piece.keys)}] has been rewritten; take that out by hand")
    return "".join(kept)
