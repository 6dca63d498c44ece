"""A file's patch as numbered, highlighted lines."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String, is_token_subtype
from pygments.util import ClassNotFound

# Some lexers take far longer than linear time on a long line.
LONGEST_HIGHLIGHTED = 400
# Or on a long hunk, as when each of its lines opens a comment that never closes.
LARGEST_HIGHLIGHTED = 16_000
# Characters of one diff. What follows them is shown plain.
HIGHLIGHTED_IN_ALL = 100_000

_HUNK = re.compile(r"^@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@.*$", re.MULTILINE)
_CLASSES = ((Comment, "c"), (String, "s"), (Number, "n"), (Keyword, "k"), (Name.Function, "f"), (Name.Class, "f"))
_KINDS: dict[str, Literal["same", "removed", "added"]] = {"+": "added", "-": "removed"}


class Line(NamedTuple):
    kind: Literal["same", "removed", "added", "skipped"]
    # In the new file. A line that was removed has its old number, negative.
    number: int
    html: Markup


def of_files(files: Iterable[Mapping[str, Any]]) -> list[list[Line]]:
    found, room = [], HIGHLIGHTED_IN_ALL
    for file in files:
        patch, path = file.get("patch") or "", file["path"]
        fits = len(patch) <= room
        room -= len(patch) if fits else 0
        found.append(lines(patch, path if fits else ""))
    return found


@functools.lru_cache(maxsize=512)
def lines(patch: str, path: str) -> list[Line]:
    lexer = _lexer_for(path) if path and patch else None
    found, hunks = [], list(_HUNK.finditer(patch))
    for hunk, end in zip(hunks, [*(later.start() for later in hunks[1:]), len(patch)], strict=False):
        old, new = int(hunk[1]), int(hunk[2])
        rows = [
            row.rstrip("\r").replace("\r", "␍")
            for row in patch[hunk.end() : end].split("\n")
            if row[:1] in ("+", "-", " ")
        ]
        found.append(Line("skipped", 0, escape(hunk[0])))
        for row, html in zip(rows, _highlighted([row[1:] for row in rows], lexer), strict=False):
            kind = _KINDS.get(row[0], "same")
            found.append(Line(kind, -old if kind == "removed" else new, html))
            old, new = old + (kind != "added"), new + (kind != "removed")
    return found


def _lexer_for(path: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(path, stripnl=False)
    except ClassNotFound:
        return None


def _highlighted(rows: list[str], lexer: Lexer | None) -> Iterator[Markup]:
    text = "\n".join(rows) + "\n"
    is_small = len(text) <= LARGEST_HIGHLIGHTED and max(map(len, rows), default=0) <= LONGEST_HIGHLIGHTED
    tokens = list(lexer.get_tokens(text)) if lexer and is_small else []
    # A reviewer has to see exactly what is there.
    if "".join(value for _, value in tokens) != text:
        yield from map(escape, rows)
        return
    line: list[str] = []
    for token, value in tokens:
        name = _class_of(token)
        for number, part in enumerate(value.split("\n")):
            if number:
                yield Markup("".join(line))
                line = []
            line.append(f'<span class="{name}">{escape(part)}</span>' if name and part else escape(part))


@functools.cache
def _class_of(token: Any) -> str | None:
    return next((name for kind, name in _CLASSES if is_token_subtype(token, kind)), None)
