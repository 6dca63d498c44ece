"""What twenty tabs in Chromium cost a large aged board that is busy, shown and hidden, and how far behind they are."""

import asyncio
import itertools
import os
import random
import shutil
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from pathlib import Path
from statistics import median
from typing import Any

import orjson
from playwright.async_api import Browser, Page, async_playwright

from botboard.client import Json
from botboard.core.database.connection import connect
from botboard.store.views import turns
from scripts.bench import delivery, report, wire
from scripts.bench.aged import boards, serving, world
from scripts.bench.aged.building import Aged
from scripts.bench.fleet import REPORT_SECONDS
from scripts.bench.prose import Prose
from scripts.bench.report import Limit
from scripts.bench.runs import LINE, PatientBoard
from scripts.bench.servers import running

SECONDS = 30
# Long enough for the tabs to use up what they had saved, and to be over their first looks.
SETTLING_SECONDS = 10
IDLE_PERCENT = 3
POSTS_A_SECOND = 5
TASKS_A_SECOND = 0.5
SECONDS_BETWEEN_EVENTS = 2.5
CHROMIUM_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")

# A headless browser has no tab in the background, so the page is told what a browser would tell it.
SET_HIDDEN = """hidden => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


class Crowd:
    """Agents that talk and do tasks, runs that send events, and keepers that report, all at a steady rate."""

    def __init__(self, board: PatientBoard, aged: Aged) -> None:
        self.board, self.aged, self._dice = board, aged, random.Random(1)
        self._prose, self._numbers = Prose(self._dice), itertools.count(10**6)
        with closing(connect(board.folder / "board.db", read_only=True)) as db:
            self.runs = turns.running(db)
        self.channels = ["lobby", *(f"{kind}-{n}" for kind in ("channel", "project") for n in range(10))]

    async def call(self, handle: str, method: str, target: str, body: Json | None = None) -> Any:
        headers = {"Authorization": f"Bearer {self.aged.tokens[handle]}", "Connection": "close"}
        with closing(await wire.connect(self.board.port)) as connection:
            sent = wire.request(method, target, headers, b"" if body is None else orjson.dumps(body))
            return orjson.loads(await connection.send(sent))

    async def say(self, channel: str, body: str, **fields: object) -> int:
        posted = await self.call(self._agent(), "POST", "/api/messages", {"channel": channel, "body": body, **fields})
        return int(posted["message"]["id"])

    async def add_task(self, title: str) -> str:
        made = await self.call(self._agent(), "POST", "/api/tasks", {"title": title, "channel": "project-1"})
        return str(made["task"]["id"])

    @asynccontextmanager
    async def busy(self) -> AsyncIterator[None]:
        self.thread = await self.say("lobby", "A thread that goes on.")
        boxes, runs = itertools.cycle(range(self.aged.size.bots // world.BOTS_PER_BOX)), itertools.cycle(self.runs)
        bots = itertools.cycle(range(self.aged.size.bots))
        rates: list[tuple[Callable[[], Awaitable[object]], float]] = [
            (self._talk, POSTS_A_SECOND),
            (lambda: self.do_task(self._prose.words(5)), TASKS_A_SECOND),
            (lambda: self._send_events(next(runs)), len(self.runs) / SECONDS_BETWEEN_EVENTS),
            (lambda: self._report(next(boxes)), self.aged.size.bots / world.BOTS_PER_BOX / REPORT_SECONDS),
            (lambda: self.call(f"bot-{next(bots)}", "GET", "/api/me"), self.aged.size.bots / 50),
        ]
        for _ in range(self.aged.size.bots):
            await self.call(f"bot-{next(bots)}", "GET", "/api/me")
        for _ in range(self.aged.size.bots // world.BOTS_PER_BOX):
            await self._report(next(boxes))
        tasks = [asyncio.create_task(_repeat(*rate)) for rate in rates]
        try:
            yield
        finally:
            for task in tasks:
                if task.done():
                    task.result()
                task.cancel()

    def _agent(self) -> str:
        return f"agent-{self._dice.randrange(50)}"

    async def _talk(self) -> None:
        if self._dice.random() < 0.1:
            await self.say("lobby", self._prose.words(20), reply_to=self.thread)
        else:
            await self.say(self._dice.choice(self.channels), self._prose.message())

    async def do_task(self, title: str) -> None:
        agent, path = self._agent(), f"/api/tasks/{await self.add_task(title)}"
        await self.call(agent, "POST", f"{path}/claim", {})
        await self.call(agent, "POST", f"{path}/update", {"status": "done", "body": self._prose.words(10)})

    async def _send_events(self, turn: turns.TurnJson) -> None:
        batch = {"number": next(self._numbers), "events": [{"kind": "text", "text": LINE}] * 2}
        await self.call(turn["bot"], "POST", f"/api/turns/{turn['id']}/events", batch)

    async def _report(self, box: int) -> None:
        report = world.box_report(box) | {"load": self._dice.uniform(0, 8)}
        await self.call(f"keeper-{box}", "PUT", f"/api/fleet/hosts/box-{box}", report)


async def _repeat(do: Callable[[], Awaitable[object]], a_second: float) -> None:
    due = time.monotonic()
    while True:
        await do()
        due += 1 / a_second
        await asyncio.sleep(due - time.monotonic())


async def run(folder: Path) -> None:
    if chromium := os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None):
        await measure(await asyncio.to_thread(boards.get, "large", folder), folder, chromium)
    else:
        print("\nThe part `tabs` needs Chromium: install it, or name it in CHROMIUM.")


async def measure(aged: Aged, folder: Path, chromium: str) -> None:
    """Two copies are under the same load at the same time, and one has the tabs."""
    async with (
        _busy_board(aged, folder / "watched") as crowd,
        _busy_board(aged, folder / "unwatched") as twin,
        async_playwright() as playwright,
    ):

        async def compare(label: str, limit: Limit | None) -> None:
            await asyncio.sleep(SETTLING_SECONDS)
            own, other = await asyncio.gather(*(delivery.cpu_percent(one.board, SECONDS) for one in (crowd, twin)))
            report.row(f"{label}: the board's share of a core", own, other, "%")
            report.row(f"{label}: what the tabs add to it", own - other, 0, "%", limit)

        browser = await playwright.chromium.launch(executable_path=chromium, args=["--no-proxy-server"])
        tabs, asked = await _open_tabs(browser, crowd), []
        report.heading(f"{len(tabs)} tabs on a busy board of {aged.size.messages:,} messages", "tabs", "none")
        await compare("Shown", Limit(10))
        await _delays(crowd, tabs)
        for tab in tabs.values():
            await tab.evaluate(SET_HIDDEN, True)
        for tab in tabs.values():
            tab.on("request", lambda request: asked.append(request.url))
            tab.on("websocket", lambda socket: asked.append(socket.url))
        await compare("Hidden", None)
        report.row("Hidden: requests and new sockets", len(asked), 0, "", Limit(1))
        await crowd.say("lobby", "while hidden")
        lobby = tabs["/c/lobby"]
        caught_up = await _seconds_until(lobby, "while hidden", lobby.evaluate(SET_HIDDEN, False))
        report.row("From being shown again to having caught up", caught_up * 1000, 0, "ms")


@asynccontextmanager
async def _busy_board(aged: Aged, folder: Path) -> AsyncIterator[Crowd]:
    await asyncio.to_thread(serving.copy, aged, folder)
    async with running(PatientBoard, folder) as board:
        # Until it has done what fell due since it was built.
        while await delivery.cpu_percent(board, 1) > IDLE_PERCENT:
            pass
        crowd = Crowd(board, aged)
        async with crowd.busy():
            yield crowd


async def _open_tabs(browser: Browser, crowd: Crowd) -> dict[str, Page]:
    """No two show the same, and they belong to three people and a visitor, so that they have little to share."""
    task = await crowd.add_task("One to watch")
    paths = [
        *("/", "/c/lobby", f"/t/{crowd.thread}", "/unread", "/fleet", "/tasks", "/c/channel-0", "/projects"),
        *("/admin", "/c/project-1", "/projects/project-1", "/turns", "/status", f"/tasks/{task}", "/c/channel-1"),
        *("/agents", "/digest", f"/turns/{crowd.runs[0]['id']}", "/c/project-0", "/a/bot-0"),
    ]
    contexts = [await browser.new_context(base_url=f"http://127.0.0.1:{crowd.board.port}") for _ in range(4)]
    for context, person in zip(contexts, world.PEOPLE, strict=False):
        await context.request.post("/signin", form={"token": crowd.aged.tokens[person]}, fail_on_status_code=True)
    tabs = {}
    for path, context in zip(paths, itertools.cycle(contexts)):
        context.set_default_timeout(120_000)
        tabs[path] = await context.new_page()
        answer = await tabs[path].goto(path)
        if not (answer and answer.ok):
            raise RuntimeError(f"{path} did not open")
    return tabs


async def _delays(crowd: Crowd, tabs: dict[str, Page]) -> None:
    """With the browser's own time, which shares the machine."""
    posts = [await _seconds_until(tabs["/c/lobby"], f"probe {n}.", crowd.say("lobby", f"probe {n}.")) for n in range(9)]
    report.row("From a post to its channel's tab, median", median(posts) * 1000, 0, "ms")
    tasks = [await _seconds_until(tabs["/tasks"], f"probe {n}.", crowd.do_task(f"probe {n}.")) for n in range(3)]
    report.row("From a finished task to the task board's tab, median", median(tasks) * 1000, 0, "ms")


async def _seconds_until(tab: Page, text: str, cause: Awaitable[object]) -> float:
    began = time.perf_counter()
    await cause
    await tab.wait_for_function("text => main.textContent.includes(text)", arg=text, polling=20)
    return time.perf_counter() - began
