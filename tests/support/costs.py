"""What a piece of work costs, in counts that do not depend on the machine."""

import sys
import tracemalloc
from contextlib import contextmanager, suppress
from itertools import count

from botboard.core.errors import Refusal


def calls(work, *arguments):
    """Of functions in Python or C. A refusal ends the work, and counts too."""
    made = count()
    sys.setprofile(lambda *_: next(made))
    try:
        with suppress(Refusal):
            work(*arguments)
    finally:
        sys.setprofile(None)
    return next(made) // 2


@contextmanager
def memory():
    """Gives a function that says the most bytes that have been taken at once."""
    tracemalloc.start()
    try:
        yield lambda: tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def steps_of(db, work):
    """SQLite's, which do not depend on how busy the machine is."""
    steps = []
    db.set_progress_handler(lambda: steps.append(1), 1)
    work()
    db.set_progress_handler(None, 0)
    return len(steps)
