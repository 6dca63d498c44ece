"""The things that `connect` puts into files. Each can be looked for, added and taken out, and touches nothing else."""

import re
from typing import Any, Literal, NamedTuple

import tomlkit

from botboard.cli.connect import jsonc

OPENING, CLOSING = "<!-- botboard -->", "<!-- /botboard -->"


class Addition(NamedTuple):
    what: str
    # A `member` is a key of a JSON object, an `item` is in a JSON list, and a `table` is TOML.
    kind: Literal["paragraph", "member", "item", "table", "file"]
    path: str
    keys: list[str]
    value: Any


def is_in(addition: Addition, text: str) -> bool:
    """An entry is known by the command that it runs, whatever its owner has added. Raises ValueError for bad text."""
    match addition.kind:
        case "file":
            return bool(text == addition.value)
        case "paragraph":
            return OPENING in map(str.strip, text.splitlines())
        case "table":
            return _runs_the_same(_table(text, addition.keys), addition.value)
    return _find(addition, _root(text)) is not None


def _runs_the_same(found: Any, ours: Any) -> bool:
    if not isinstance(found, dict) or not isinstance(ours, dict) or "command" not in ours:
        return bool(found == ours)
    return all(found.get(key) == ours.get(key) for key in ("command", "args"))


def _find(addition: Addition, root: jsonc.Node) -> tuple[jsonc.Node, jsonc.Node] | None:
    """The entry that is ours, after what holds it. Of a group of hooks that others have joined, only our hook."""
    container = root.at(addition.keys if addition.kind == "item" else addition.keys[:-1])
    for entry in container.children if container else ():
        assert container
        if entry.key in (None, addition.keys[-1]) and _runs_the_same(entry.value, addition.value):
            return container, entry
        group = entry.at(["hooks"]) if addition.kind == "item" and "hooks" in addition.value else None
        for hook in group.children if group else ():
            if group and _runs_the_same(hook.value, addition.value["hooks"][0]):
                return (group, hook) if len(group.children) > 1 else (container, entry)
    return None


def add(addition: Addition, text: str) -> tuple[str, list[list[str]]]:
    """The new text, and the JSON containers that had to be made. Raises ValueError if its place is taken."""
    match addition.kind:
        case "file" if text:
            raise ValueError("it is there already, and is not ours")
        case "file":
            return addition.value, []
        case "paragraph":
            return _appended(text, _marked(addition)), []
        case "table":
            if _table(text, addition.keys) is not None:
                raise ValueError(f"it has a [{'.'.join(addition.keys)}] of its own")
            extended = _appended(text, _toml_of(addition))
            if re.search(rf"^{addition.keys[0]}\s*[=.]", text, re.MULTILINE) or not is_in(addition, extended):
                raise ValueError(f"its {addition.keys[0]} is not written as a table")
            return extended, []
    return _add_to_json(addition, text if text.strip() else "{}\n")


def remove(addition: Addition, text: str, made: list[list[str]]) -> str:
    """Containers in `made` go once they are empty. Raises ValueError for a text of ours that its owner has edited."""
    if addition.kind == "paragraph" and (rest := _without_block(text, _marked(addition))) is not None:
        return rest
    if (addition.kind == "paragraph" and is_in(addition, text)) or (
        addition.kind == "file" and text not in ("", addition.value)
    ):
        raise ValueError(f"{addition.what} in it has been edited; take that out by hand")
    if not is_in(addition, text):
        return text
    if addition.kind in ("file", "table"):
        return "" if addition.kind == "file" else _without_table(addition, text)
    place, keys = _find(addition, _root(text)), addition.keys if addition.kind == "item" else addition.keys[:-1]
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


def _add_to_json(addition: Addition, text: str) -> tuple[str, list[list[str]]]:
    root, keys = _root(text), addition.keys
    depth, node = next((depth, node) for depth in range(len(keys), -1, -1) if (node := root.at(keys[:depth])))
    if depth == len(keys) and addition.kind == "member":
        raise ValueError(f"it has a {'.'.join(keys)} of its own")
    if not isinstance(node.value, list if depth == len(keys) else dict):
        raise ValueError(f"its {'.'.join(keys[:depth])} is not {'a list' if depth == len(keys) else 'an object'}")
    if depth == len(keys):
        return jsonc.append(text, node, None, addition.value), []
    value = [addition.value] if addition.kind == "item" else addition.value
    for key in reversed(keys[depth + 1 :]):
        value = {key: value}
    deepest = len(keys) if addition.kind == "item" else len(keys) - 1
    return jsonc.append(text, node, keys[depth], value), [keys[:size] for size in range(depth + 1, deepest + 1)]


def _appended(text: str, block: str) -> str:
    """After one line break, which is taken out with it, so that a file ends as it did."""
    newline = "\r\n" if "\r\n" in text else "\n"
    return text + (newline if text else "") + block.replace("\n", newline)


def _marked(addition: Addition) -> str:
    return f"{OPENING}\n{addition.value}\n{CLOSING}\n"


def _without_block(text: str, block: str) -> str | None:
    lines = r"\r?\n".join(map(re.escape, block.splitlines()))
    found = re.search(rf"(?:\r?\n|\A){lines}(?:\r?\n|\Z)", text)
    if found is None:
        return None
    before, after = text[: found.start()], text[found.end() :]
    gap = ("\r\n" if "\r\n" in text else "\n") if before and after and not before.endswith("\n") else ""
    return before + gap + after


def _toml_of(addition: Addition) -> str:
    return f"[{'.'.join(addition.keys)}]\n{tomlkit.dumps(addition.value)}"


def _table(text: str, keys: list[str]) -> Any:
    try:
        found: Any = tomlkit.parse(text).unwrap()
    except tomlkit.exceptions.TOMLKitError as error:
        raise ValueError(str(error)) from None
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def _without_table(addition: Addition, text: str) -> str:
    """Codex and its user both add to the table. Comments stay, since those at its end are about what follows."""
    if _table(text, addition.keys) == addition.value and (rest := _without_block(text, _toml_of(addition))) is not None:
        return rest
    kept, is_ours = [], False
    for line in text.splitlines(keepends=True):
        if header := re.match(r"\s*\[\[?([^\],]+)\]\]?\s*(#.*)?$", line.rstrip()):
            is_ours = re.sub(r"[\s\"']", "", header[1]).split(".")[: len(addition.keys)] == addition.keys
        if not is_ours or line.strip()[:1] in ("", "#"):
            kept.append(line)
    if _table("".join(kept), addition.keys) is not None:
        raise ValueError(f"its [{'.'.join(addition.keys)}] has been rewritten; take that out by hand")
    return "".join(kept)
