"""Text as people save and send it."""

import codecs


def decode(raw: bytes, errors: str = "strict") -> str:
    """UTF-8 with or without a byte order mark, or the UTF-16 that Windows tools write. Raises UnicodeDecodeError."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", errors)
    return raw.decode(errors=errors).removeprefix("\ufeff")


def with_unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
