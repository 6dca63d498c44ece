"""How bodies and queries are cut up for the index, and what it means for a term to match.

The index only narrows the candidates. A term's pattern decides, so that punctuation counts: `c++` is not `c`.
Indexed tokens are a stored format. Changing how they are cut needs a migration that rebuilds the index.
"""

import re
import unicodedata
from dataclasses import dataclass

MAX_TOKEN = 40

# Scripts written without spaces (Thai, Lao, Burmese, Khmer, kana, Han) or with joined-on endings (Hangul).
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
_WORD_CHARACTER = rf"[^\W_{_UNSPACED}]"
_IS_WORD = re.compile(_WORD_CHARACTER).match
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_PIECES = re.compile(rf"{_WORD_CHARACTER}+|[{_UNSPACED}]+|\S")
_ACCENTS = re.compile("[\u0300-\u036f\ufe0f]")
_TERMS = re.compile(r'["“]([^"“”]+)["”](?!\S)|(\S+)')

# FTS5 would drop ASCII punctuation, so each mark is stored as a private-use character.
_MARKS = {code: 0xE000 + code for code in range(128) if not chr(code).isalnum() and chr(code) != " "}


def fold(text: str) -> str:
    """Without case, accents or width."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare)


def indexed(body: str) -> str:
    """The body's distinct tokens: words, single marks, and overlapping pairs for scripts without spaces."""
    tokens: set[str] = set()
    for piece in set(_PIECES.findall(fold(body))):
        if not piece.isascii() and _IS_UNSPACED(piece):
            tokens.update(piece[start : start + 2] for start in range(len(piece)))
        else:
            tokens.add(piece[:MAX_TOKEN])
    return " ".join(tokens).translate(_MARKS)


@dataclass(frozen=True, slots=True)
class Term:
    """A word or quoted phrase of a query. It must start where a word starts, and may end in mid-word."""

    text: str

    @property
    def pattern(self) -> str:
        """Matches in folded text."""
        first, rest = re.escape(self.text[0]), r"\s+".join(map(re.escape, self.text[1:].split(" ")))
        # Looking back after the first character lets the search skip ahead to it.
        return f"{first}(?<!{_WORD_CHARACTER}.){rest}" if _IS_WORD(self.text) else first + rest

    def tokens(self) -> tuple[list[str], str | None]:
        """Tokens that a matching body has, and the start of one more."""
        whole: list[str] = []
        prefix = None
        pieces = _PIECES.findall(self.text)
        for number, piece in enumerate(pieces, start=1):
            is_last = number == len(pieces)
            if _IS_UNSPACED(piece) and len(piece) > 1:
                whole += (piece[start : start + 2] for start in range(len(piece) - 1))
            elif is_last and (_IS_WORD(piece) or _IS_UNSPACED(piece)):
                prefix = piece[:MAX_TOKEN]
            else:
                whole.append(piece[:MAX_TOKEN].translate(_MARKS))
        return whole, prefix


def terms(query: str) -> list[Term]:
    texts = (" ".join((phrase or _without_wildcard(word)).split()) for phrase, word in _TERMS.findall(fold(query)))
    return [Term(text) for text in dict.fromkeys(texts) if text]


def _without_wildcard(word: str) -> str:
    """People type `deploy*` for a prefix, which every term is already, and leave quotes open."""
    return re.sub(r'^["“](?=\w)|(?<=\w)[*"”]$', "", word)
