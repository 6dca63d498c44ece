"""The repository that the demo delivers into, as it is before the request."""

CHECK = "python3 -B -m unittest"

FILES = {
    "README.md": '# durations\n\nReads lengths of time: `parse("90s")` is 90 seconds.\n',
    ".gitignore": "__pycache__/\n",
    "durations/__init__.py": "",
    "durations/parsing.py": '''\
import re

SECONDS = {"h": 3600, "m": 60, "s": 1}


def parse(text: str) -> int:
    """The seconds in a duration such as 90s."""
    match = re.fullmatch(r"(\\d+)([a-z])", text)
    if not match or match[2] not in SECONDS:
        raise ValueError(f"not a duration: {text!r}")
    return int(match[1]) * SECONDS[match[2]]
''',
    "tests/__init__.py": "",
    "tests/test_parsing.py": """\
from unittest import TestCase

from durations.parsing import parse


class Parsing(TestCase):
    def test_one_unit(self):
        self.assertEqual(parse("2m"), 120)

    def test_nonsense(self):
        self.assertRaises(ValueError, parse, "soon")
""",
}
