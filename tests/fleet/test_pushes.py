import asyncio
import json
import os
import subprocess
import urllib.request

import pytest
from aiohttp import web

from tests.support.api import ADMIN_KEY, eventually
from tests.support.process import environment, free_port, program, wait_until


@pytest.fixture
async def webhook(aiohttp_server):
    async def take(request):
        hook.requests.append((request.headers.get("Authorization"), await request.json()))
        await hook.is_open.wait()
        return web.Response(status=hook.statuses.pop(0) if hook.statuses else 200, headers={"Location": "/elsewhere"})

    app = web.Application()
    app.router.add_post("/{path}", take)
    hook = await aiohttp_server(app)
    hook.requests, hook.statuses, hook.is_open = [], [], asyncio.Event()
    hook.is_open.set()
    return hook


def told(request):
    return [item["text"] for item in request[1]["items"]]


async def test_what_joins_is_batched_retried_and_in_no_requests_way(start_board, webhook, tmp_path):
    board = await start_board(push_delay=0.05)
    pat, ada = await board.join_as_admin("pat"), await board.join("ada")
    await ada.post("/api/asks", 201, body="before")
    target = {"url": str(webhook.make_url("/secret-path")), "format": "json", "token": "secret-token"}
    assert "secret" not in json.dumps(await pat.call("PUT", "/api/push", target))
    webhook.statuses += [500, 302]
    webhook.is_open.clear()
    await ada.post("/api/asks", 201, body="one")
    await eventually(lambda: webhook.requests)
    for body in ("two", "withdrawn"):
        await ada.post("/api/asks", 201, body=body)
    await ada.post("/api/asks/4/withdraw")
    webhook.is_open.set()
    await eventually(lambda: len(webhook.requests) == 3)
    assert (webhook.requests[2][0], told(webhook.requests[2])) == (
        "Bearer secret-token",
        ["ada asks: one", "ada asks: two"],
    )
    await ada.post("/api/asks", 201, body="three")
    await eventually(lambda: len(webhook.requests) == 4)
    assert (told(webhook.requests[3]), (await pat.get("/api/push"))["problem"]) == (["ada asks: three"], None)
    assert not any(b"secret-" in path.read_bytes() for path in tmp_path.glob("board.db-wal"))


async def test_the_switch_and_bad_addresses(start_board, webhook):
    pat = await (await start_board(push=False)).join_as_admin("pat")
    for url in ("ftp://x/y", "https://me:pw@x/y", "https://x", "http://x/a b", "http://[/"):
        await pat.call("PUT", "/api/push", {"url": url}, expect=422)
    await pat.post("/api/push/test", 409)
    await pat.call("PUT", "/api/push", {"url": str(webhook.make_url("/topic"))})
    assert ((await pat.post("/api/push/test"))["problem"], webhook.requests) == ("BOT_BOARD_PUSH is off", [])


def test_a_real_ntfy_is_told_after_an_outage_and_a_restart(start_server, home):
    ntfy_program, address = program("ntfy"), f"127.0.0.1:{free_port()}"
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY, BOT_BOARD_PUSH_DELAY="0.1")
    pat = server.client("pat", kind="human")
    pat.request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
    pat.request("PUT", "/api/push", body={"url": f"http://{address}/night"})
    server.client("ada").request("POST", "/api/asks", body={"body": "删除吗?\rPriority: 5"})
    assert "was not reached" in wait_until(lambda: pat.request("GET", "/api/push")["problem"])
    server.stop()
    command = [ntfy_program, "serve", "--listen-http", address, "--config", os.devnull]
    with subprocess.Popen(command, env=environment(home), stderr=subprocess.DEVNULL) as ntfy:
        try:
            server.start()
            wait_until(lambda: pat.request("GET", "/api/push")["last_sent_at"])
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            (push,) = map(
                json.loads, wait_until(lambda: direct.open(f"http://{address}/night/json?poll=1").readlines())
            )
        finally:
            ntfy.terminate()
    assert (push["title"], push["message"]) == ("bot_board: 1 thing needs you", "ada asks: 删除吗? Priority: 5")
    assert (push["click"], "night" in server.log) == (f"{server.url}/admin", False)
