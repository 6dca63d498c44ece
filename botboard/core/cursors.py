"""Opaque cursors: a position in a list, tied to the filters that the list was made with."""

import base64
import binascii
import zlib
from collections.abc import Sequence
from typing import Any

import msgspec

from botboard.core.errors import Invalid
from botboard.core.paging import MAX_ID


def encode(filters: object, position: Sequence[object]) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode([_mark(filters), *position])).decode().rstrip("=")


def decode(cursor: str, filters: object, start: Sequence[Any]) -> tuple[Any, ...]:
    """The position, which has the types of `start`; and is `start` without a cursor."""
    if not cursor:
        return tuple(start)
    try:
        mark, *position = msgspec.json.decode(base64.urlsafe_b64decode(cursor + "=="), type=list[int | float | str])
        is_sound = list(map(type, position)) == list(map(type, start))
    except (binascii.Error, ValueError, msgspec.MsgspecError):
        is_sound = False
    if not is_sound or any(isinstance(part, int) and abs(part) > MAX_ID for part in position):
        raise Invalid("`cursor` is not one that this list gave; send its `next_cursor` as it was.")
    if mark != _mark(filters):
        raise Invalid("`cursor` was given for other filters; send the same ones, or start again without it.")
    return tuple(position)


def _mark(filters: object) -> int:
    return zlib.crc32(repr(filters).encode())
