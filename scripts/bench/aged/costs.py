"""What each route and page costs at ten times the history, and how long a job holds the writer."""

import asyncio
import textwrap
from pathlib import Path

from scripts.bench import report
from scripts.bench.aged import boards
from scripts.bench.aged.sweep import Sweep, sweep

ROUNDS = 5
GROWTH, CHEAP, WRITER = report.Goal(1.5), report.Limit(20), report.Limit(50)
ALWAYS_SHOWN = (
    "GET /status",
    "POST /live/overview (the rail)",
    "GET /usage?days=366",
    "POST /api/messages/{id}/redact",
)
COSTLIEST_SHOWN, MISSES_IN_ROWS = 5, 25


async def run(folder: Path) -> None:
    aged = [await asyncio.to_thread(boards.get, name, folder) for name in ("large", "young", "small")]
    sweeps = await sweep(aged, folder, ROUNDS)
    if faults := [fault for own in sweeps for fault in own.faults]:
        raise RuntimeError("\n".join(dict.fromkeys(faults)))
    show(*sweeps)


def show(large: Sweep, young: Sweep, small: Sweep) -> None:
    _show_calls("A call's CPU, at ten times the history", large, young, "young")
    _show_calls("A call's CPU, at ten times everything", large, small, "small")
    _show_writer(large, small)


def _show_calls(title: str, large: Sweep, other: Sweep, name: str) -> None:
    costs = {call: (own.cpu_seconds * 1000, other.costs[call].cpu_seconds * 1000) for call, own in large.costs.items()}
    in_order = sorted(costs, key=costs.__getitem__, reverse=True)
    missed = [call for call in in_order if _misses(*costs[call])]
    shown = {*missed[:MISSES_IN_ROWS], *ALWAYS_SHOWN, *in_order[:COSTLIEST_SHOWN]}
    report.heading(title, "large", name)
    for call in in_order:
        if call in shown:
            report.row(call, *costs[call], "ms", CHEAP if costs[call][0] < CHEAP.most else GROWTH)
    if others := [call for call in missed if call not in shown]:
        print(textwrap.fill(f"Also MISSED, at {costs[others[0]][0]:.0f} ms or less: {', '.join(others)}.", 120))
    goal = f"at most {GROWTH.ratio:g}x or under {CHEAP.most:g} ms"
    print(f"{len(costs) - len(missed)} of {len(costs)} calls, to every route and page, cost {goal}.")


def _misses(aged: float, young: float) -> bool:
    return aged >= CHEAP.most and aged > young * GROWTH.ratio


def _show_writer(large: Sweep, small: Sweep) -> None:
    aged, young = large.costs | large.upkeep, small.costs | small.upkeep
    in_order = sorted(aged, key=lambda call: aged[call].longest_job, reverse=True)
    report.heading("The longest job in the writer, by its CPU", "large", "small")
    for call in in_order:
        job = aged[call].longest_job
        if (is_missed := job.cpu_seconds * 1000 >= WRITER.most) or call in (*in_order[:COSTLIEST_SHOWN], *large.upkeep):
            report.row(call, job.cpu_seconds * 1000, young[call].longest_job.cpu_seconds * 1000, "ms", WRITER)
        if is_missed:
            print(f"    {job.name}, {job.seconds * 1000:,.0f} ms by the clock")
    longest = (max(own.longest_commit for own in side.values()) * 1000 for side in (aged, young))
    report.row("The longest commit with its sync, by the clock", next(longest), next(longest), "ms")
