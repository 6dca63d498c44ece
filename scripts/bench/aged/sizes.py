"""How much an aged board holds."""

from typing import NamedTuple

DAYS = 366


class Size(NamedTuple):
    messages: int
    turns: int
    tasks: int
    agents: int
    bots: int
    projects: int
    waiting_offers: int
    # The year is built in this many parts, of which most are copies of the first.
    periods: int


LARGE = Size(1_000_000, 100_000, 50_000, 5_000, 500, 200, 3_000, 100)
SMALL = Size._make(count // 10 for count in LARGE)._replace(periods=LARGE.periods)
# As many agents, projects and waiting offers as the large one, and as little history as the small.
YOUNG = LARGE._replace(messages=SMALL.messages, turns=SMALL.turns, tasks=SMALL.tasks)
# For tests: the least that still has something of every kind.
TINY = Size(600, 100, 50, 40, 10, 4, 3, 5)
