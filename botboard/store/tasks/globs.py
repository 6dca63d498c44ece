"""Path patterns, and whether any one path could match two of them.

`*` and `?` stay within a folder, and `**` stands for any number of folders. Brackets are literal, since web
frameworks name files with them.
"""

import operator
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile

from botboard.core.errors import Invalid, quoted

MAX_PATTERNS = 50
MAX_LENGTH = 300
MAX_WILDCARDS = 8

_USUAL_FILE = re.compile(
    r"(Make|Docker|Gem|Just|Jenkins|Proc|Rake)file|LICEN[CS]E|README|CHANGELOG|COPYING|NOTICE|AUTHORS|CODEOWNERS|VERSION"
    r"|\.(\w+ignore|gitattributes|gitmodules|editorconfig|\w+rc)"
    r"|.+\.(md|rst|txt|jsonl?|ya?ml|toml|ini|cfg|lock|xml|csv|sql|proto|tf|mod|sum|gradle|html|s?css|svg|png|jpe?g|pdf"
    r"|pyi?|ipynb|[cm]?[jt]sx?|vue|svelte|[ch](pp)?|cc|cs|go|rs|java|kts?|scala|swift|dart|rb|php|lua|exs?|sh)"
)
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


def tidy(typed: Iterable[str]) -> list[str]:
    """Sorted, with `{a,b}` written out and a folder's closing slash turned into `/**`."""
    pending, patterns = list(typed), []
    while pending:
        text = pending.pop()
        if len(text) > MAX_LENGTH:
            raise Invalid(f"`paths` has {quoted(text)}, which is over {MAX_LENGTH} characters; name its folder.")
        if choice := _CHOICE.search(text):
            pending += (text[: choice.start()] + option + text[choice.end() :] for option in choice[1].split(","))
        else:
            patterns.append(_tidy_one(text))
        if len(patterns) + len(pending) > MAX_PATTERNS:
            raise Invalid(f"`paths` comes to over {MAX_PATTERNS} patterns; use a glob such as src/api/**.")
    if not patterns:
        raise Invalid("`paths` is empty; name files or globs, such as src/api/**.")
    return sorted(set(patterns))


def _tidy_one(typed: str) -> str:
    text = unicodedata.normalize("NFC", typed.strip()).replace("\\", "/")
    parts = [part for part in text.split("/") if part not in ("", ".")]
    if not text or re.match(r"/|~/|[A-Za-z]:/", text) or ".." in parts or not text.isprintable():
        raise Invalid(f"`paths` has {quoted(typed)}; give each from the repository's root, such as src/api/**.")
    if len(re.findall(r"\*+|\?", text)) > MAX_WILDCARDS:
        raise Invalid(f"`paths` has {quoted(typed)}, with over {MAX_WILDCARDS} wildcards; use a simpler glob.")
    if (text.endswith("/") or not parts) and parts[-1:] != ["**"]:
        parts.append("**")
    return "/".join(part if part == "**" else re.sub(r"\*+", "*", part) for part in parts)


def overlap(first: str, second: str) -> bool:
    return covers(first, second) or _leads_into(first, second)


def covers(pattern: str, path: str) -> bool:
    return share_a_path(pattern, path) or _leads_into(path, pattern)


def includes(given: str, held: str) -> bool:
    """Whether to release `given` is to release `held`."""
    if _is_literal(held):
        return given == f"{held}/**" or covers(given, held)
    last, inside = given.rpartition("/")[2], f"{given.removesuffix('/**')}/"
    if last != "**" and not _is_literal(last):
        return given == held
    above_wildcards = "/".join([*takewhile(_is_literal, held.split("/")), "\0"])
    return given == held or held.startswith(inside) or share_a_path(f"{inside}**", above_wildcards)


def _leads_into(path: str, pattern: str) -> bool:
    """Whether `path` can go on from the pattern's last name, which is then a folder whose slash was left out."""
    name = pattern.rpartition("/")[2]
    if not _is_literal(name) or not share_a_path(f"{pattern}/**", path):
        return False
    # `*` and `**` fit any name at all, so they are no reason to take README.md for a folder.
    folders = path.split("/")[:-1]
    return not _USUAL_FILE.fullmatch(name) or any(
        folder.strip("*") and _share_a_name(folder, name) and share_a_path(pattern, "/".join(folders[:depth]))
        for depth, folder in enumerate(folders, 1)
    )


def _is_literal(text: str) -> bool:
    return "*" not in text and "?" not in text


def share_a_path(first: str, second: str) -> bool:
    return _meet(_segments(first), _segments(second), "**", _share_a_name)


def _segments(pattern: str) -> list[str]:
    segments = pattern.split("/")
    return [*segments, "*"] if segments[-1] == "**" else segments


def _share_a_name(first: str, second: str) -> bool:
    if "?" in first or "?" in second:
        return _meet(first, second, "*", lambda one, other: one == other or "?" in (one, other))
    return _meet(first, second, "*", operator.eq) if "*" in first or "*" in second else first == second


def _meet(first: Sequence[str], second: Sequence[str], star: str, agree: Callable[[str, str], bool]) -> bool:
    """Whether two sequences, in which `star` stands for any run of items, can be made the same."""
    if star not in first:
        first, second = second, first
    if star not in first:
        return len(first) == len(second) and all(map(agree, first, second))
    head, *middle, tail = _between(first, star)
    if star in second:
        # The stars of each take up the other's middle, so only the ends can disagree.
        other_head, *_, other_tail = _between(second, star)
        return all(map(agree, head, other_head)) and all(map(agree, tail[::-1], other_tail[::-1]))
    start, end = len(head), len(second) - len(tail)
    if start > end or not all(map(agree, head, second)) or not all(map(agree, tail, second[end:])):
        return False
    for run in middle:
        places = range(start, end - len(run) + 1)
        found = next((at for at in places if all(map(agree, run, second[at : at + len(run)]))), None)
        if found is None:
            return False
        start = found + len(run)
    return True


def _between(items: Sequence[str], star: str) -> list[list[str]]:
    runs: list[list[str]] = [[]]
    for item in items:
        if item == star:
            runs.append([])
        else:
            runs[-1].append(item)
    return runs
