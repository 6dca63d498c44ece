"""Numbers and lengths of time, as people type them into a form."""

import re

from botboard.core.clock import DAY, HOUR, MINUTE
from botboard.core.errors import Invalid, quoted
from botboard.pages.filters import counted

_UNITS = {"d": DAY, "h": HOUR, "min": MINUTE, "s": 1}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,3})?) ?(d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?"


def amount(typed: str, field: str, least: float) -> float | None:
    """1,500 or 2M or $20."""
    if not typed.strip():
        return None
    match = re.fullmatch(
        r"\$?([0-9]{1,3}(?:,[0-9]{3}){1,3}|[0-9]{1,12}(?:\.[0-9]{1,6})?) ?([km]?)", typed.strip().lower()
    )
    found = float(match[1].replace(",", "")) * {"": 1, "k": 1e3, "m": 1e6}[match[2]] if match else 0
    if found < least:
        raise Invalid(f"`{field}` must be a number from {least:g} up, such as 500 or 2M, not {quoted(typed)}.")
    return found


def count(typed: str, field: str, ge: int, le: int) -> int:
    if not (re.fullmatch(r"[0-9]{1,9}", typed.strip()) and ge <= int(typed) <= le):
        raise Invalid(f"`{field}` must be a whole number from {ge} to {le}, not {quoted(typed)}.")
    return int(typed)


def seconds(typed: str, field: str, ge: int, le: int) -> int:
    """90 s, 5 minutes or 1 h 30 min."""
    text, sizes = " ".join(typed.lower().split()), {unit[0]: size for unit, size in _UNITS.items()}
    parts = re.findall(_PART, text) if re.fullmatch(f"(?:{_PART}){{1,4}}", text) else []
    total = round(sum(float(number) * sizes[unit[0]] for number, unit in parts))
    if not ge <= total <= le:
        span = f"from {_in_words(ge)} to {_in_words(le)}"
        raise Invalid(f"`{field}` must be {span}, with a unit as in 5 min, not {quoted(typed)}.")
    return total


def _in_words(total: int) -> str:
    units = (("day", DAY), ("hour", HOUR), ("minute", MINUTE), ("second", 1))
    return next(counted(int(total // size), unit) for unit, size in units if total % size == 0)


def as_typed(total: int) -> str:
    """What `seconds` reads as exactly that."""
    parts = []
    for unit, size in _UNITS.items():
        number, total = divmod(total, size)
        parts += [f"{number} {unit}"] if number else []
    return " ".join(parts)
