"""How bodies and queries are cut up for the index, and what it means for a term to match.

The index only narrows the candidates. A term's `spans` decide, so that punctuation counts: `c++` is not `c`.
Indexed tokens are a stored format. Changing how they are cut needs a migration that rebuilds the index.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from botboard.store.messages.search import parts

# Scripts written without spaces (Thai, Lao, Burmese, Khmer, kana, Han) or with joined-on endings (Hangul).
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
_WORD_CHARACTER = rf"[^\W_{_UNSPACED}]"
_IS_WORD = re.compile(_WORD_CHARACTER).match
_WORD = re.compile(f"{_WORD_CHARACTER}+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_PIECES = re.compile(rf"{_WORD_CHARACTER}+|[{_UNSPACED}]+|\S")
_UNSPACED_OR_WIDE_MARK = re.compile(rf"[{_UNSPACED}]+|[^\w\x00-\x7f]")
_ACCENTS = re.compile("[\u0300-\u036f\ufe0f]")
# Normalizing sorts each run of combining marks, in quadratic time. No script needs a run this long.
_MANY_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){64}")
_TERMS = re.compile(r'"([^"]+)"[.,;:!?]?(?!\S)|(\S+)')
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")

# FTS5 would drop ASCII punctuation, so each mark is stored as a private-use character.
_ASCII_MARKS = frozenset(mark for mark in map(chr, range(128)) if not mark.isalnum() and not mark.isspace())
_AS_FTS5_READS = bytes(code if code > 127 or chr(code).isalnum() else ord(" ") for code in range(256)).lower()
_ONLY_WORDS = str.maketrans(dict.fromkeys(_ASCII_MARKS, " "))
_STAND_INS = {mark: chr(0xE000 + ord(mark)) for mark in _ASCII_MARKS}


def fold(text: str) -> str:
    """Without case, accents, width or curly quotes."""
    if text.isascii():
        return text.lower()
    if len(text) > 64:
        text = _MANY_MARKS.sub("\\g<0>\0", text)
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_STRAIGHT_QUOTES).replace("\0", "")


def _cased(text: str) -> str:
    """Folded but for the capitals of ASCII, which show a name's seams."""
    return text if text.isascii() else _NOT_ASCII.sub(lambda run: fold(run[0]), text)


def parts_of(body: str) -> str:
    """What follows `indexed` so that a term is found inside the body's words."""
    words = body.translate(_ONLY_WORDS).split() if body.isascii() else _WORD.findall(_cased(body))
    return "".join([parts.indexed(word) for word in dict.fromkeys(words) if len(word) <= parts.MAX_NAME])


def indexed(body: str) -> str:
    """Text that FTS5 cuts into the body's tokens: words, single marks, and pairs for scripts without spaces.

    Its `ascii` tokenizer lowers case and splits at ASCII punctuation by itself, which is far quicker than Python.
    """
    if not body.isascii():
        body = _UNSPACED_OR_WIDE_MARK.sub(_spaced, fold(body))
    return " ".join([body, *map(_STAND_INS.__getitem__, _ASCII_MARKS.intersection(body))])


def distinct(texts: Iterable[str]) -> list[str]:
    """The tokens that FTS5 makes of texts from `indexed`."""
    return sorted(map(bytes.decode, set(" ".join(texts).encode().translate(_AS_FTS5_READS).split())))


def _spaced(match: re.Match[str]) -> str:
    return " " if match[0].isspace() else f" {' '.join(_pairs(match[0]))} "


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run))]


def of_channel(channel_id: int) -> str:
    """No body makes this token, since a private-use character in one stands alone."""
    return f"\ue100{channel_id}"


@dataclass(frozen=True)
class Term:
    """A word or quoted phrase of a query. It starts where a word starts or `parts` allows, and may end in mid-word."""

    text: str

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(r"\s+".join(map(re.escape, self.text.split(" "))))

    @cached_property
    def _opening(self) -> str:
        """The word that it starts with, if it does."""
        return word[0] if (word := _WORD.match(self.text)) else ""

    def spans(self, text: str, folded: str) -> Iterator[tuple[int, int]]:
        """Where it matches in the folded text."""
        position, cased = 0, ""
        while match := self._pattern.search(folded, position):
            start = match.start()
            position = start + 1
            if start and self._opening and _IS_WORD(folded[start - 1]):
                cased = cased or _cased(text)
                if not _may_start(cased, start, len(self._opening)):
                    continue
            yield match.span()

    def inside(self) -> list[str]:
        """FTS5 queries that all match a body where it starts inside a word. With none, it never does."""
        return [f'"{token}"' for token in parts.wanted(self._opening)]

    def after_opening(self) -> "Term":
        return Term(self.text.removeprefix(self._opening).strip())

    def tokens(self) -> "Tokens":
        run: list[str] = []
        prefix = None
        pieces = _PIECES.findall(self.text)
        for number, piece in enumerate(pieces, start=1):
            is_last = number == len(pieces)
            if _IS_UNSPACED(piece) and len(piece) > 1:
                # In the body the script may go on after the term, and then its last character starts a pair.
                run += _pairs(piece)[:-1] if is_last else _pairs(piece)
            elif is_last and (_IS_WORD(piece) or _IS_UNSPACED(piece)):
                prefix = piece
            elif piece not in _ASCII_MARKS:
                run.append(piece)
        return Tokens(run, prefix, [_STAND_INS[mark] for mark in _ASCII_MARKS.intersection(self.text)])


def _may_start(cased: str, start: int, length: int) -> bool:
    before = _WORD.match(cased[max(start - parts.MAX_NAME, 0) : start][::-1])
    rest = _WORD.match(cased, start, start + parts.MAX_NAME)
    assert before and rest
    return length >= parts.shortest_terms(before[0][::-1] + rest[0]).get(before.end(), length + 1)


class Tokens(NamedTuple):
    """What the index has for a body that matches a term."""

    # One after the other, followed by a token that starts with the prefix.
    run: list[str]
    prefix: str | None
    anywhere: list[str]

    def queries(self, completions: Sequence[str] = ()) -> list[str]:
        """FTS5 queries that all have to match, with the prefix spelled out if its completions are given.

        No token holds a quote, so none can end its string.
        """
        run = " ".join(self.run)
        marks = [f'"{token}"' for token in self.anywhere]
        if completions:
            return [*marks, "(" + " OR ".join(f'"{run} {ending}"' for ending in completions) + ")"]
        if self.prefix:
            return [*marks, f'"{run} {self.prefix}"*']
        return [*marks, f'"{run}"'] if run else marks


def terms(query: str) -> list[Term]:
    texts = (" ".join((phrase or _bare(word)).split()) for phrase, word in _TERMS.findall(fold(query)))
    return [Term(text) for text in dict.fromkeys(texts) if text]


def _bare(word: str) -> str:
    """Without the punctuation of the sentence around it, or a wildcard. Marks alone are searched for as they are."""
    return word.lstrip("\"'`([*").rstrip("\"'`)]*.,;:!?。、") if re.search(r"\w", word) else word


def has_all(wanted: Iterable[Term], text: str) -> bool:
    folded = fold(text)
    return all(next(term.spans(text, folded), None) for term in wanted)


def spans(wanted: Iterable[Term], text: str) -> list[tuple[int, int]]:
    """Where the terms match in the text as it was written, in order and the longest first."""
    folded = fold(text)
    found = [span for term in wanted for span in term.spans(text, folded)]
    origins = _origins(text, len(folded)) if found else ()
    written = ((origins[start], origins[end - 1] + 1) for start, end in found if end <= len(origins))
    return sorted(written, key=lambda own: (own[0], -own[1]))


def _origins(text: str, folded_length: int) -> Sequence[int]:
    """For each character of the folded text, the position that it came from."""
    if text.isascii():
        return range(len(text))
    lengths = {character: len(fold(character)) for character in set(text)}
    positions: Iterable[int] = range(len(text))
    if sum(map(lengths.__getitem__, text)) != folded_length:
        # Letters that were written apart have joined.
        positions = (position for position in positions if not _joins(text, position))
    return [position for position in positions for _ in range(lengths[text[position]])]


def _joins(text: str, position: int) -> bool:
    before = text[max(position - 2, 0) : position]
    return len(fold(before + text[position])) == len(fold(before))
