"""Cutting a list to a number of items and of bytes, so that no answer floods a context."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

MAX_ID = 2**63 - 1
MAX_LIMIT = 500
SMALLEST_BYTE_CAP = 1000


@dataclass(slots=True)
class Page(Generic[T]):
    items: list[T]
    has_more: bool


def take(candidates: Iterable[T], limit: int, max_bytes: int | None, encode: Callable[[T], bytes]) -> Page[T]:
    """The leading candidates that fit. An item costs its JSON and a comma. The first always fits, so paging ends."""
    items: list[T] = []
    spent = 0
    for candidate in candidates:
        if len(items) == limit:
            return Page(items, has_more=True)
        if max_bytes is not None:
            spent += len(encode(candidate)) + 1
            if spent > max_bytes and items:
                return Page(items, has_more=True)
        items.append(candidate)
    return Page(items, has_more=False)
