"""Standby bots: how many runs a request costs, and how soon one starts. Real launchers run a shell script."""

import asyncio
import os
import random
import shlex
import statistics
import sys
import sysconfig
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from botboard import client
from scripts.bench import report
from scripts.bench.report import Goal
from scripts.bench.servers import Board, running

BOTS = 10
REQUESTS = 50
MEGABYTE = 1_000_000

# Notes when it started, then claims each request in its batch and finishes those that it wins.
HARNESS = r"""
touch "$HOME/run-$BOT_TURN"
call() { curl -sf -o /dev/null -H "Authorization: Bearer $BOT_BOARD_TOKEN" "$BOARD/api/$1" -d "$2"; }
for id in $(sed -n 's/^## Message \([0-9]*\) .*/\1/p'); do
  call "threads/$id/claim" '{}' || continue
  echo "$id" >> "$HOME/taken"
  call "tasks/thread-$id/update" '{"status":"done"}'
done
"""


@dataclass
class Figures:
    runs: int
    taken: Counter[int]
    delays: list[float]
    memory: float


async def until(condition: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not await asyncio.to_thread(condition):
        if time.monotonic() > deadline:
            raise RuntimeError("the bots did not get there in time")
        await asyncio.sleep(0.05)


@asynccontextmanager
async def commands(board: Board, lines: list[str], **variables: str) -> AsyncIterator[list[psutil.Process]]:
    """Each in the board's folder as its HOME, with nothing of the user's environment."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.defpath])
    variables |= {"HOME": str(board.folder), "PATH": path, "BOARD": f"http://127.0.0.1:{board.port}"}
    quiet = asyncio.subprocess.DEVNULL
    processes = [
        await asyncio.create_subprocess_exec(*shlex.split(line), env=variables, stdout=quiet, stderr=quiet)
        for line in lines
    ]
    try:
        yield [psutil.Process(process.pid) for process in processes]
    finally:
        for process in processes:
            with suppress(ProcessLookupError):
                process.terminate()
        for process in processes:
            await process.wait()


async def _measure(folder: Path, wake: str, gap: float) -> Figures:
    async with running(Board, folder) as board:
        await board.enrol(1)
        asker = client.Board(f"http://127.0.0.1:{board.port}", board.tokens[0], None, None)

        def are_all_idle() -> bool:
            return [bot["state"] for bot in asker.request("GET", "/api/standbys")["standbys"]] == ["waiting"] * BOTS

        lines = [f"bot exec --name bot{number} -- sh -c {shlex.quote(HARNESS)}" for number in range(BOTS)]
        async with commands(board, lines, BOT_WAKE=wake, BOT_JITTER="0") as launchers:
            await until(are_all_idle)
            await board.settle()
            posted, pauses = {}, random.Random(1)
            for number in range(REQUESTS):
                at = time.time()
                posted[(await asyncio.to_thread(asker.say, f"Request {number}", "help"))["id"]] = at
                await asyncio.sleep(gap * pauses.uniform(0.5, 1.5))
            for _ in range(3):
                await board.settle()
                await until(are_all_idle)
            memory = max(launcher.memory_info().rss for launcher in launchers) / MEGABYTE
        pages = [asker.request("GET", "/api/turns")]
        while pages[-1]["has_more"]:
            pages.append(asker.request("GET", "/api/turns", {"cursor": pages[-1]["next_cursor"]}))
    turns = [turn for page in pages for turn in page["turns"]]
    starts = {turn["message_id"]: (folder / f"run-{turn['id']}").stat().st_mtime for turn in turns}
    taken = Counter(dict.fromkeys(posted, 0))
    taken.update(map(int, (folder / "taken").read_text().split()))
    return Figures(len(turns), taken, [starts[key] - at for key, at in posted.items() if key in starts], memory)


async def run(folder: Path) -> None:
    spaced = await _measure(folder / "spaced", "one", 0.6)
    burst = await _measure(folder / "burst", "one", 0)
    broadcast = await _measure(folder / "broadcast", "all", 0.6)
    report.heading(f"{BOTS} idle bots, {REQUESTS} requests in help", "measured", "against")
    report.row("Runs, against requests", spaced.runs, REQUESTS, "", Goal(1.1))
    report.row("The same, all posted at once", burst.runs, REQUESTS, "", Goal(1.1))
    report.row("The same, with BOT_WAKE=all", broadcast.runs, REQUESTS, "")
    report.row("Post to harness start, median", statistics.median(spaced.delays) * 1000, 1000, "ms", Goal(1))
    report.row("Post to harness start, worst", max(spaced.delays) * 1000, 1000, "ms", Goal(1))
    report.row("Resident memory of an idle launcher, largest", spaced.memory, 40, "MB", Goal(1))
    counts = [*spaced.taken.values(), *burst.taken.values()]
    twice, dropped = sum(count > 1 for count in counts), counts.count(0)
    print(f"Of {len(counts)} requests, {twice} were taken twice and {dropped} dropped.")
    if twice or dropped:
        sys.exit(1)
