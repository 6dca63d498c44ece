"""The difference between two texts, by line, and by word within lines that were reworded."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from markupsafe import Markup, escape

KEPT_AROUND = 3
# Matching takes quadratic time, so a longer rewrite is shown as whole lines.
MAX_WORDS = 1500
MAX_LINES = 2000


class Line(NamedTuple):
    kind: Literal["same", "removed", "added", "skipped"]
    html: Markup


def diff(old: str, new: str) -> list[Line]:
    before, after = old.splitlines(), new.splitlines()
    if max(len(before), len(after)) > MAX_LINES:
        return list(_rewritten(before, after))
    lines: list[Line] = []
    for verb, old_from, old_to, new_from, new_to in SequenceMatcher(None, before, after).get_opcodes():
        if verb != "equal":
            lines += _rewritten(before[old_from:old_to], after[new_from:new_to])
            continue
        same = [Line("same", escape(line)) for line in before[old_from:old_to]]
        if (hidden := len(same) - 2 * KEPT_AROUND) > 1:
            same[KEPT_AROUND:-KEPT_AROUND] = [Line("skipped", escape(f"{hidden} unchanged lines"))]
        lines += same
    return lines


def _rewritten(before: list[str], after: list[str]) -> Iterator[Line]:
    old, new = (re.findall(r"\w+|\W", "\n".join(side)) for side in (before, after))
    kept: tuple[set[int], set[int]] = set(range(len(old))), set(range(len(new)))
    if old and new and max(len(old), len(new)) <= MAX_WORDS:
        matcher = SequenceMatcher(lambda word: word == " ", old, new, autojunk=False)
        if matcher.ratio() > 0.5:
            blocks = matcher.get_matching_blocks()
            kept = (
                {index for block in blocks for index in range(block.a, block.a + block.size)},
                {index for block in blocks for index in range(block.b, block.b + block.size)},
            )
    yield from (Line("removed", html) for html in _marked(old, kept[0])[: len(before)])
    yield from (Line("added", html) for html in _marked(new, kept[1])[: len(after)])


def _marked(words: list[str], kept: set[int]) -> list[Markup]:
    html = "".join(
        escape(word) if index in kept or word == "\n" else f"<mark>{escape(word)}</mark>"
        for index, word in enumerate(words)
    )
    return [Markup(line) for line in html.replace("</mark><mark>", "").split("\n")]
