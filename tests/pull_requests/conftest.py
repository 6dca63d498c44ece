import asyncio

import pytest

from botboard.core.clock import MINUTE
from botboard.forges.client import Pace
from botboard.forges.follower import Follower
from botboard.forges.github import GitHub as Adapter
from botboard.web.forges import WATCHER
from scripts.bench.github import TOKEN, GitHub
from tests.delivery.by_hand import HEAD, configure, start
from tests.projects.support import create_project
from tests.pull_requests.support import add, submit
from tests.support.webhooks import SECRET


@pytest.fixture
def looks_by_itself():
    """Most tests say when the board looks, with `look`, and a look of its own would race their steps."""
    return False


@pytest.fixture
async def hub(pat, ada, clock, aiohttp_server, monkeypatch, looks_by_itself):
    monkeypatch.setattr(Adapter, "PACE", Pace(Adapter.PACE.per_minute, 0))
    if not looks_by_itself:
        monkeypatch.setattr(Follower, "run", lambda _: asyncio.sleep(0))
    made = GitHub(clock.now)
    made.url = str((await aiohttp_server(made.application())).make_url("/api/v3"))
    made.heads["botboard/t"] = HEAD
    await create_project(pat, repositories=[{"url": "https://github.com/o/game"}])
    for name, value in {"GH_TOKEN": TOKEN, "HOOK_SECRET": SECRET}.items():
        await pat.call("PUT", f"/api/fleet/secrets/{name}", {"value": value})
    forge = {"kind": "github", "url": made.url, "secret": "GH_TOKEN", "webhook_secret": "HOOK_SECRET"}
    await configure(pat, mode="pull_request", review="none", forge=forge)
    await start(ada)
    return made


@pytest.fixture
def look(board, clock):
    async def after(seconds=5 * MINUTE):
        follower = await board.http.app[WATCHER].follower("game")
        await follower.settle()
        clock.advance(seconds)
        await follower.settle()

    return after


@pytest.fixture
async def pull(hub, pat, ada, look):
    await add(pat)
    await submit(ada)
    await look()
    hub.pulls[1]["mergeable"] = True
    return hub.pulls[1]
