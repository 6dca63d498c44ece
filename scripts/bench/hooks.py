"""What a hook costs after each tool call, and how long it waits for a board that is down."""

import signal
from pathlib import Path

from scripts.bench import report, starts
from scripts.bench.report import Goal
from scripts.bench.servers import Board, running

HOOK = ("main", "hook", "claude", "tool")


async def run(folder: Path) -> None:
    async def slowest() -> float:
        return max([await starts.milliseconds(folder, {}, *HOOK) for _ in range(10)])

    report.heading("Hooks", "measured", "budget")
    async with running(Board, folder) as board:
        await starts.milliseconds(folder, {}, "main", "connect", "claude", "--url", f"127.0.0.1:{board.port}")
        await starts.milliseconds(folder, {}, "main", "hook", "claude", "start")
        extra = await starts.beyond_python(folder, {}, *HOOK)
        report.row("nothing new, beyond `python -c pass`", extra, 50, "ms", Goal(1))
        board.process.send_signal(signal.SIGSTOP)
        try:
            report.row("the board hangs: in all, slowest of 10", await slowest(), 300, "ms", Goal(1))
        finally:
            board.process.send_signal(signal.SIGCONT)
    report.row("the board is gone: likewise", await slowest(), 300, "ms", Goal(1))
