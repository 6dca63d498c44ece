"""What the largest attachment costs, and what it costs others."""

import asyncio
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from botboard import client
from scripts.bench import report, wire
from scripts.bench.servers import Board, running

SIZE = 25_000_000
LOG_LINE = b"2027-01-15 08:00:00 INFO worker_pool: built 41 targets, and none has failed\n"


async def run(folder: Path) -> None:
    report.heading("A file of 25 MB", "measured", "against")
    async with running(Board, folder) as board:
        await board.enrol(2)
        agent = client.Board(f"127.0.0.1:{board.port}", board.tokens[0], token_file=None)
        poster = await wire.connect(board.port)

        async def beside_posts(work: Callable[[], object]) -> tuple[float, list[float]]:
            started, working, posts = time.perf_counter(), asyncio.create_task(asyncio.to_thread(work)), []
            while not working.done():
                sent = time.perf_counter()
                await poster.send(board.post(1, "ci", "meanwhile"))
                posts.append((time.perf_counter() - sent) * 1000)
                await asyncio.sleep(0.002)
            await working
            return (time.perf_counter() - started) * 1000, posts

        _, idle = await beside_posts(lambda: time.sleep(1))
        for name, content in (("binary", os.urandom(SIZE)), ("log", LOG_LINE * (SIZE // len(LOG_LINE)))):
            path = folder / name
            bare = _write_and_sync(path, content)
            took, posts = await beside_posts(partial(agent.say, name, files=[path]))
            report.row(f"{name}: upload, against a write and fsync", took, bare, "ms")
            report.row("  a post meanwhile, median, against idle", median(posts), median(idle), "ms")
            report.row("  the slowest", max(posts), max(idle), "ms")
        poster.close()


def _write_and_sync(path: Path, content: bytes) -> float:
    started = time.perf_counter()
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return (time.perf_counter() - started) * 1000
