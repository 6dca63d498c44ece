"""Every setting, from its declaration."""

from collections.abc import Callable
from dataclasses import fields

from botboard.core.settings import Settings, variable
from scripts.reference.markdown import code, table

HEADINGS = ("Variable", "Default", "Meaning", "Takes")

BOARD = """\
# Settings

## The board

`botboard serve` reads these from its environment or from its `--env-file`.
[Configuration](../configuration.md) shows how."""


def page() -> str:
    rows = (
        (code(variable(own.name)), _default(own.default), own.metadata["about"], _takes(own.metadata["parse"]))
        for own in fields(Settings)
    )
    return "\n\n".join([BOARD, table(HEADINGS, rows)]) + "\n"


def _default(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return code(value) if value not in (None, ()) else ""


def _takes(parse: Callable[[str], object]) -> str:
    """A parser says what it takes when it refuses something."""
    try:
        parse("\0")
    except ValueError as expected:
        return str(expected)
    return "text"
