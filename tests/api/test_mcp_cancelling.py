"""A call that its client has given up, and requests whose id is none."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from subprocess import PIPE

import pytest

from botboard.core.database.writer import MAX_BATCH
from botboard.runtime import signals
from tests.api.test_mcp import official
from tests.core.gate import Gate
from tests.support.api import eventually
from tests.support.process import BOTBOARD, environment

WAIT = {"name": "read", "arguments": {"wait": 40}}
POST = {"name": "post", "arguments": {"body": "carried out"}}
BAD_IDS = (None, True, False, 1.5, [1], {}, "x" * 201)


def request(number, params=None):
    return {"jsonrpc": "2.0", "id": number, "method": "tools/call" if params else "ping", "params": params or {}}


def cancellation(number):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": number}}


def start(caller, sent):
    return asyncio.create_task(caller.call("POST", "/mcp", sent))


async def cancel(caller, number):
    assert (await caller.send("POST", "/mcp", cancellation(number))).status == 202


async def state(board, message_id):
    return [own["state"] for own in (await board.get(f"/api/messages/{message_id}/deliveries"))["deliveries"]]


class Bridge:
    def __init__(self, process):
        self.process = process

    async def replies_to(self, *messages):
        """All that it writes up to its answer to a ping that is sent after these."""
        self.process.stdin.writelines(f"{json.dumps(sent)}\n".encode() for sent in (*messages, request("ping")))
        replies = []
        while (reply := json.loads(await self.process.stdout.readline()))["id"] != "ping":
            replies.append(reply)
        return replies


@asynccontextmanager
async def bridge_to(url, token, home):
    variables = environment(home, BOT_BOARD_URL=url, BOT_BOARD_TOKEN=token)
    process = await asyncio.create_subprocess_exec(BOTBOARD, "mcp", stdin=PIPE, stdout=PIPE, stderr=PIPE, env=variables)
    try:
        yield Bridge(process)
        process.stdin.close()
        assert await process.communicate() == (b"", b"")
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_ends_a_wait(board, ada, bob, mode):
    async with official(board.url, ada.token, mode) as client:
        waiting = asyncio.create_task(client.call_tool(**WAIT))
        await board.parked()
        waiting.cancel()
        await board.parked(0)
        sent = await bob.say("@ada too late")
        await client.call_tool("ack", {"ids": [9]})
        assert await state(board, sent["id"]) == ["queued"]


async def test_a_cancellation_ends_its_own_callers_calls_of_that_id_and_no_other(board, ada, bob):
    ended = [start(ada, request(0, WAIT)) for _ in range(2)]
    others = [start(ada, request("0", WAIT)), start(ada, request(1, WAIT)), start(bob, request(0, WAIT))]
    await board.parked(5)
    for number in (None, True, 1.0, [1], 7, 0):
        await cancel(ada, number)
    assert [(reply["id"], reply["error"]["code"]) for reply in await asyncio.gather(*ended)] == [(0, -32800)] * 2
    others.append(start(ada, request(0, WAIT)))
    await board.parked(4)
    await (await board.join("eve")).say("@ada @bob news")
    assert ["news" in reply["result"]["content"][0]["text"] for reply in await asyncio.gather(*others)] == [True] * 4


async def test_a_batch_goes_on_in_order_without_its_cancelled_calls(board, ada):
    later = {"name": "post", "arguments": {"body": "later"}}
    batch = start(ada, [request(number, params) for number, params in enumerate((WAIT, POST, later))])
    await board.parked()
    await cancel(ada, 1)
    assert (await board.get("/api/messages"))["messages"] == []
    await cancel(ada, 0)
    assert [(reply["id"], "result" in reply) for reply in await batch] == [(0, False), (1, False), (2, True)]
    assert [message["body"] for message in (await board.get("/api/messages"))["messages"]] == ["later"]


@pytest.mark.parametrize("how", ["notification", "hanging up"])
@pytest.mark.parametrize("params", [WAIT, {"name": "ask", "arguments": {"id": 1, "wait": 40}}], ids=["read", "ask"])
async def test_a_result_that_was_ready_and_never_sent_is_not_marked(board, ada, pat, params, how):
    await ada.post("/api/asks", 201, body="May I?")
    db, call = board.runtime.db, start(ada, request(1, params))
    await eventually(lambda: db.messages.waiting + db.changes.waiting_on(signals.of_ask(1)) == 1)
    await board.at_rest()
    with Gate() as before, Gate() as after:
        # The writer is held again as soon as it has stored the answer, so that the call's mark has to queue.
        db.write(before.hold)
        await before.reached()
        answering = asyncio.create_task(pat.post("/api/asks/1/answer", body="Yes"))
        await eventually(lambda: db.writer.waiting == 1)
        for _ in range(MAX_BATCH - 1):
            db.write(lambda _: None)
        db.write(after.hold)
        before.__exit__()
        await after.reached()
        await eventually(lambda: db.writer.waiting)
        if how == "notification":
            await cancel(ada, 1)
            assert (await call)["error"]["code"] == -32800
        else:
            connections = len(board.http.server.runner.server.connections)
            call.cancel()
            await eventually(lambda: len(board.http.server.runner.server.connections) < connections)
    answer = (await answering)["ask"]["answer_id"]
    await db.write(lambda _: None)
    assert await state(board, answer) == ["queued"]


async def test_the_board_carries_out_nothing_under_a_bad_id(board, ada):
    for number in BAD_IDS:
        response = await ada.send("POST", "/mcp", request(number, POST))
        reply = await response.json()
        assert (response.status, reply["id"], reply["error"]["code"]) == (400, None, -32600)
    assert (await board.get("/api/messages"))["messages"] == []


async def test_the_bridge_ends_a_cancelled_wait_and_writes_no_reply(board, ada, bob, home):
    async with bridge_to(board.url, ada.token, home) as bridge:
        assert await bridge.replies_to(request(0, WAIT), request("0", WAIT)) == []
        await board.parked(2)
        assert await bridge.replies_to(cancellation(0), cancellation(7), cancellation(None)) == []
        await board.parked(1)
        assert await bridge.replies_to(cancellation("0"), request(1, WAIT), cancellation(1)) == []
        await board.parked(0)
        sent = await bob.say("@ada too late")
    assert await state(board, sent["id"]) == ["queued"]


async def test_the_bridge_stops_trying_a_cancelled_call_and_refuses_bad_ids_by_itself(server, home):
    ada = server.client("ada")
    server.stop()
    async with bridge_to(server.url, ada.token, home) as bridge:
        refused = await bridge.replies_to(*(request(number, POST) for number in BAD_IDS), [request(1, POST)])
        assert [(reply["id"], reply["error"]["code"]) for reply in refused] == [(None, -32600)] * (len(BAD_IDS) + 1)
        wanted = {"name": "post", "arguments": {"body": "wanted"}}
        assert await bridge.replies_to(request(1, POST), request(2, wanted)) == []
        assert await bridge.replies_to(cancellation(1)) == []
        server.start()
        assert json.loads(await bridge.process.stdout.readline())["id"] == 2
    assert [message["body"] for message in ada.read()] == ["wanted"]
