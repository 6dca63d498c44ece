"""Taking secrets out of text."""

import re
from collections.abc import Collection
from typing import Any

# Anything shorter would be masked where it is only a word.
SHORTEST = 6
MASK = "[secret]"
DEEPEST = 64
# The board's tokens, cookies, admin keys, sign-in links and join codes. Unlike a long name, one has capitals.
_OUR_SHAPE = re.compile(r"bb[alsj]?_(?![a-z0-9_-]{43})[\w-]{43}", re.ASCII)
_OUR_LONGEST = len("bba_") + 43


def in_text(text: str, secrets: Collection[str]) -> str:
    if len(text) < SHORTEST:
        return text
    if any(map(text.__contains__, secrets)):
        for secret in sorted((own for own in secrets if len(own) >= SHORTEST), key=len, reverse=True):
            text = text.replace(secret, MASK)
    return _OUR_SHAPE.sub(MASK, text) if "_" in text else text


class Stream:
    """For a text that comes in pieces, any of which may end within a secret."""

    def __init__(self, secrets: Collection[str]) -> None:
        longest_first = sorted((own.encode() for own in secrets if len(own) >= SHORTEST), key=len, reverse=True)
        self._pattern = re.compile(b"|".join([*map(re.escape, longest_first), _OUR_SHAPE.pattern.encode()]))
        self._reach = max([_OUR_LONGEST, *map(len, longest_first)])
        self._held = b""

    def feed(self, piece: bytes, *, is_last: bool = False) -> bytes:
        text, parts, done = self._held + piece, list[bytes](), 0
        # A secret that starts before this has arrived whole.
        settled = len(text) if is_last else max(len(text) - self._reach, 0)
        for match in self._pattern.finditer(text):
            if match.start() >= settled:
                break
            parts += text[done : match.start()], MASK.encode()
            done = match.end()
        self._held = text[max(done, settled) :]
        return b"".join([*parts, text[done:settled]])


def in_json(value: Any, secrets: Collection[str], depth: int = 0) -> Any:
    """Nothing that is nested deeper than this looks is ever stored."""
    if isinstance(value, str):
        return in_text(value, secrets)
    if isinstance(value, list) and depth < DEEPEST:
        return [in_json(item, secrets, depth + 1) for item in value]
    if isinstance(value, dict) and depth < DEEPEST:
        return {
            in_text(key, secrets) if depth else key: in_json(item, secrets, depth + 1) for key, item in value.items()
        }
    return value
