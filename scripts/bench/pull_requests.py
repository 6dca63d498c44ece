"""What open pull requests that do not change cost in an hour, which passes on a clock that is moved by hand."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from aiohttp.test_utils import TestServer

from botboard import client
from botboard.app import create_app
from botboard.core.clock import HOUR, Clock
from botboard.core.settings import Settings
from botboard.web.forges import WATCHER
from scripts.bench import report
from scripts.bench.github import HOURLY_LIMIT, TOKEN, GitHub

PULL_REQUESTS = 200
POINTS_A_MINUTE = 900
STEP_SECONDS = 5
KEY = "the bench's admin key"


class MovedByHand(Clock):
    seconds = time.time()

    def now(self) -> float:
        return self.seconds

    def monotonic(self) -> float:
        return self.seconds


async def run(folder: Path) -> None:
    clock = MovedByHand()
    hub, app = GitHub(clock.now), create_app(Settings(folder / "board.db", project_admin_key=KEY, rate_limit=0), clock)
    async with TestServer(hub.application()) as forge, TestServer(app) as server:
        url = str(server.make_url(""))
        turns_so_far = await asyncio.to_thread(_set_up, url, hub, str(forge.make_url("")))
        follower, began = await app[WATCHER].follower("game"), clock.now()
        assert follower
        report.heading(f"{PULL_REQUESTS} open pull requests that do not change", "requests", "GitHub allows")
        charged = 0
        for hour, label in enumerate(("in the first hour", "in the second"), start=1):
            while clock.now() < began + hour * HOUR:
                await follower.settle()
                clock.seconds += STEP_SECONDS
            earlier, charged = charged, hub.statuses.total() - hub.statuses[304]
            report.row(f"That count against the limit, {label}", charged - earlier, HOURLY_LIMIT, "", report.Goal(0.2))
        busiest = max(Counter((at - began) // 60 for at, *_ in hub.requests).values())
        report.row("All, in the busiest minute", busiest, POINTS_A_MINUTE, "", report.Goal(1))
        runs = await asyncio.to_thread(turns_so_far)
        seen = len({path for *_, path in hub.requests if path.endswith("/reviews")})
        print(f"{seen} were read, {hub.statuses[304]:,} answers were 304, and they started {runs} runs.")


def _set_up(url: str, hub: GitHub, forge_url: str) -> Callable[[], int]:
    """Each is a task of a standby bot's, in review. Returns what counts that bot's turns."""
    admin, bot = (client.Board(url, None, None, None) for _ in range(2))
    admin.token = bot.token = None
    admin.join("admin", "human")
    bot.join("ada")

    def post(caller: client.Board, path: str, **body: Any) -> None:
        caller.request("POST", f"/api/{path}", body=body)

    post(admin, "projects/access", key=KEY)
    post(admin, "projects", slug="game", name="Game", purpose="A game.", repositories=[{"url": "github.com/o/game"}])
    admin.request("PUT", "/api/fleet/secrets/GH_TOKEN", body={"value": TOKEN})
    for number in range(1, PULL_REQUESTS + 1):
        head = f"{number:040x}"
        link = hub.add(f"work-{number}", head, mergeable=True)["html_url"]
        hub.lists["check-runs", head] = [{"name": "test", "status": "completed", "conclusion": "success"}]
        post(admin, "tasks", id=f"t{number}", title="Work", channel="game", pr_url=link)
        post(bot, f"tasks/t{number}/submit")
    bot.request("PUT", "/api/me/standby", body={"launcher": "1", "pool": True, "watch": ["all"]})
    forge = {"kind": "github", "url": forge_url, "secret": "GH_TOKEN"}
    admin.request("PATCH", "/api/projects/game", body={"delivery": {"forge": forge}})

    def turns() -> int:
        post(bot, "turns/next", launcher="1")
        return len(admin.request("GET", "/api/turns")["turns"])

    return turns
