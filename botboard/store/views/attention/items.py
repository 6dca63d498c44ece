"""One thing that needs a person."""

from collections.abc import Sequence
from typing import Any, TypedDict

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
        "key": ":".join(filter(None, (kind, str(where), part))),
        "kind": kind,
        "where": str(where),
        "since": since if isinstance(since, str) else iso(int(since)) if since else "",
        "text": quoting.clipped(text, MAX_DETAIL_BYTES),
        "advice": advice,
        "detail": quoting.clipped(detail, MAX_DETAIL_BYTES),
        "verbs": verbs,
        "facts": facts,
    }
