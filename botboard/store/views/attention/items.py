"""One thing that needs a person."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypedDict

from botboard.core import quoting
from botboard.core.clock import iso

MAX_OF_A_KIND = 200
MAX_DETAIL_BYTES = 1500


class Matter(TypedDict):
    # The same for as long as it is the same matter.
    key: str
    kind: str
    # What it is about: a task's id, a box's name, an ask's number.
    where: str
    since: str
    text: str
    advice: str
    detail: str
    # What its actions need to be told: a revision, a version, an ask's options.
    facts: dict[str, Any]


class Item(Matter):
    verbs: Sequence[str]


class Entry(NamedTuple):
    """An item's place in the queue. Most readers want a count and a few items, so only those are put in words."""

    key: str
    kind: str
    where: str
    since: str
    describe: Callable[[], Item]


def entry(
    kind: str, where: object, describe: Callable[[], Item], since: float | str | None = None, part: str = ""
) -> Entry:
    return Entry(_key(kind, where, part), kind, str(where), _time(since), describe)


def entry_of(item: Item) -> Entry:
    return Entry(item["key"], item["kind"], item["where"], item["since"], lambda: item)


def make(
    kind: str,
    where: object,
    text: str,
    advice: str = "",
    detail: str = "",
    *,
    since: float | str | None = None,
    verbs: Sequence[str] = (),
    part: str = "",
    **facts: object,
) -> Item:
    """`part` tells apart several of one kind in one place. With no `since`, the queue gives when it first saw it."""
    return {
        "key": _key(kind, where, part),
        "kind": kind,
        "where": str(where),
        "since": _time(since),
        "text": quoting.clipped(text, MAX_DETAIL_BYTES),
        "advice": advice,
        "detail": quoting.clipped(detail, MAX_DETAIL_BYTES),
        "verbs": verbs,
        "facts": facts,
    }


def _key(kind: str, where: object, part: str) -> str:
    return f"{kind}:{where}:{part}" if part else f"{kind}:{where}"


def _time(since: float | str | None) -> str:
    return since if isinstance(since, str) else iso(int(since)) if since else ""
