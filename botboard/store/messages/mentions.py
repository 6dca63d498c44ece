"""Who a body calls by name. Each mention can cost a model run, so addresses and code call nobody."""

import difflib
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from typing import TypedDict

import orjson

from botboard.store.base import Connection, names

_LATIN = "A-Za-z0-9À-ÖØ-öø-ɏ"
_MENTION_OR_ADDRESS = re.compile(
    rf"""
    ://[^\s<>)\]]*                              # the rest of a URL
    | (?<![{_LATIN}])(?<![{_LATIN}][_+])        # no mailbox before the @
      @([A-Za-z0-9][A-Za-z0-9._-]*)([{_LATIN}]?)
    """,
    re.VERBOSE,
)
_FENCE = re.compile(r"[ \t>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)?(`{3,}(?=[^`]*$)|~{3,})(.*)")
# How tracebacks and compilers point at a place in the line above.
_UNDERLINE = re.compile(r" {4,}~[~ ]*|[~ ]*\^[~^ ]*")
_BACKTICKS = re.compile(r"\\`|`+")
_RUN = re.compile("`+")
# Scripts that put spaces between words. In the others, code touches the letters on both sides.
_LETTER = f"[{_LATIN}\u0370-\u052f]"
_CANNOT_OPEN = re.compile(rf"(?<={_LETTER})`(?={_LETTER}|[\s,;!?]|\.\s)|(?<!\S)`(?!\S)")
_LOOKS_LIKE_AN_OPENER = re.compile(r"(?<=\s)`[.:]?[^\s,.;:!?)]")
_APOSTROPHE = re.compile(rf"(?<={_LETTER})`{_LETTER}")
MAX_UNKNOWN = 5
HANDLES_COMPARED = 1000


class UnknownMention(TypedDict):
    handle: str
    likely: str | None
    text: str


def find(prose: str) -> Iterator[tuple[int, list[str]]]:
    """For each mention in text without code: where its @ stands, and the handles it may mean, likeliest first."""
    for match in _MENTION_OR_ADDRESS.finditer(prose):
        typed, foreign_letter = match.groups()
        if not typed or foreign_letter:
            continue
        sentence = typed.partition("..")[0].rstrip(".")
        readings = [sentence, sentence.rstrip("._-"), sentence.partition("--")[0], typed]
        yield match.start(), list(dict.fromkeys(readings))


def typed_in(body: str) -> list[list[str]]:
    """The readings of each mention, whether or not an agent has such a handle."""
    return [readings for prose in _outside_code(body) for _, readings in find(prose)] if "@" in body else []


def resolve(db: Connection, body: str) -> dict[int, str]:
    """The handles of the agents that the body mentions, by agent id."""
    mentions = typed_in(body)
    if not mentions:
        return {}
    candidates = orjson.dumps(list({reading for readings in mentions for reading in readings})).decode()
    rows = db.execute("SELECT id, handle FROM agents WHERE handle IN (SELECT value FROM json_each(?))", (candidates,))
    known = {row[1].lower(): row for row in rows.fetchall()}
    meant = (next((known[name] for name in map(str.lower, readings) if name in known), None) for readings in mentions)
    return dict(filter(None, meant))


def fence_after(line: str, open_fence: str) -> str:
    """The fence that is open after this line, given the one before it."""
    fence = _FENCE.fullmatch(line)
    if open_fence:
        return "" if fence and fence[1].startswith(open_fence) and not fence[2].strip() else open_fence
    return fence[1] if fence and not _UNDERLINE.fullmatch(line) else ""


def is_stray(text: str, at: int) -> bool:
    """Whether the single backtick there starts no code, though Markdown would pair it with the next one.

    It may stand for an apostrophe, or by itself, or its writer may have forgotten to close it.
    """
    if _CANNOT_OPEN.match(text, at) or not (closer := _RUN.search(text, at + 1)):
        return True
    if len(closer[0]) > 1:
        return False
    end = closer.start()
    # One word can be code with an ending, as in `list`s.
    return bool(_LOOKS_LIKE_AN_OPENER.match(text, end) or (_APOSTROPHE.match(text, end) and " " in text[at:end]))


def unknown(db: Connection, body: str, known: Collection[str]) -> list[UnknownMention]:
    """The names that reach nobody, given the handles that are accounted for. `@scope/package` is no name."""
    lower = {handle.lower() for handle in known}
    typed = (
        readings[0][: names.MAX_HANDLE]
        for prose in _outside_code(body)
        for start, readings in find(prose)
        if lower.isdisjoint(map(str.lower, readings)) and not prose.startswith(f"@{readings[-1]}/", start)
    )
    strays = list({name.lower(): name for name in typed}.values())[:MAX_UNKNOWN]
    sql = f"SELECT handle FROM agents ORDER BY last_seen_at DESC LIMIT {HANDLES_COMPARED}"
    handles = {handle.lower(): handle for handle in db.column(sql)} if strays else {}
    found: list[UnknownMention] = []
    for name in strays:
        longer = (handle for handle in handles if len(name) > 2 and handle.startswith(name.lower()))
        likely = handles.get(next(iter(difflib.get_close_matches(name.lower(), handles, 1)), "") or next(longer, ""))
        guess = f" Did you mean @{likely}?" if likely else ""
        found.append(
            {"handle": name, "likely": likely, "text": f"Nobody is called @{name}, so that reached no one.{guess}"}
        )
    return found


def _outside_code(body: str) -> Iterator[str]:
    if "`" not in body and "~~~" not in body:
        yield body
        return
    for paragraph in _outside_fences(body):
        yield from _outside_spans(paragraph)


def _outside_fences(body: str) -> Iterator[str]:
    lines: list[str] = []
    open_fence = ""
    for line in body.splitlines():
        was_fenced, open_fence = open_fence, fence_after(line, open_fence)
        if was_fenced:
            continue
        if open_fence or not line.strip():
            yield "\n".join(lines)
            lines = []
        else:
            lines.append(line)
    yield "\n".join(lines)


def _outside_spans(paragraph: str) -> Iterator[str]:
    """As in Markdown, a run of backticks opens a span only if a run of the same length closes it."""
    runs: dict[str, list[int]] = {}
    for run in _RUN.finditer(paragraph):
        runs.setdefault(run[0], []).append(run.start())
    prose_from = position = 0
    while opening := _BACKTICKS.search(paragraph, position):
        position, starts = opening.end(), runs.get(opening[0], ())
        closing = bisect_left(starts, position)
        if closing < len(starts) and not (opening[0] == "`" and is_stray(paragraph, opening.start())):
            yield paragraph[prose_from : opening.start()]
            prose_from = position = starts[closing] + len(opening[0])
    yield paragraph[prose_from:]
