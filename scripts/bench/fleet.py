"""What an idle keeper costs its box, and what many boxes reporting cost the board."""

import asyncio
import itertools
import time
from pathlib import Path

import orjson

from botboard import client
from scripts.bench import bots, delivery, report, wire
from scripts.bench.report import Goal
from scripts.bench.servers import Board, running

BOXES = 200
BOTS_PER_BOX = 5
REPORT_SECONDS = 15
IDLE_SECONDS = 45


async def run(folder: Path) -> None:
    report.heading("Keepers", "measured", "against")
    await _idle_keeper(folder / "keeper")
    async with running(Board, folder / "quiet") as quiet, running(Board, folder / "busy") as busy:
        for board in (quiet, busy):
            await board.enrol(BOXES + 2)
        reporting = [asyncio.create_task(_be_a_keeper(busy, number)) for number in range(BOXES)]
        await asyncio.sleep(REPORT_SECONDS)
        await delivery.compare_wakes(f"Post to woken reader, {BOXES} boxes against none", busy, quiet)
        for task in reporting:
            if task.done():
                task.result()
            task.cancel()


async def _idle_keeper(folder: Path) -> None:
    async with running(Board, folder) as board:
        watcher = client.Board(f"http://127.0.0.1:{board.port}", None, None, None)
        lines = ["keeper run", *(f"bot exec --name bot{number} -- true" for number in range(BOTS_PER_BOX))]
        async with bots.commands(board, lines) as (keeper, *_):
            await bots.until(
                lambda: [len(host["bots"]) for host in watcher.request("GET", "/api/fleet")["hosts"]] == [BOTS_PER_BOX]
            )
            before = sum(keeper.cpu_times()[:4])
            await asyncio.sleep(IDLE_SECONDS)
            share = (sum(keeper.cpu_times()[:4]) - before) / IDLE_SECONDS * 100
            memory = keeper.memory_info().rss / bots.MEGABYTE
    report.row(f"Resident memory of a keeper with {BOTS_PER_BOX} idle bots", memory, 50, "MB", Goal(1))
    report.row(f"Its share of a core over {IDLE_SECONDS} s", share, 1, "%", Goal(1))


async def _be_a_keeper(board: Board, number: int) -> None:
    """It reports as a keeper does, with a change each time, and holds a long-poll for orders."""
    await asyncio.sleep(REPORT_SECONDS * number / BOXES)
    agent, path = number + 2, f"/api/fleet/hosts/box-{number}"
    reports, orders = await wire.connect(board.port), await wire.connect(board.port)
    try:
        for count in itertools.count():
            status = "running game" if count % 2 else "waiting"
            crew = [{"handle": f"bot-{number}-{n}", "status": status, "harness": "claude"} for n in range(BOTS_PER_BOX)]
            figures = {"cores": 8, "load": time.time() % 8, "mem_total_mb": 16000, "mem_free_mb": 9000, "bots": crew}
            answer = orjson.loads(await reports.send(board.call(agent, "PUT", path, figures)))
            if not count:
                orders.send(board.call(agent, "GET", f"{path}/orders?revision={answer['revision']}&wait=3600"))
            await asyncio.sleep(REPORT_SECONDS)
    finally:
        reports.close()
        orders.close()
