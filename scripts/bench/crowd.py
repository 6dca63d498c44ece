"""Launchers and readers in their thousands on an aged board: starts, the dispatcher's passes, and wakes among them."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import orjson

from scripts.bench import delivery, report, wire
from scripts.bench.aged import boards
from scripts.bench.aged.building import Aged
from scripts.bench.aged.meter import Job, Reading
from scripts.bench.aged.serving import MeteredBoard, copy, serving
from scripts.bench.launchers import POLL_SECONDS, Launchers, ask, register
from scripts.bench.report import Goal, Limit
from scripts.bench.servers import Board, running

LAUNCHERS = 1_000
STARTS_AT_ONCE = 20
ROUNDS = 15
# Of each of two kinds, within the 120 turns that a bot may have in an hour.
WAKES = 55
# Between two wakes, for what the first has set off to end.
GAP_SECONDS = 0.03
QUICK_MS = 20
LONGEST_JOB_MS = 50

_numbers = itertools.count()


class Costs(NamedTuple):
    first_starts: Reading
    start: float
    change: float
    longest_job: Job


async def run(folder: Path) -> None:
    large, small = [await asyncio.to_thread(boards.get, name, folder) for name in ("large", "small")]
    _report(await costs_on(large, folder / "served-large"), await costs_on(small, folder / "served-small"))
    copy(large, folder / "crowded")
    async with running(Board, folder / "crowded") as crowded, running(Board, folder / "empty") as empty:
        await _compare_wakes(large, crowded, empty)


def _tokens(aged: Aged, prefix: str) -> list[str]:
    return [token for handle, token in aged.tokens.items() if handle.startswith(f"{prefix}-")]


async def costs_on(aged: Aged, folder: Path) -> Costs:
    copy(aged, folder)
    async with serving(MeteredBoard, folder) as board:
        board.tokens, jobs = _tokens(aged, "agent"), []

        async def cost_of(work: Awaitable[object]) -> Reading:
            await asyncio.to_thread(board.read)
            await work
            reading = await asyncio.to_thread(board.read)
            jobs.append(reading.longest_job)
            return reading

        async def median_cpu(work: Callable[[int], Awaitable[object]]) -> float:
            return median([(await cost_of(work(number))).cpu_seconds for number in range(ROUNDS)])

        def add_untakeable_task(number: int) -> Awaitable[object]:
            task = {"title": f"Task {number}", "channel": "project-1", "model": "gemini:large"}
            return ask(board, board.call(0, "POST", "/api/tasks", task))

        async def start_at_once() -> None:
            await asyncio.gather(*map(launchers.stand_by, range(min(STARTS_AT_ONCE, aged.size.bots))))

        with Launchers(board, _tokens(aged, "bot")) as launchers:
            await board.settle()
            # No start has searched this board's backlog yet.
            first_starts = await cost_of(start_at_once())
            start = await median_cpu(lambda number: launchers.stand_by(number % aged.size.bots))
            await cost_of(launchers.start())
            return Costs(first_starts, start, await median_cpu(add_untakeable_task), max(jobs))


def _report(large: Costs, small: Costs) -> None:
    def row(label: str, seconds: Callable[[Costs], float], goal: Goal | Limit | None) -> None:
        report.row(label, seconds(large) * 1000, seconds(small) * 1000, "ms", goal)

    def flat_row(label: str, seconds: Callable[[Costs], float]) -> None:
        row(label, seconds, Limit(QUICK_MS) if seconds(large) * 1000 < QUICK_MS else Goal(1.5))

    report.heading("Launchers on an aged board", "large", "small")
    flat_row("CPU for a launcher's start", lambda own: own.start)
    flat_row(
        f"CPU for each of the first {STARTS_AT_ONCE}, at once",
        lambda own: own.first_starts.cpu_seconds / STARTS_AT_ONCE,
    )
    row("longest commit meanwhile", lambda own: own.first_starts.longest_commit, Limit(LONGEST_JOB_MS))
    flat_row("CPU for a task that none may take, and its pass", lambda own: own.change)
    row("longest job, with the whole fleet's start", lambda own: own.longest_job.seconds, Limit(LONGEST_JOB_MS))
    longest = large.longest_job
    print(f"On the large board that was {longest.name}, with {longest.cpu_seconds * 1000:.0f} ms of CPU.")


async def _compare_wakes(aged: Aged, crowded: Board, empty: Board) -> None:
    """The empty board has one launcher, and one reader while that is measured."""
    agents, bots = _tokens(aged, "agent"), _tokens(aged, "bot")
    crowded.tokens = agents + await register(crowded, "reader", range(len(agents), delivery.PARKED))
    bots += await register(crowded, "bot", range(len(bots), LAUNCHERS))
    await empty.enrol(1)
    with Launchers(crowded, bots) as many, Launchers(empty, await register(empty, "bot", range(1))) as one:
        for board, launchers in ((crowded, many), (empty, one)):
            await launchers.start()
            # Readers wait for what comes after this.
            board.posted(orjson.dumps(await ask(board, board.post(0, "wake", "Begin."))))
        report.heading(f"{delivery.PARKED:,} parked readers, {LAUNCHERS:,} launchers", "large", "empty")
        async with delivery.crowd(crowded):
            await delivery.compare_wakes("post to woken reader", crowded, empty)
            for label, text in (("mention to its bot's turn", "@bot-0 how"), ("request to any bot's turn", "How")):
                pairs = await delivery.in_pairs((many, one), partial(_time_to_turn, text), WAKES)
                among_many, alone = map(median, zip(*pairs, strict=True))
                report.row(label, among_many, alone, "ms", Goal(1.5))
            polls, seconds = many.polls, 10
            busy = await delivery.cpu_percent(crowded, seconds)
            print(f"At rest, {(many.polls - polls) / seconds:.0f} polls a second cost {busy:.1f}% of a core.")


async def _time_to_turn(beginning: str, launchers: Launchers) -> float:
    """Milliseconds from sending a post in `help` until a launcher has it in a turn."""
    text, poster = f"{beginning} did build {next(_numbers)} go?", await wire.connect(launchers.server.port)
    await asyncio.sleep(GAP_SECONDS)
    arrival, post = launchers.turn_with(text), launchers.server.post(0, "help", text)
    started = time.perf_counter()
    await poster.send(post)
    poster.close()
    return (await asyncio.wait_for(arrival, POLL_SECONDS) - started) * 1000
