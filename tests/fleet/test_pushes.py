import asyncio
import json
import os
import subprocess
import urllib.request

import pytest
from aiohttp import web

from botboard.runtime.push_pace import Pace
from botboard.web.pushes import PUSHER
from tests.support.api import ADMIN_KEY, eventually
from tests.support.process import environment, free_port, program, wait_until


@pytest.fixture
async def webhook(aiohttp_server):
    async def take(request):
        hook.requests.append((request.headers.get("Authorization"), await request.json()))
        await hook.is_open.wait()
        return web.Response(status=hook.statuses.pop(0) if hook.statuses else 200, headers={"Location": "/elsewhere"})

    app = web.Application()
    app.router.add_post("/{path:.*}", take)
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
    assert (push["title"], push["message"]) == ("botboard: 1 thing needs you", "ada asks: 删除吗? Priority: 5")
    assert (push["click"], "night" in server.log) == (f"{server.url}/admin", False)


async def aimed(start_board, url, **settings):
    board = await start_board(**{"push_delay": 0.02} | settings)
    pat = await board.join_as_admin("pat")
    await pat.call("PUT", "/api/push", {"url": str(url), "format": "json"})
    return board, pat


async def test_the_proxy_variables_are_obeyed_but_for_this_machine(start_board, webhook, monkeypatch):
    monkeypatch.setenv("http_proxy", str(webhook.make_url("")))
    monkeypatch.setenv("no_proxy", "nothing.invalid")
    _, pat = await aimed(start_board, "http://phone.invalid/topic")
    assert ((await pat.post("/api/push/test"))["problem"], len(webhook.requests)) == (None, 1)
    monkeypatch.setenv("http_proxy", "http://me:hunter2@127.0.0.1:1")
    problem = (await pat.post("/api/push/test"))["problem"]
    assert problem == "phone.invalid was not reached: the proxy failed"
    monkeypatch.setenv("http_proxy", str(webhook.make_url("")).replace("http:", "socks5:"))
    assert ("SOCKS" in (await pat.post("/api/push/test"))["problem"], len(webhook.requests)) == (True, 1)
    await pat.call("PUT", "/api/push", {"url": str(webhook.make_url("/topic")), "format": "json"})
    assert ((await pat.post("/api/push/test"))["problem"], len(webhook.requests)) == (None, 2)


async def test_a_phones_title_counts_what_was_waiting_already(start_board, webhook):
    board = await start_board(push_delay=0.02)
    pat, ada = await board.join_as_admin("pat"), await board.join("ada")
    await ada.post("/api/asks", 201, body="First?")
    await pat.call("PUT", "/api/push", {"url": str(webhook.make_url("/night")), "format": "ntfy"})
    await ada.post("/api/asks", 201, body="Second?")
    await eventually(lambda: webhook.requests)
    assert "1 thing needs you, of 2 in all" in str(webhook.requests[0])


async def test_a_receiver_that_says_to_wait_gets_nothing_meanwhile(start_board, webhook):
    _, pat = await aimed(start_board, webhook.make_url("/topic"))
    webhook.statuses.append(429)
    for _ in range(2):
        assert "answered 429, so nothing is sent until" in (await pat.post("/api/push/test"))["problem"]
    assert len(webhook.requests) == 1


async def test_that_writes_fail_is_pushed_once_though_that_cannot_be_noted(start_board, webhook):
    board, pat = await aimed(start_board, webhook.make_url("/topic"))
    await board.runtime.db.write(lambda db: db.execute("PRAGMA query_only = ON").close())
    await pat.post("/api/messages", 503, body="hello")
    pusher = board.http.app[PUSHER]
    # The receiver has the push a moment before the board has its answer.
    await eventually(lambda: pusher._last_sent_at)
    assert "cannot write to its database" in told(webhook.requests[0])[0]
    assert await pusher._compare() == ([], 1)


def pushes_of(pace, joining_at, until):
    """When each push goes, and how many items it has."""
    waiting, sent = set(), []
    for second in range(until):
        waiting |= {second} if second in joining_at else set()
        pace.note_waiting(set(waiting), second)
        if waiting and second >= pace.due_at:
            sent.append((second, len(waiting)))
            pace.note_sent(second)
            waiting = set()
    return sent


def test_a_burst_is_one_push_and_an_hour_of_them_stays_within_the_allowance():
    assert pushes_of(Pace(10, 10), range(0, 40, 4), 100) == [(46, 10)]
    hour = pushes_of(Pace(10, 10), range(0, 3600, 5), 4000)
    assert [second for second, _ in hour[:7]] == [60, 125, 190, 255, 320, 420, 780]
    assert sum(count for _, count in hour) == 720


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [
        (429, None, 60),
        (429, "soon", 60),
        (503, " 120", 120),
        (500, None, 0),
        (429, "9" * 30, 86_400),
        (429, "Fri, 31 Dec 9999 23:59:59 GMT", 86_400),
        (429, "Thu, 01 Jan 1998 00:00:00 GMT", 0),
    ],
)
def test_retry_after_is_obeyed(status, header, seconds):
    pace = Pace(0, 10)
    pace.note_waiting({"ask:1"}, 0)
    assert pace.obey(status, header, 0) == pace.due_at == seconds
