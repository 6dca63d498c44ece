"""CSV in which no text can be taken for a formula."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

# Also after a semicolon, which is where a spreadsheet in much of the world starts a new cell.
_BEFORE_A_FORMULA = re.compile('(?:^|(?<=;))(?=[\\s"]*[=+\\-@\uff1d\uff0b\uff0d\uff20])')


def csv_of(rows: Sequence[Mapping[str, object]]) -> bytes:
    """With a byte order mark, without which Excel misreads UTF-8. What is unknown is an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerows([row.keys() for row in rows[:1]])
    writer.writerows([_as_text(cell) if isinstance(cell, str) else cell for cell in row.values()] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _as_text(cell: str) -> str:
    if not cell.isprintable():
        cell = "".join(letter if letter.isprintable() else " " for letter in cell)
    return _BEFORE_A_FORMULA.sub("'", cell)
