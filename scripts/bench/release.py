"""Posts and wakes beside the last release, which runs from its own source in this virtualenv."""

import asyncio
import subprocess
from pathlib import Path

from scripts.bench import delivery, report
from scripts.bench.report import Goal
from scripts.bench.servers import Board, running

RELEASE = "f06592d"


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
    async with running(Board, folder / "today") as today, running(ReleasedBoard, source) as released:
        both = (today, released)
        for board in both:
            await board.enrol(delivery.WRITERS)
        report.row("post to woken long-poll", *await delivery.in_turns(both, delivery.wake, 15), "ms", Goal(1.05))
        rates = await delivery.in_turns(both, delivery.posts_per_second, 15)
        report.row(f"durable posts, {delivery.WRITERS} writers", *rates, "/s", Goal(0.95, True))
