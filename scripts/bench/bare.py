"""The floor: aiohttp alone. Given a file after the port, it overwrites that and syncs for each post."""

import asyncio
import os
import sys

import uvloop
from aiohttp import web

readers: dict[str, set[web.StreamResponse]] = {}
log = os.open(sys.argv[2], os.O_WRONLY | os.O_CREAT) if sys.argv[2:] else None
sync = getattr(os, "fdatasync", os.fsync)


async def publish(request: web.Request) -> web.Response:
    line = await request.read() + b"\n"
    if log:
        os.pwrite(log, line, 0)
        sync(log)
    for reader in list(readers.get(request.match_info["topic"], ())):
        await reader.write(line)
    return web.Response(body=line)


async def subscribe(request: web.Request) -> web.StreamResponse:
    response = web.StreamResponse()
    await response.prepare(request)
    subscribed = readers.setdefault(request.match_info["topic"], set())
    subscribed.add(response)
    try:
        await asyncio.Event().wait()
    finally:
        subscribed.remove(response)
    return response


if __name__ == "__main__":
    app = web.Application()
    app.add_routes([web.post("/{topic}", publish), web.get("/{topic}/json", subscribe)])
    web.run_app(
        app,
        host="127.0.0.1",
        port=int(sys.argv[1]),
        loop=uvloop.new_event_loop(),
        backlog=4096,
        access_log=None,
        handler_cancellation=True,
        shutdown_timeout=0.1,
    )
