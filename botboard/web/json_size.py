"""Refusing JSON whose values are so many that they would take many times its size in memory."""

from botboard.core.errors import TooLarge

MAX_VALUES = 100_000


def check(document: bytes) -> None:
    """It counts without decoding. A key is a value too."""
    if len(document) <= MAX_VALUES:
        return
    plain = document.replace(b"\\\\", b"").replace(b'\\"', b"")
    if plain.count(b'"') <= 2 * MAX_VALUES:
        outside_strings = b"".join(plain.split(b'"')[::2])
        if sum(map(outside_strings.count, b",:[{")) <= MAX_VALUES:
            return
    raise TooLarge(f"The request body has over {MAX_VALUES} JSON values; send fewer at a time.")
