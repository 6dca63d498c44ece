"""Holding a text to its limit."""

from collections.abc import Iterable

from botboard.core import box_labels, models
from botboard.core.errors import Invalid, quoted


def within(text: str, field: str, longest: int, *, required: bool = False, in_bytes: bool = False) -> str:
    """Trimmed."""
    text = text.strip()
    if required and not text:
        raise Invalid(f"`{field}` is empty; send some text.")
    size, unit = (len(text.encode()), "bytes") if in_bytes else (len(text), "characters")
    if size > longest:
        raise Invalid(f"`{field}` has {size} {unit}; keep it to {longest}.")
    return text


def line(text: str, field: str, longest: int, *, required: bool = False) -> str:
    return within(" ".join(text.split()), field, longest, required=required)


def labels_of_a_box(typed: Iterable[str], field: str) -> list[str]:
    try:
        return box_labels.tidy(typed)
    except ValueError as expected:
        raise Invalid(f"`{field}` must have {expected}.") from None


def model_choice(typed: str, field: str) -> str:
    try:
        return models.tidy(field, typed)
    except ValueError as expected:
        raise Invalid(f"`{field}` must be {expected}, not {quoted(typed)}.") from None
