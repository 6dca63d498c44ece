"""A file's patch as numbered, highlighted lines."""

import functools
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String, is_token_subtype
from pygments.util import ClassNotFound

# Some lexers take far longer than linear time on a long line.
LONGEST_HIGHLIGHTED = 400

_HUNK = re.compile(r"^@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@.*$", re.MULTILINE)
_CLASSES = ((Comment, "c"), (String, "s"), (Number, "n"), (Keyword, "k"), (Name.Function, "f"), (Name.Class, "f"))
_KINDS: dict[str, Literal["same", "removed", "added"]] = {"+": "added", "-": "removed"}


class Line(NamedTuple):
    kind: Literal["same", "removed", "added", "skipped"]
    # In the new file. A line that was removed has its old number, negative.
    number: int
    html: Markup


@functools.lru_cache(maxsize=256)
def lines(patch: str, path: str) -> list[Line]:
    try:
        lexer = get_lexer_for_filename(path, stripnl=False)
    except ClassNotFound:
        lexer = TextLexer(stripnl=False)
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


def _highlighted(rows: list[str], lexer: Lexer) -> Iterator[Markup]:
    text = "\n".join(rows) + "\n"
    tokens = list(lexer.get_tokens(text)) if max(map(len, rows), default=0) <= LONGEST_HIGHLIGHTED else []
    # A reviewer has to see exactly what is there.
    if "".join(value for _, value in tokens) != text:
        yield from map(escape, rows)
        return
    line = Markup()
    for token, value in tokens:
        name = next((name for kind, name in _CLASSES if is_token_subtype(token, kind)), None)
        for number, part in enumerate(value.split("\n")):
            if number:
                yield line
                line = Markup()
            line += Markup('<span class="{}">{}</span>').format(name, part) if name and part else part
