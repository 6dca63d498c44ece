"""What is asked for, and every edit that the script makes in answer."""

from typing import NamedTuple

REQUEST = """\
Read and write durations like 1h30m

Today `parse` takes one unit only. It should take `1h30m`, with days and weeks too. \
I also want the way back, both in that form and in ISO 8601, and a command that does all of it."""
FURTHER_REQUEST = """\
Say a duration in plain words

For messages to users: 5400 seconds is "1 hour and 30 minutes". A person reviews this one before it is merged."""


class Edit(NamedTuple):
    path: str
    new: str
    # With none, `new` is the whole file.
    old: str = ""


class Work(NamedTuple):
    title: str
    summary: str
    edits: list[Edit]


class Subtask(NamedTuple):
    description: str
    depends_on: list[str]
    work: Work
    # For when it comes back.
    mend: Work | None = None


def _tests(module: str, function: str, **cases: tuple[object, object]) -> Edit:
    opening = f"from unittest import TestCase\n\nfrom durations.{module} import {function}\n\n\n"
    tests = (
        f"    def test_{name}(self):\n        self.assertEqual({function}({given!r}), {wanted!r})\n"
        for name, (given, wanted) in cases.items()
    )
    return Edit(
        f"tests/test_{function}.py",
        f"{opening}class {function.title().replace('_', '')}(TestCase):\n" + "\n".join(tests),
    )


_UNITS = '''\
SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}


def split(seconds: int, units: str = "wdhms") -> dict[str, int]:
    """How many of each unit, largest first. Those with none are left out."""
    counts = {}
    for unit in units:
        counts[unit], seconds = divmod(seconds, SECONDS[unit])
    return {unit: count for unit, count in counts.items() if count}
'''
_ONE_UNIT = '''\
    """The seconds in a duration such as 90s."""
    match = re.fullmatch(r"(\\d+)([a-z])", text)
    if not match or match[2] not in SECONDS:
        raise ValueError(f"not a duration: {text!r}")
    return int(match[1]) * SECONDS[match[2]]
'''
_SEVERAL_UNITS = '''\
    """The seconds in a duration such as 90s or 1h30m."""
    part = rf"(\\d+)([{''.join(SECONDS)}]) ?"
    if not re.fullmatch(f"({part})+", text):
        raise ValueError(f"not a duration: {text!r}")
    return sum(int(count) * SECONDS[unit] for count, unit in re.findall(part, text))
'''
_SHORT = '''\
from durations.units import split


def short(seconds: int) -> str:
    """As `parse` reads it: 5400 is 1h30m."""
    parts = [f"{count}{unit}" for unit, count in split(seconds).items()]
    return "".join(parts)
'''
_ISO = '''\
from durations.units import split


def iso(seconds: int) -> str:
    """In ISO 8601, which does not let weeks mix with other units."""
    parts = {unit: f"{count}{unit.upper()}" for unit, count in split(seconds, "dhms").items()}
    days, time = parts.pop("d", ""), "".join(parts.values())
    return f"P{days}T{time}" if time else f"P{days or '0D'}"
'''
_COMMAND = """\
import sys

from durations.iso import iso
from durations.parsing import parse
from durations.writing import short


def describe(text: str) -> str:
    seconds = parse(text)
    return f"{short(seconds)} = {seconds} seconds = {iso(seconds)}"


if __name__ == "__main__":
    print(describe(" ".join(sys.argv[1:])))
"""
_WORDS = '''\
from durations.units import split

NAMES = {"w": "week", "d": "day", "h": "hour", "m": "minute", "s": "second"}


def in_words(seconds: int) -> str:
    """For people to read: 5400 is "1 hour and 30 minutes"."""
    parts = [f"{count} {NAMES[unit]}{'s' * (count > 1)}" for unit, count in split(seconds).items()]
    if len(parts) < 2:
        return parts[0] if parts else "no time"
    return f"{', '.join(parts[:-1])} and {parts[-1]}"
'''

PLAN = {
    "units": Subtask(
        "One table of units, with days and weeks, and a function that splits seconds into them.",
        [],
        Work(
            "Share one table of units",
            "Moved the table to `units.py`, and added days, weeks and `split`.",
            [
                Edit("durations/units.py", _UNITS),
                Edit(
                    "durations/parsing.py",
                    "from durations.units import SECONDS",
                    'SECONDS = {"h": 3600, "m": 60, "s": 1}',
                ),
                _tests("units", "split", empty_units_are_left_out=(86_460, {"d": 1, "m": 1})),
            ],
        ),
    ),
    "several-units": Subtask(
        "`parse` takes `1h30m` and `1w 2d`, and still refuses what is no duration.",
        ["units"],
        Work(
            "Read several units at once",
            "`parse` adds up any number of parts, with or without spaces.",
            [
                Edit("durations/parsing.py", _SEVERAL_UNITS, _ONE_UNIT),
                _tests("parsing", "parse", two_units=("1h30m", 5400), with_a_space=("1w 2d", 777_600)),
            ],
        ),
    ),
    "short-form": Subtask(
        "`short(5400)` is `1h30m`. Whatever it writes, `parse` can read.",
        ["units"],
        Work(
            "Write seconds as 1h30m",
            "Added `short`, with tests.",
            [
                Edit("durations/writing.py", _SHORT),
                _tests("writing", "short", two_units=(5400, "1h30m"), zero=(0, "0s")),
            ],
        ),
        Work(
            "Write zero as 0s",
            "Zero has no units, so it came out empty. It is `0s` now.",
            [Edit("durations/writing.py", '"".join(parts) or "0s"', '"".join(parts)')],
        ),
    ),
    "iso-form": Subtask(
        "`iso(5400)` is `PT1H30M`.",
        ["units"],
        Work(
            "Write seconds in ISO 8601",
            "Added `iso`. It writes weeks as days, since the standard does not let them mix.",
            [
                Edit("durations/iso.py", _ISO),
                _tests("iso", "iso", time=(5400, "PT1H30M"), a_week=(604_800, "P7D"), zero=(0, "P0D")),
            ],
        ),
    ),
    "command": Subtask(
        "`python -m durations 90m` prints every form, and the README says so.",
        ["several-units", "short-form", "iso-form"],
        Work(
            "Add a command that prints every form",
            "Added `__main__.py`, and a line in the README.",
            [
                Edit("durations/__main__.py", _COMMAND),
                Edit(
                    "README.md", "90 seconds.\n\n`python -m durations 90m` prints one in every form.\n", "90 seconds.\n"
                ),
                _tests("__main__", "describe", every_form=("90m", "1h30m = 5400 seconds = PT1H30M")),
            ],
        ),
    ),
}
FURTHER_WORK = Work(
    "Say a duration in plain words",
    "Added `in_words`, with tests.",
    [
        Edit("durations/words.py", _WORDS),
        _tests("words", "in_words", two_units=(5400, "1 hour and 30 minutes"), zero=(0, "no time")),
    ],
)
