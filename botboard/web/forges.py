"""Running the watcher of pull requests for as long as the application does."""

import asyncio
from collections.abc import AsyncIterator

import aiohttp
from aiohttp import web

from botboard.forges.watcher import Watcher
from botboard.web.keys import BOARD

WATCHER = web.AppKey("watcher", Watcher)


async def running(app: web.Application) -> AsyncIterator[None]:
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as session:
        app[WATCHER] = Watcher(app[BOARD], session)
        watching = asyncio.create_task(app[WATCHER].run())
        yield
        watching.cancel()
        await asyncio.wait([watching])
