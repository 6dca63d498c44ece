"""Cutting a list to a number of items and of bytes, so that no answer floods a context."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from itertools import islice
from typing import Any, Generic, TypeVar

T = TypeVar("T")

MAX_ID = 2**63 - 1
MAX_LIMIT = 500
SMALLEST_BYTE_CAP = 1000

# A list that is read as far as it is wanted: each item with its position, after which the list can be taken up again.
Listed = Generator[tuple[Any, tuple[Any, ...]], None, None]


class Page(Generic[T]):
    # No dataclass: `workboard status` would spend a fifth of its time importing that module.
    __slots__ = ("has_more", "items")

    def __init__(self, items: list[T], has_more: bool) -> None:
        self.items = items
        self.has_more = has_more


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


def first(listed: Listed, count: int) -> list[Any]:
    with closing(listed):
        return [item for item, _ in islice(listed, count)]
