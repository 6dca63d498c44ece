"""Every setting, from its declaration."""

from collections.abc import Callable
from dataclasses import fields
from itertools import starmap

from botboard.core.settings import Settings, variable
from keeper import known_settings
from scripts.reference.markdown import code, table

HEADINGS = ("Variable", "Default", "Meaning", "Takes")

BOARD = """\
# Settings

## The board

`botboard serve` reads these from its environment or from its `--env-file`.
[Configuration](../configuration.md) shows how."""

BOX = """\
## A box

`bot`, `keeper` and `routines` read these from their environment or from [the config file](../bots.md#the-config-file).
[The command line](../command-line.md) explains the variables for the board's address and for tokens,
and [connecting a CLI](../connect.md#hooks) the one for hooks."""

OF_A_BOX = {
    "### Bots": known_settings.OF_BOTS,
    "### Each coding CLI\n\nWrite its name in place of `CLI`, as in `BOT_CODEX_MODEL`.": known_settings.OF_EACH_HARNESS,
    "### The keeper": known_settings.OF_THE_KEEPER,
    "### The runner of routines": known_settings.OF_THE_RUNNER,
}


def page() -> str:
    rows = (
        (code(variable(own.name)), _default(own.default), own.metadata["about"], _takes(own.metadata["parse"]))
        for own in fields(Settings)
    )
    parts = [BOARD, table(HEADINGS, rows), BOX]
    for introduction, declared in OF_A_BOX.items():
        parts += [introduction, table(HEADINGS, starmap(_row, declared.items()))]
    return "\n\n".join(parts) + "\n"


def _row(name: str, setting: known_settings.Setting) -> tuple[str, ...]:
    default = "" if setting.default is None else f"{setting.default}{getattr(setting, 'unit', '')}"
    return code(name), code(default), setting.about, getattr(setting, "takes", "text")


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
