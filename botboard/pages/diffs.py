"""The difference between two texts, by line, and by word within lines that were reworded."""

import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Literal, NamedTuple

from markupsafe import Markup, escape

KEPT_AROUND = 3
# Matching lines can take cubic time, so a change that spans more than this is shown as one block, in which
# only so many lines have their words marked.
MAX_LINES = 300
# A line that comes more often than this matches only beside a rarer one that does.
MAX_REPEATS = 8


class Line(NamedTuple):
    kind: Literal["same", "removed", "added", "skipped"]
    html: Markup


def diff(old: str, new: str) -> list[Line]:
    before, after = old.splitlines(), new.splitlines()
    lines: list[Line] = []
    for verb, old_from, old_to, new_from, new_to in _steps(before, after):
        if verb != "equal":
            lines += _rewritten(before[old_from:old_to], after[new_from:new_to])
            continue
        same = [Line("same", escape(line)) for line in before[old_from:old_to]]
        if (hidden := len(same) - 2 * KEPT_AROUND) > 1:
            same[KEPT_AROUND:-KEPT_AROUND] = [Line("skipped", escape(f"{hidden} unchanged lines"))]
        lines += same
    return lines


def _steps(before: list[str], after: list[str]) -> list[tuple[str, int, int, int, int]]:
    start, end = _shared_ends(before, after)
    old, new = before[start : len(before) - end], after[start : len(after) - end]
    middle: list[tuple[str, int, int, int, int]] = [("replace", 0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= MAX_LINES:
        frequent = {line for line, times in Counter(new).items() if times > MAX_REPEATS}
        middle = list(SequenceMatcher(frequent.__contains__, old, new, autojunk=False).get_opcodes())
    shifted = [(verb, start + a, start + b, start + c, start + d) for verb, a, b, c, d in middle]
    return [("equal", 0, start, 0, start), *shifted, ("equal", len(before) - end, len(before), 0, 0)]


def _rewritten(before: list[str], after: list[str]) -> list[Line]:
    """Lines are compared in pairs, by what they share at either end. Matching all their words can take minutes."""
    pairs = [_marked(old, new) for old, new in zip(before[:MAX_LINES], after, strict=False)]
    removed = [*(old for old, _ in pairs), *map(escape, before[len(pairs) :])]
    added = [*(new for _, new in pairs), *map(escape, after[len(pairs) :])]
    return [*(Line("removed", html) for html in removed), *(Line("added", html) for html in added)]


def _marked(*lines: str) -> tuple[Markup, Markup]:
    old, new = (re.findall(r"\w+|\W", line) for line in lines)
    start, end = _shared_ends(old, new)

    def mark(words: list[str]) -> Markup:
        head, middle, tail = map("".join, (words[:start], words[start : len(words) - end], words[len(words) - end :]))
        if middle and len(head + tail) > 2:
            return Markup(f"{escape(head)}<mark>{escape(middle)}</mark>{escape(tail)}")
        return escape(head + middle + tail)

    return mark(old), mark(new)


def _shared_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    def shared(first: list[str], second: list[str]) -> int:
        return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False)))

    start = shared(old, new)
    return start, shared(old[start:][::-1], new[start:][::-1])
