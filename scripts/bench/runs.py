"""What the events of runs cost the board, and what a run that prints without end costs its launcher."""

import asyncio
import itertools
import random
import shlex
import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import orjson
import psutil

from botboard import client
from botboard.core import runs
from keeper.launcher.lease import BETWEEN_HEARTBEATS_SECONDS, HEARTBEAT_SECONDS
from keeper.launcher.run_events import BETWEEN_BATCHES_SECONDS
from scripts.bench import bots, delivery, report, wire
from scripts.bench.report import Goal
from scripts.bench.servers import Board, Server, running

RUNS = 50
EVENTS_A_SECOND = 20
EVENTS_IN_A_BATCH = round(EVENTS_A_SECOND * BETWEEN_BATCHES_SECONDS)
TEXT_BYTES = (100, 2000)
KINDS = ("text", "tool_call", "tool_result")
PAIRS = 21
CAP_BYTES = runs.START_BYTES + runs.END_BYTES
FLOOD_BYTES = 1_000_000_000
LINE = "tests/upload/test_retry.py::test_a_part_is_sent_again_after_503 PASSED [ 41%] ok"
# One emoji makes Python keep four bytes for each character of a text.
_WIDE = f"yes 'test_retry 🟢' | tr '\\n' ' ' | head -c {FLOOD_BYTES} | fold -b -w 4000000"
FLOODS = {
    f"{len(LINE)}-byte lines": f"yes {shlex.quote(LINE)} | head -c {FLOOD_BYTES}",
    "no newline": f"yes {shlex.quote(LINE)} | tr '\\n' ' ' | head -c {FLOOD_BYTES}",
    "4 MB lines with emoji": _WIDE,
    "the same as JSON": _WIDE + """ | LC_ALL=C sed 's/.*/{"text":"&"}/'""",
}


class PatientBoard(Board):
    """Its runs are silent whenever the load is off."""

    def environment(self) -> dict[str, str]:
        return super().environment() | {"BOT_BOARD_TURN_LEASE": "3600"}


class Load:
    """Runs that send as launchers do, while it is on. Events are encoded once, to leave the cores to the board."""

    def __init__(self, board: Board) -> None:
        self._board, self._dice = board, random.Random(1)
        self._events = [orjson.Fragment(orjson.dumps(self._event(number))) for number in range(300)]
        self.is_on = False
        self.batches, self.seconds = 0, 0.0

    def _event(self, number: int) -> client.Json:
        kind = KINDS[number % len(KINDS)]
        facts = {} if kind == "text" else {"tool": "Bash", "call": f"toolu_{number // len(KINDS):024}"}
        return {"kind": kind, "text": (f"{LINE}\n" * 30)[: self._dice.randint(*TEXT_BYTES)], **facts}

    async def _call(self, agent: int, method: str, target: str, body: client.Json) -> client.Json:
        with closing(await wire.connect(self._board.port)) as connection:
            request = self._board.call(agent, method, target, body, Connection="close")
            return dict(orjson.loads(await connection.send(request)))

    async def start_run(self, agent: int) -> tuple[Callable[[], Awaitable[object]], Callable[[], Awaitable[object]]]:
        """Gives its batch and its heartbeat. It begins at the cap, where each batch also has old events removed."""
        launcher, numbers = {"launcher": "bench"}, itertools.count(1)
        await self._call(agent, "PUT", "/api/me/standby", launcher)
        await self._call(0, "POST", "/api/messages", {"channel": "lobby", "body": f"@agent-{agent} run the tests"})
        path = f"/api/turns/{(await self._call(agent, 'POST', '/api/turns/next?wait=5', launcher))['turn']['id']}"

        async def send(count: int) -> None:
            batch = {"number": next(numbers), "events": self._dice.choices(self._events, k=count), "session": "bench"}
            await self._call(agent, "POST", f"{path}/events", batch)
            self.batches += self.is_on

        for _ in range(6):
            await send(runs.MAX_IN_A_BATCH)
        beat = partial(self._call, agent, "POST", f"{path}/heartbeat?wait={HEARTBEAT_SECONDS}", {})
        return partial(send, EVENTS_IN_A_BATCH), beat

    async def repeat(self, send: Callable[[], Awaitable[object]], period: float) -> None:
        due = time.monotonic() + self._dice.uniform(0, period)
        while True:
            await asyncio.sleep(due - time.monotonic())
            due += period
            if self.is_on:
                await send()

    async def measure(self, figure: Callable[[Server], Awaitable[float]], is_on: bool) -> float:
        await self._board.settle()
        self.is_on, started = is_on, time.monotonic()
        value = await figure(self._board)
        self.is_on, self.seconds = False, self.seconds + (time.monotonic() - started) * is_on
        return value


async def run(folder: Path) -> None:
    await _under_load(folder / "load")
    for number, (name, script) in enumerate(FLOODS.items()):
        report.heading(f"A run that prints 1 GB: {name}", "measured", "against")
        await _flood(folder / f"flood-{number}", script)


async def _under_load(folder: Path) -> None:
    report.heading(f"{RUNS} runs, each with {EVENTS_A_SECOND} events a second", "load on", "off")
    async with running(PatientBoard, folder) as board:
        await board.enrol(delivery.WRITERS + RUNS)
        load, tasks = Load(board), []
        for batch, beat in [await load.start_run(delivery.WRITERS + number) for number in range(RUNS)]:
            tasks.append(asyncio.create_task(load.repeat(batch, BETWEEN_BATCHES_SECONDS)))
            tasks.append(asyncio.create_task(load.repeat(beat, HEARTBEAT_SECONDS + BETWEEN_HEARTBEATS_SECONDS)))

        async def compare(figure: Callable[[Server], Awaitable[float]]) -> delivery.Pair:
            return delivery.median_pair(await delivery.in_pairs((True, False), partial(load.measure, figure), PAIRS))

        for name, summary in (("median", median), ("95th percentile", lambda times: quantiles(times, n=20)[-1])):
            wakes = await compare(partial(delivery.wake, posts=150, summary=summary))
            report.row(f"Post to woken long-poll, {name}", *wakes, "ms", Goal(1.15))
        posts = await compare(partial(delivery.posts_per_second, seconds=0.5))
        report.row(f"Durable posts, {delivery.WRITERS} writers", *posts, "/s", Goal(0.85, True))
        share = [await load.measure(partial(delivery.cpu_percent, seconds=3), is_on) for is_on in (True, False)]
        report.row("The board's share of a core, with no posts", share[0], share[1], "%")
        rate = load.batches * EVENTS_IN_A_BATCH / load.seconds
        report.row("Events taken, against those meant", rate, RUNS * EVENTS_A_SECOND, "/s", Goal(0.95, True))
        for task in tasks:
            if task.done():
                task.result()
            task.cancel()


async def _flood(folder: Path, script: str) -> None:
    async with running(Board, folder) as board:
        await board.enrol(1)
        asker = client.Board(f"http://127.0.0.1:{board.port}", board.tokens[0], None, None)
        database, peak = folder / "board.db", 0

        async with bots.commands(board, [f"bot exec --name loud -- sh -c {shlex.quote(script)}"]) as (launcher,):

            def outcome() -> str | None:
                nonlocal peak
                peak = max(peak, _peak_memory(launcher))
                return next((turn["outcome"] for turn in asker.request("GET", "/api/turns")["turns"]), None)

            await bots.until(lambda: asker.request("GET", "/api/standbys")["standbys"])
            (_, before), started = _stored(database), time.monotonic()
            await asyncio.to_thread(asker.say, "@loud print", "lobby")
            await bots.until(outcome, 900)
            if (ending := outcome()) != "ok":
                raise RuntimeError(f"the run that prints ended as {ending}")
        kept, after = _stored(database)
    report.row("Peak resident memory of its launcher", peak / bots.MEGABYTE, 60, "MB", Goal(1))
    report.row("Its events in the database, against the cap", kept / 1000, CAP_BYTES / 1000, "KB", Goal(1))
    print(f"It took {time.monotonic() - started:.0f} s, and the database grew by {(after - before) / 1000:,.0f} KB.")


def _peak_memory(process: psutil.Process) -> int:
    """Linux keeps the peak. Elsewhere it is the most that a look happens to see."""
    if not psutil.LINUX:
        return int(process.memory_info().rss)
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def _stored(database: Path) -> tuple[int, int]:
    """The bytes of events as the cap counts them, and of all pages, free ones too."""
    sql = f"""SELECT (SELECT total(length(CAST(text || facts AS BLOB)) + {runs.OVERHEAD_BYTES}) FROM run_events),
                     page_count * page_size FROM pragma_page_count, pragma_page_size"""
    with closing(sqlite3.connect(database)) as db:
        kept, size = db.execute(sql).fetchone()
    return round(kept), size
