"""Printing figures, each with its ratio and its goal."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Goal:
    ratio: float
    is_floor: bool = False

    def verdict(self, ratio: float) -> str:
        met = ratio >= self.ratio if self.is_floor else ratio <= self.ratio
        return f"{'>=' if self.is_floor else '<='} {self.ratio:g}x {'met' if met else 'MISSED'}"


@dataclass(frozen=True)
class Limit:
    """A goal for the figure itself."""

    most: float


def heading(title: str, measured: str, against: str) -> None:
    print(f"\n{title:<50}{measured:>14}{against:>14}{'ratio':>9}  goal")


def row(label: str, measured: float, against: float, unit: str, goal: Goal | Limit | None = None) -> None:
    ratio = f"{measured / against:.2f}x" if against else "-"
    if isinstance(goal, Limit):
        verdict = f"< {_figure(goal.most, unit)} {'met' if measured < goal.most else 'MISSED'}"
    else:
        verdict = goal.verdict(measured / against) if goal and against else ""
    print(f"{label:<50}{_figure(measured, unit):>14}{_figure(against, unit):>14}{ratio:>9}  {verdict}", flush=True)


def _figure(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.2f} {unit}"
