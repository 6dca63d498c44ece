"""Posts and wakes beside the last release, which runs from its own source in this virtualenv."""

import asyncio
import shutil
import subprocess
from functools import partial
from pathlib import Path

from scripts.bench import delivery, report
from scripts.bench.report import Goal
from scripts.bench.servers import Board, running

RELEASE = "f06592d"
# Two processes of the very same code can differ by 5%, so each is started several times.
STARTS, PAIRS = 9, 10


class ReleasedBoard(Board):
    def command(self) -> list[str]:
        # Python looks for the package in its working directory first.
        return ["sh", "-c", 'cd "$HOME" && exec "$@"', "-", *super().command()]


async def run(folder: Path) -> None:
    source = folder / "released"
    source.mkdir()
    unpack = ["sh", "-c", 'git archive "$0" | tar -x -C "$1"', RELEASE, str(source)]
    await asyncio.to_thread(subprocess.run, unpack, check=True)
    report.heading("Beside the last release", "today", RELEASE)
    wakes, rates = [], []
    for start in range(STARTS):
        theirs = shutil.copytree(source, folder / f"released-{start}")
        async with running(Board, folder / f"today-{start}") as today, running(ReleasedBoard, theirs) as released:
            both = (today, released)
            for board in both:
                await board.enrol(delivery.WRITERS)
            wakes += await delivery.in_pairs(both, partial(delivery.wake, posts=40), PAIRS)
            rates += await delivery.in_pairs(both, partial(delivery.posts_per_second, seconds=0.25), PAIRS)
    report.row("post to woken long-poll", *delivery.median_pair(wakes), "ms", Goal(1.05))
    report.row(f"durable posts, {delivery.WRITERS} writers", *delivery.median_pair(rates), "/s", Goal(0.95, True))
