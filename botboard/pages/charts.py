"""The figures behind the charts, which templates draw as SVG."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from botboard.core.days import Day
from botboard.store.fleet.boxes import CHARTED_MINUTES
from botboard.store.views.usage import UsageRow

WIDTH, HEIGHT, MARGIN = 180, 40, 2
# A longer silence is drawn as a gap.
JOINED_MINUTES = 3


class Chart(NamedTuple):
    path: str
    # As a share of all the cores, or of all the memory.
    peak: float


def of_a_box(samples: Sequence[tuple[int, float | None, float | None]]) -> dict[str, Chart]:
    return {
        "load": _line((ago, load) for ago, load, _ in samples if load is not None),
        "memory": _line((ago, memory) for ago, _, memory in samples if memory is not None),
    }


def _line(points: Iterable[tuple[int, float]]) -> Chart:
    listed = list(points)
    peak = max((value for _, value in listed), default=0)
    steps, last = [], None
    for ago, value in listed:
        x = MARGIN + (WIDTH - 2 * MARGIN) * (1 - ago / (CHARTED_MINUTES - 1))
        y = MARGIN + (HEIGHT - 2 * MARGIN) * (1 - value / max(peak, 1))
        is_joined = last is not None and last - ago <= JOINED_MINUTES
        steps.append(f"L{x:.1f} {y:.1f}" if is_joined else f"M{x:.1f} {y:.1f}h0")
        last = ago
    return Chart("".join(steps), peak)


def by_day(rows: Sequence[UsageRow], days: Sequence[Day]) -> list[dict[str, object]]:
    """Every day of the span, oldest first, with or without turns."""
    found = {row["name"]: row for row in rows}
    nothing = {"turns": 0, "tokens": None, "cost_usd": None}
    return [{**found.get(day.name, nothing), "name": day.name, "x": x} for x, day in enumerate(days)]
