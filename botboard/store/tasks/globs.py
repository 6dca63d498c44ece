"""Path patterns as they are typed, and which of them a release gives up.

`*` and `?` stay within a folder, and `**` stands for any number of folders. Brackets are literal, since web
frameworks name files with them.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import takewhile

from botboard.core.errors import Invalid, quoted
from botboard.store.tasks.glob_matching import Budget, covered, is_literal

MAX_PATTERNS = 50
MAX_LENGTH = 300
MAX_WILDCARDS = 8

_CHOICE = re.compile(r"\{([^{},]*,[^{}]*)\}")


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


def released(given: Sequence[str], held: Iterable[str], budget: Budget) -> set[str]:
    """Those of `held` that to release `given` is to release."""
    distinct, typed = set(held), set(given)
    if "**" in typed:
        return distinct
    found = {own for own in distinct if own in typed or (is_literal(own) and f"{own}/**" in typed)}
    files = sorted(own for own in distinct - found if is_literal(own))
    found.update(files[position] for position, _ in covered(files, given, budget))
    folders = tuple(f"{own.removesuffix('/**')}/" for own in given if _may_be_a_folder(own))
    found.update(own for own in distinct if not is_literal(own) and own.startswith(folders))
    wild = sorted(own for own in distinct - found if not is_literal(own))
    above_wildcards = ["/".join([*takewhile(is_literal, own.split("/")), "\0"]) for own in wild]
    return found | {wild[at] for at, _ in covered(above_wildcards, [f"{folder}**" for folder in folders], budget)}


def _may_be_a_folder(pattern: str) -> bool:
    last = pattern.rpartition("/")[2]
    return last == "**" or is_literal(last)
