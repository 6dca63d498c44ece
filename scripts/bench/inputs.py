"""What the costliest inputs within the limits cost, each against a tenth of itself."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from scripts.bench import report, slow_texts, wire
from scripts.bench.aged.serving import MeteredBoard, serving
from scripts.bench.report import Goal, Limit
from scripts.bench.servers import Board, running

# Ten times the input, and half as much again for noise.
LINEAR = Goal(15)
# Below this, a ratio is mostly noise.
QUICK = Limit(50)
LARGEST_UPLOAD = 13_500_000
TRIES = 60

_serial = count()


class Cost(NamedTuple):
    took: float
    longest_job: float
    is_refused: bool


class NewBoard(MeteredBoard):
    def now(self) -> float:
        return time.time()


class Session:
    """Agent 0 sends the inputs, and agent 1 holds what they are compared with."""

    def __init__(self, board: Board, own: wire.Connection) -> None:
        self.board, self._own = board, own

    async def post(self, path: str, agent: int = 0, /, **fields: object) -> Any:
        return orjson.loads(await self._own.send(self.board.call(agent, "POST", path, fields)))

    async def cost(self, method: str, path: str, **fields: object) -> Cost:
        assert isinstance(self.board, MeteredBoard)
        await self.board.settle()
        self.board.read()
        await asyncio.wait([reply := self._own.send(self.board.call(0, method, path, fields or None))])
        error, reading = reply.exception(), self.board.read()
        if error and not re.search("takes over|unknown field", str(error)):
            raise error
        return Cost(reading.cpu_seconds * 1000, reading.longest_job.cpu_seconds * 1000, bool(error))

    async def task(self, **fields: object) -> str:
        return str((await self.post("/api/tasks", title="Work", **fields))["task"]["id"])

    async def hold(self, patterns: list[str]) -> str:
        repo = f"acme/app-{next(_serial)}"
        for start in range(0, len(patterns), 50):
            await self.post("/api/reservations", 1, repo=repo, paths=patterns[start : start + 50])
        return repo


Kind = Callable[[Session, int], Awaitable[Cost]]


async def _wildcards(session: Session, tenths: int) -> Cost:
    repo = await session.hold([f"**/a*b*c*d*e*f*{number}.py" for number in range(95 * tenths)])
    paths = [f"**/a*b*c*d*e*f*{number}.ts" for number in range(5 * tenths)]
    return await session.cost("POST", "/api/reservations", repo=repo, paths=paths)


async def _long_globs(session: Session, tenths: int) -> Cost:
    repo = await session.hold([f"{'a' * 290}{number}.py" for number in range(95 * tenths)])
    paths = [f"*{'a' * 20}b{number}*" for number in range(5 * tenths)]
    return await session.cost("POST", "/api/reservations", repo=repo, paths=paths)


async def _check(session: Session, tenths: int) -> Cost:
    repo = await session.hold([f"src/**/part{number}/*.py" for number in range(100 * tenths)])
    paths = [f"src/upload/handlers/file{number}.py" for number in range(50 * tenths)]
    return await session.cost("POST", "/api/reservations/check", repo=repo, paths=paths)


async def _dependents(session: Session, tenths: int) -> Cost:
    first = await session.task()
    for _ in range(300 * tenths):
        await session.task(depends_on=[first])
    await session.post(f"/api/tasks/{first}/claim")
    return await session.cost("POST", f"/api/tasks/{first}/update", status="done")


async def _plan(session: Session, tenths: int) -> Cost:
    parent = await session.task()
    children = [{"id": f"{parent}-{number}", "title": "Subtask"} for number in range(10 * tenths)]
    chained = [subtask | {"depends_on": [before["id"]]} for before, subtask in pairwise(children)]
    return await session.cost("POST", f"/api/tasks/{parent}/plan", tasks=[children[0], *chained])


async def _cancelled_tree(session: Session, tenths: int) -> Cost:
    root = await session.task()
    for _ in range(tenths):
        branch = await session.task(parent=root)
        children = [{"id": f"{branch}-{number}", "title": "Subtask"} for number in range(99)]
        await session.post(f"/api/tasks/{branch}/plan", tasks=children)
    return await session.cost("POST", f"/api/tasks/{root}/cancel", children=True)


def _posted(unit: Callable[[int], str]) -> Kind:
    async def cost(session: Session, tenths: int) -> Cost:
        body = "".join(map(unit, range(1600 * tenths)))[: 1600 * tenths]
        return await session.cost("POST", "/api/messages", channel="ci", body=body)

    return cost


def _viewed(unit: str, end: str = "") -> Kind:
    async def cost(session: Session, tenths: int) -> Cost:
        body = unit * ((1600 * tenths - len(end)) // len(unit)) + end
        posted = await session.post("/api/messages", channel=f"view-{next(_serial)}", body=body)
        return await session.cost("GET", f"/t/{posted['message']['id']}")

    return cost


async def _unknown_fields(session: Session, tenths: int) -> Cost:
    parent = await session.task()
    subtask = {"id": f"{parent}-1", "title": "Subtask"} | {f"{'x' * 60}{number}": 0 for number in range(1400 * tenths)}
    return await session.cost("POST", f"/api/tasks/{parent}/plan", tasks=[subtask])


KINDS: dict[str, Kind] = {
    "50 globs of 8 wildcards against 950": _wildcards,
    "50 globs against 950 of 300 characters": _long_globs,
    "500 files against 1,000 globs": _check,
    "finishing a task with 3,000 dependents": _dependents,
    "a plan of 100 subtasks in a chain": _plan,
    "cancelling 1,000 subtasks": _cancelled_tree,
    "viewing 16,000 characters of ![": _viewed("!["),
    "the same, and then a link": _viewed("![", "](/)"),
    "posting 16,000 characters of mentions": _posted(lambda number: f"@n{number} "),
    "posting as many of unpaired backticks": _posted(lambda _: "@a \\`` "),
    "posting as many combining marks": _posted(lambda _: "\u0316\u0301"),
    "14,000 fields that are not known": _unknown_fields,
}

_PAGE = b'{"title":"A page","html":"<!doctype html>'
UPLOADS = {
    "a document, all of it escapes": ("documents", _PAGE, b"\\u0001", b'"}', 6 * (2 * 1024 * 1024 - 100)),
    "a document of empty objects": ("documents", _PAGE + b'","x":[', b"{},", b"{}]}", LARGEST_UPLOAD),
    "a document of text, with one emoji": ("documents", _PAGE + "\U0001f600".encode(), b"a", b'"}', LARGEST_UPLOAD),
    "an attachment": ("attachments", b"", b"a line\n", b"", LARGEST_UPLOAD),
}


async def run(folder: Path) -> None:
    report.heading("The server's CPU for inputs at their limits", "at the limit", "a tenth")
    async with serving(NewBoard, folder) as board:
        session = await _session(board)
        for label, kind in KINDS.items():
            # The first loads whatever is loaded only once.
            _, tenth, whole = [await kind(session, tenths) for tenths in (1, 1, 10)]
            _growth(label + ", refused" * whole.is_refused, whole.took, tenth.took)
            if whole.longest_job > 1:
                report.row("  its longest job in the writer", whole.longest_job, tenth.longest_job, "ms", QUICK)
    report.heading("An upload's peak memory", "taken", "sent")
    for number, (label, (route, opening, unit, closing, size)) in enumerate(UPLOADS.items()):
        body = opening + unit * (size // len(unit)) + closing
        taken, is_refused = await _memory_for(folder / f"upload-{number}", route, body)
        report.row(label + ", refused" * is_refused, taken / 1e6, len(body) / 1e6, "MB", Goal(8))
    report.heading("The slowest text found for each parser", "at the limit", "a tenth")
    for label, parser in slow_texts.PARSERS.items():
        text = slow_texts.slowest(parser, TRIES)
        whole_ms, tenth_ms = (slow_texts.milliseconds(parser, text.of(parser.limit // part)) for part in (1, 10))
        _growth(f"{label}: {ascii(' '.join(text).strip(' '))[:24]}", whole_ms, tenth_ms)


def _growth(label: str, whole: float, tenth: float) -> None:
    report.row(label, whole, tenth, "ms", QUICK if whole < QUICK.most else LINEAR)


async def _session(board: Board) -> Session:
    await board.enrol(2)
    return Session(board, await wire.connect(board.port))


async def _memory_for(folder: Path, route: str, body: bytes) -> tuple[float, bool]:
    """On a board of its own, since a process keeps memory that it has once had."""
    async with running(Board, folder) as board:
        session = await _session(board)
        await session.post(f"/api/tasks/{(task := await session.task())}/claim")
        path = f"/api/tasks/{task}/documents" if route == "documents" else "/api/attachments?name=build.log"
        request = wire.request("POST", path, {"Authorization": f"Bearer {board.tokens[0]}"}, body)
        before = peak = board.process.memory_info().rss
        reply = (await wire.connect(board.port)).send(request)
        while not reply.done():
            peak = max(peak, board.process.memory_info().rss)
            await asyncio.wait([reply], timeout=0.002)
        # Only Linux keeps the true peak, which samples can miss.
        with suppress(OSError):
            status = await asyncio.to_thread(Path(f"/proc/{board.process.pid}/status").read_text)
            peak = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
        return peak - before, reply.exception() is not None
