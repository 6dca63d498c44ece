"""Where a term may start inside a word, and the tokens by which the index knows it.

`rollback` is wanted in PendingRollbackError and `IO` in BlockingIOError, but not `port` in "important". So the shorter
a term is, the clearer the seam has to be. The tokens are a stored format, as those of `tokens` are.
"""

import re
from functools import lru_cache

AT_A_SEAM, AMONG_CAPITALS, ANYWHERE = 2, 3, 5
MAX_NAME = 100
# A word with digits in this many places is a hash or a key, and would only swell the index.
HASH_DIGIT_RUNS = 4
MAX_QUERY_TOKENS = 32
# No body makes a token that starts like this, since a private-use character in one stands alone.
MARK = "\ue101"

_SEAMS = re.compile(r"(?<=[^A-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[^0-9])(?=[0-9])|(?<=[0-9])(?=[^0-9])")
_AMONG_CAPITALS = re.compile(r"(?<=[A-Z])(?=[A-Z])")
_DIGITS = re.compile(r"[0-9]+")


def shortest_terms(word: str) -> dict[int, int]:
    """For each place after a word's start, how long a term has to be to match from there."""
    if len(word) > MAX_NAME or len(_DIGITS.findall(word)) >= HASH_DIGIT_RUNS:
        return {}
    shortest = dict.fromkeys(range(1, len(word)), ANYWHERE)
    for places, length in ((_AMONG_CAPITALS, AMONG_CAPITALS), (_SEAMS, AT_A_SEAM)):
        shortest.update((place.start(), length) for place in places.finditer(word))
    return shortest


@lru_cache(maxsize=1 << 15)
def indexed(word: str) -> str:
    """Whole tokens for every length up to ANYWHERE, since FTS5 reads those lazily and prefixes not."""
    return "".join(
        [
            f" {MARK}{word[start:end]}"
            for start, shortest in shortest_terms(word).items()
            for end in range(start + shortest, min(start + ANYWHERE, len(word)) + 1)
        ]
    )


def wanted(piece: str) -> list[str]:
    """What the index has for a word that holds this piece after its start. With none, no word does."""
    if not AT_A_SEAM <= len(piece) < MAX_NAME:
        return []
    starts = range(max(len(piece) - ANYWHERE, 0) + 1)
    return [MARK + piece[start : start + ANYWHERE] for start in starts[:MAX_QUERY_TOKENS]]
