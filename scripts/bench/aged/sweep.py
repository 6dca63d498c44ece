"""Taking every tour on each board."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from statistics import mean, median_low
from time import time
from typing import NamedTuple

from aiohttp import web
from aiohttp.test_utils import TestServer

from botboard.app import create_app
from botboard.core.settings import Settings
from scripts.bench import wire
from scripts.bench.aged.building import Aged
from scripts.bench.aged.meter import Reading
from scripts.bench.aged.serving import MeteredBoard, MonthLater, copy, serving
from scripts.bench.aged.tours import fleet, messages, moderation, projects, tasks, wakes
from scripts.bench.aged.tours.tour import Neighbours, Refused, Tour
from scripts.bench.github import GitHub

TOURS = (*fleet.ALL, *messages.ALL, *tasks.ALL, *projects.ALL, *wakes.ALL, *moderation.ALL)
# Longer than upkeep pauses between two pieces.
AT_REST_SECONDS = 0.5


class Sweep(NamedTuple):
    # Of each call: its mean CPU in the middle round, and its longest job in any.
    costs: dict[str, Reading]
    upkeep: dict[str, Reading]
    # Calls that were refused, and routes that no tour calls.
    faults: list[str]


async def sweep(boards: Sequence[Aged], folder: Path, rounds: int) -> list[Sweep]:
    """The boards take each tour in turn, so that a slow minute of the machine is slow for all."""
    copies = [folder / f"served-{number}" for number in range(len(boards))]
    tours, found = [], []
    async with AsyncExitStack() as stack:
        for aged, own in zip(boards, copies, strict=True):
            await asyncio.to_thread(copy, aged, own)
            board = await stack.enter_async_context(serving(MeteredBoard, own))
            found.append(Sweep({}, {"Starting": await _after_start(board)}, []))
            tours.append(Tour(aged, board, await stack.enter_async_context(_neighbours())))
        by_round = [await asyncio.to_thread(_take_all, tours, found) for _ in range(rounds)]
    for own, swept, means in zip(copies, found, zip(*by_round, strict=True), strict=True):
        async with serving(MonthLater, own) as board:
            swept.upkeep["Starting a month later"] = await _after_start(board)
        for call in means[0]:
            swept.costs[call] = _combined([one[call] for one in means if call in one], median_low)
        swept.faults.extend(f"No tour calls {route}." for route in uncalled(swept.costs))
    return found


def uncalled(calls: Iterable[str]) -> list[str]:
    """Of the application's own routes. HEAD is answered by the handler of GET."""
    routes = create_app(Settings()).router.routes()
    declared = {f"{own.method} {own.resource.canonical}" for own in routes if own.resource and own.method != "HEAD"}
    return sorted(declared - {" ".join(re.split("[ ?]", call)[:2]) for call in calls})


async def _after_start(board: MeteredBoard) -> Reading:
    answering = await wire.connect(board.port)
    await answering.send(wire.request("GET", "/healthz"))
    answering.close()
    readings = [board.read()]
    while readings[-1].cpu_seconds > AT_REST_SECONDS / 100:
        await asyncio.sleep(AT_REST_SECONDS)
        readings.append(board.read())
    return _combined(readings, sum)


def _take_all(tours: list[Tour], found: list[Sweep]) -> list[dict[str, Reading]]:
    """For each board, the mean of each call."""
    for tour in tours:
        tour.readings.clear()
    for take in TOURS:
        for tour, swept in zip(tours, found, strict=True):
            try:
                take(tour)
            except Refused as refusal:
                swept.faults.append(str(refusal))
    return [{call: _combined(readings, mean) for call, readings in tour.readings.items()} for tour in tours]


def _combined(readings: list[Reading], of_cpu: Callable[[Iterable[float]], float]) -> Reading:
    cpu_seconds, jobs, commits = zip(*readings, strict=True)
    return Reading(of_cpu(cpu_seconds), max(jobs), max(commits))


@asynccontextmanager
async def _neighbours() -> AsyncIterator[Neighbours]:
    async def take_push(request: web.Request) -> web.Response:
        return web.Response()

    hub, phone = GitHub(time), web.Application()
    hub.add("work", "a" * 40, mergeable=True)
    phone.router.add_post("/{topic:.*}", take_push)
    async with TestServer(hub.application()) as forge, TestServer(phone) as receiver:
        yield Neighbours(str(forge.make_url("")), str(receiver.make_url("/board")))
