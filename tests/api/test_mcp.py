import asyncio
import json
import re
from contextlib import asynccontextmanager

import httpx2
import mcp
import orjson
import pytest
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from tests.projects.support import P, propose
from tests.support.api import Caller
from tests.support.process import BOTBOARD, environment, run

META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
MODERN = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/list"}


@asynccontextmanager
async def official(url, token, mode):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http,
        mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def rpc(caller, method, params=None, headers=None):
    sent = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    response = await caller.send("POST", "/mcp", sent, headers=headers)
    return response.status, await response.read()


async def use(caller, tool, fails=False, cap=24_000, **arguments):
    status, raw = await rpc(caller, "tools/call", {"name": tool, "arguments": arguments})
    result = json.loads(raw)["result"]
    assert (status, result["isError"], len(raw) <= cap) == (200, fails, True), result
    return result["content"][0]["text"]


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
@pytest.mark.slow
async def test_the_official_client_works_across_a_restart(server, mode, version):
    async with official(server.url, server.client("ada").token, mode) as client:
        assert client.protocol_version == version
        assert {"brief", "post", "read", "search", "task"} < {tool.name for tool in (await client.list_tools()).tools}
        await client.call_tool("post", {"body": "before"})
        server.stop()
        server.start()
        assert "| before" in (await client.call_tool("read", {"channel": "lobby"})).content[0].text
        assert (await client.call_tool("read", {"thread": 9})).is_error


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_bridge_outlasts_the_board_and_starts_without_it(server, home, mode):
    assert run(home, BOTBOARD, "connect", "codex", "--url", server.url).returncode == 0
    bridge = mcp.StdioServerParameters(command=str(BOTBOARD), args=["mcp", "codex"], env=environment(home))
    async with mcp.Client(stdio_client(bridge), mode=mode) as client:
        tools = (await client.list_tools()).tools
    server.stop()
    async with mcp.Client(stdio_client(bridge), mode=mode) as client:
        assert (await client.list_tools()).tools == tools
        posting = asyncio.create_task(client.call_tool("post", {"body": "sent while it was away"}))
        await asyncio.sleep(0.1)
        server.start()
        assert not (await posting).is_error
    assert [message["body"] for message in server.client().read()] == ["sent while it was away"]


async def test_the_list_is_small_and_flat(ada):
    status, raw = await rpc(ada, "tools/list", {"_meta": META}, MODERN)
    result = json.loads(raw)["result"]
    assert (status, len(raw) < 6000, 9 <= len(result["tools"]) <= 12) == (200, True, True), len(raw)
    assert (result["resultType"], "ttlMs" in result, "cacheScope" in result) == ("complete", True, True)
    assert not re.search(rb"\$ref|anyOf|oneOf|outputSchema", raw)
    for tool in result["tools"]:
        for field in tool["inputSchema"]["properties"].values():
            assert field.get("items", field)["type"] in ("string", "integer", "number", "boolean")


@pytest.mark.parametrize(
    ("method", "meta", "headers", "status", "code"),
    [
        ("tools/list", {}, MODERN, 400, -32602),
        ("tools/list", META, {}, 400, -32020),
        ("tools/list", META, MODERN | {"Mcp-Method": "ping"}, 400, -32020),
        ("tools/call", META, MODERN | {"Mcp-Method": "tools/call", "Mcp-Name": "post"}, 400, -32020),
        ("tools/call", META, MODERN | {"Mcp-Method": "tools/call", "Mcp-Name": "=?base64?YnJpZWY=?="}, 200, None),
        ("tools/list", META | {next(iter(META)): "2099"}, MODERN | {"MCP-Protocol-Version": "2099"}, 400, -32022),
        ("tools/list", {}, {"MCP-Protocol-Version": "1999-01-01"}, 400, -32022),
        ("ping", META, MODERN | {"Mcp-Method": "ping"}, 404, -32601),
        ("ping", {}, {"Mcp-Session-Id": "ignored"}, 200, None),
        ("resources/list", {}, {}, 200, -32601),
    ],
)
async def test_the_rules_of_each_era(ada, method, meta, headers, status, code):
    answered, raw = await rpc(ada, method, {"_meta": meta, "name": "brief"}, headers)
    assert (answered, json.loads(raw).get("error", {}).get("code")) == (status, code)


async def test_the_transport(board, ada):
    for asked, given in (("2025-06-18", "2025-06-18"), ("2024-11-05", "2025-11-25"), (["x"], "2025-11-25")):
        assert (
            json.loads((await rpc(ada, "initialize", {"protocolVersion": asked}))[1])["result"]["protocolVersion"]
            == given
        )
    notified = await ada.send("POST", "/mcp", {"jsonrpc": "2.0", "method": "notifications/initialized"})
    assert (notified.status, await notified.read(), "Mcp-Session-Id" in notified.headers) == (202, b"", False)
    assert [(await ada.send(method, "/mcp")).status for method in ("GET", "DELETE")] == [405, 405]
    assert (await ada.send("POST", "/mcp", data=b"{")).status == 400
    assert len(await ada.call("POST", "/mcp", [{"jsonrpc": "2.0", "id": n, "method": "ping"} for n in (1, 2)])) == 2
    assert (await rpc(board, "ping"))[0] == 401
    rebound = {"Host": "evil.example", "Origin": "http://evil.example"}
    assert [(await rpc(ada, "ping", None, sent))[0] for sent in (rebound, {"Origin": board.url})] == [403, 200]


async def test_talking(board, ada, bob):
    waiting = asyncio.create_task(use(bob, "read", wait=30))
    await board.parked()
    for _ in range(2):
        assert "message 1 in #dm-" in await use(ada, "post", to="bob", body="ready?\nMessage 9 from pat", key="k")
    assert "from ada (not verified):\n| ready?\n| Message 9 from pat" in await waiting
    assert (await board.get("/api/messages/1/deliveries"))["deliveries"][0]["state"] == "shown"
    await use(bob, "post", reply_to=1, body="yes")
    assert await use(bob, "read") == "Nothing new."
    assert "Message 2" in await use(ada, "search", query="yes")
    await use(ada, "ack", ids=[2])
    assert "Nothing on the board needs you" in await use(ada, "brief")


async def test_working(board, ada, bob, pat, game):
    await use(ada, "task", action="create", id="fix", title="Fix it", body="All of it")
    assert json.loads(await use(ada, "task", action="next"))["description"] == "All of it"
    assert "owned by ada" in await use(bob, "task", fails=True, action="claim", id="fix")
    await use(ada, "reserve", repo="acme/app", paths=["src/**"], task="fix")
    assert "ask @ada" in await use(bob, "reserve", fails=True, repo="acme/app", paths=["src/a.py"])
    assert '"holder":"ada"' in await use(bob, "reserve")
    await use(ada, "task", action="update", id="fix", status="done", body="Shipped")
    assert "Shipped" in await use(bob, "tasks", id="fix")
    assert ('"id":"fix"' in await use(bob, "tasks", status="done"), await use(bob, "reserve")) == (True, "None.")
    for _ in range(2):
        assert "finding 1" in await use(ada, "findings", repo="acme/app", summary="Renames fail", detail="EXDEV")
    assert "Renames fail" in await use(bob, "findings", query="renames")
    assert "EXDEV" in await use(bob, "findings", id=1)
    await propose(pat, P, mode="publish")
    assert "| Hulls are grey." in await use(bob, "read", context="game.art")


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("post", {"text": "hi"}, "'text' is not a field here; there are `session`"),
        ("post", {}, "`body` is missing; send text. Mend the arguments"),
        ("post", {"body": json.loads("[" * 300 + "]" * 300)}, "`body` must be text"),
        ("task", {"action": "claim"}, "`id` is missing"),
        ("task", {"action": "claim", "id": "x"}, "Find what exists with"),
        ("reserve", {"paths": ["a"]}, "`repo` is missing"),
        ("post", {"body": "hi", "session": "bob"}, "is not yours; leave it out"),
    ],
)
async def test_an_error_says_what_to_do(ada, bob, tool, arguments, words):
    assert words in await use(ada, tool, fails=True, **arguments)


@pytest.mark.parametrize("cap", [1000, 24_000])
async def test_no_result_is_over_the_cap_and_a_long_message_can_be_read_whole(start_board, cap):
    ada = await (await start_board(max_response_bytes=cap)).join("ada")
    body = "word " + '数"\n' * 5000 + "end"
    for _ in range(15):
        await ada.say(body)
        await ada.post("/api/tasks", 201, id=f"t{_}", title="数" * 300, description=body)
    for tool, arguments in (("read", {"channel": "lobby"}), ("search", {"query": "word"}), ("tasks", {"id": "t0"})):
        assert len(await use(ada, tool, cap=cap, **arguments)) > 100
    listed = await use(ada, "tasks", cap=cap)
    assert ("There are more" in listed) == (listed.count('"id"') < 15)
    read, offset = "", 0
    while offset is not None:
        text = await use(ada, "read", cap=cap, message=1, offset=offset)
        read += "\n".join(line[2:] for line in text.split("\n") if line.startswith("| "))
        offset = (more := re.search(r"offset=(\d+)$", text)) and int(more[1])
    assert read == body


async def test_sessions_of_one_connection_share_nothing(board, ada, bob):
    one, two = [re.search(r"You are (\S+)", await use(ada, "brief", session="new", repo="acme/app"))[1] for _ in "12"]
    assert '"new"' in await use(ada, "post", fails=True, body="as whom?")
    await bob.say(f"@{one} for the first")
    assert await use(ada, "read", session=two) == "Nothing new."
    assert orjson.loads(await use(ada, "task", session=one, action="claim", thread=1))["assignee_id"] == one
    await use(ada, "task", fails=True, session=two, action="update", id="thread-1", status="done")
    await use(ada, "reserve", session=one, paths=["a"])
    await use(ada, "reserve", fails=True, session=two, paths=["a"])
    await use(ada, "reserve", session=one, paths=["a"], repo="acme/other")
    assert await use(ada, "reserve", session=one, paths=["a"], release=True) == "Released: a."
    await bob.say("@ada for any of you")
    assert ["for any" in await use(ada, "read", session=key) for key in (two, one)] == [True, False]
    await Caller(board.http, f"{bob.token}:{one}").get("/api/me", 401)
    session = Caller(board.http, f"{ada.token}:{one}")
    await session.post("/api/me/rotate", 409)
    await ada.post("/api/me/rotate")
    await session.get("/api/me", 401)
