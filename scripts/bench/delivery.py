"""Posting and waking, against ntfy. The two take turns round by round, and each figure is a median."""

import asyncio
import itertools
import os
import shutil
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import TypeVar

from botboard.runtime import search
from scripts.bench import report, wire
from scripts.bench.report import Goal
from scripts.bench.servers import Bare, Board, Ntfy, Server, StreamingBoard, running

WRITERS = 32
FAN_OUT = 1_000
PARKED = 10_000
ROUNDS = 5
LOAD_SECONDS = 10
BURST_SECONDS = 2
IDLE_SECONDS = 30

Pair = tuple[float, float]
Side = TypeVar("Side")

_numbers = itertools.count()


def post_text() -> str:
    number = next(_numbers)
    return (
        f"Build {number} of the upload service is green on box-{number % 40}. The flaky retry test passed fifty times,"
        f" the image is pushed as v2.{number % 1000}, and the rollout starts after review."
    )


async def run(folder: Path) -> None:
    rival = Ntfy if shutil.which(os.environ.get("NTFY") or "ntfy") else Bare

    def goal(ratio: float, is_floor: bool = False) -> Goal | None:
        return Goal(ratio, is_floor) if rival is Ntfy else None

    report.heading("Delivery", Board.name, rival.name)
    rounds = []
    for number in range(3):
        rounds.append([await _load(kind, folder / f"load-{number}-{kind.name}") for kind in (Board, rival)])
    spans = {
        f"over {LOAD_SECONDS} s": goal(3, True),
        f"first {BURST_SECONDS} s alone": goal(2, True),
        "until idle": None,
    }
    for part, (label, least) in enumerate(spans.items()):
        ours, theirs = (median(rates[side][part] for rates in rounds) for side in (0, 1))
        report.row(f"durable posts, {WRITERS} writers, {label}", ours, theirs, "/s", least)

    for kind, reader in ((Board, "long-poll"), (StreamingBoard, "stream")):
        async with running(kind, folder / reader) as board, running(rival, folder / f"{reader}-rival") as other:
            both = (board, other)
            await board.enrol(FAN_OUT)
            report.row(f"post to woken {reader}", *await in_turns(both, wake), "ms", goal(3))
            fan_out = partial(wake, readers=FAN_OUT, posts=8)
            report.row(f"one post to {FAN_OUT:,} {reader}s", *await in_turns(both, fan_out), "ms", goal(3))

    # Fresh processes, since memory that was freed above would be used again and not show.
    async with running(Board, folder / "crowded") as crowded, running(Board, folder / "quiet") as quiet:
        async with running(rival, folder / "crowded-rival") as other, crowd(other) as theirs:
            their_idle = await cpu_percent(other)
        async with crowd(crowded) as ours:
            report.row(f"memory per reader, {PARKED:,} parked", ours / 1024, theirs / 1024, "KiB", goal(0.5))
            report.row("CPU while they are parked", await cpu_percent(crowded), their_idle, "%")
            await quiet.enrol(PARKED)
            report.heading("Readers parked elsewhere", f"{PARKED:,}", "none")
            await compare_wakes("post to woken reader", crowded, quiet)


async def compare_wakes(label: str, loaded: Server, quiet: Server) -> None:
    report.row(label, *await in_turns((loaded, quiet), wake), "ms", Goal(1.5))


async def in_turns(
    servers: Sequence[Server], measure: Callable[[Server], Awaitable[float]], times: int = ROUNDS
) -> tuple[float, float]:
    rounds = []
    for _ in range(times + 1):
        rounds.append([await measure(server) for server in servers])
    first, second = zip(*rounds[1:], strict=True)
    return median(first), median(second)


async def in_pairs(sides: Sequence[Side], measure: Callable[[Side], Awaitable[float]], times: int) -> list[Pair]:
    """For a small difference: many short measurements side by side, in alternating order."""
    pairs = []
    for number in range(times):
        order = -1 if number % 2 else 1
        first, second = [await measure(side) for side in sides[::order]][::order]
        pairs.append((first, second))
    return pairs


def median_pair(pairs: list[Pair]) -> Pair:
    return sorted(pairs, key=lambda pair: pair[0] / pair[1])[len(pairs) // 2]


async def _load(kind: type[Server], folder: Path) -> tuple[float, float, float]:
    """Posts a second from an empty file: overall, at the start, and counting the work that the posts leave behind."""
    async with running(kind, folder) as server:
        await server.enrol(WRITERS)
        burst = await posts_per_second(server, BURST_SECONDS)
        rest = await posts_per_second(server, LOAD_SECONDS - BURST_SECONDS)
        left_behind = await work_left_behind(server)
    posts = burst * BURST_SECONDS + rest * (LOAD_SECONDS - BURST_SECONDS)
    return posts / LOAD_SECONDS, burst, posts / (LOAD_SECONDS + left_behind)


async def work_left_behind(server: Server) -> float:
    """The processor's seconds from the end of a load until the server is idle, as for the search index to catch up."""
    before = server.cpu_seconds()
    await asyncio.sleep(3 * search.LOOK_EVERY_SECONDS)
    await server.settle()
    return server.cpu_seconds() - before


async def posts_per_second(server: Server, seconds: float = 2) -> float:
    async def write(agent: int, connection: wire.Connection) -> int:
        posts = 0
        while time.perf_counter() < started + seconds:
            await connection.send(server.post(agent, f"channel-{agent % 8}", post_text()))
            posts += 1
        connection.close()
        return posts

    connections = [await wire.connect(server.port) for _ in range(WRITERS)]
    started = time.perf_counter()
    posts = sum(await asyncio.gather(*itertools.starmap(write, enumerate(connections))))
    return posts / (time.perf_counter() - started)


async def wake(
    server: Server, readers: int = 1, posts: int = 200, summary: Callable[[list[float]], float] = median
) -> float:
    """Milliseconds from sending a post until the last reader has it."""
    poster = await wire.connect(server.port)
    parked = [await server.reader(agent, "wake") for agent in range(readers)]
    samples = []
    for _ in range(posts):
        text = post_text()
        arrivals = [server.park(reader, agent, "wake", text) for agent, reader in enumerate(parked)]
        post = server.post(0, "wake", text)
        await (server.settle() if readers > 1 else asyncio.sleep(0.002))
        started = time.perf_counter()
        server.posted(await poster.send(post))
        received = await asyncio.gather(*arrivals)
        samples.append(max(reader.done_at for reader in parked) - started)
        if not all(text.encode() in body for body in received):
            raise RuntimeError(f"a reader of {server.name} was woken without the post")
    for connection in (poster, *parked):
        connection.close()
    return summary(samples) * 1000


@asynccontextmanager
async def crowd(server: Server) -> AsyncIterator[float]:
    """Parks each of many agents on its own messages, and gives the resident bytes that each one added."""
    await server.enrol(PARKED)
    await server.settle()
    before = server.process.memory_info().rss
    readers, waits = [], []
    for agent in range(PARKED):
        readers.append(await server.reader(agent, None))
        waits.append(server.park(readers[-1], agent, None, "never posted"))
    await server.settle()
    try:
        yield (server.process.memory_info().rss - before) / PARKED
        if any(wait.done() for wait in waits):
            raise RuntimeError(f"a reader of {server.name} did not stay parked")
    finally:
        for reader in readers:
            reader.close()


async def cpu_percent(server: Server, seconds: float = IDLE_SECONDS) -> float:
    before = server.cpu_seconds()
    await asyncio.sleep(seconds)
    return (server.cpu_seconds() - before) / seconds * 100
