import asyncio
import json

import aiohttp
import pytest

from botboard.api import stream
from tests.support.api import eventually


async def next_event(response):
    """The fields of the next block that has any."""
    while True:
        lines = (await response.content.readuntil(b"\n\n")).decode().splitlines()
        assert lines, "the stream ended"
        if fields := dict(line.split(": ", 1) for line in lines if line and not line.startswith(":")):
            return fields


async def next_message(response):
    while (event := await next_event(response)).get("event") != "message":
        pass
    message = json.loads(event["data"])
    assert event["id"] == str(message["id"])
    return message


async def test_a_stream_starts_now_and_says_where_that_is(board, ada):
    await ada.say("before")
    response = await board.send("GET", "/api/stream")
    assert response.content_type == "text/event-stream"
    assert (await next_event(response))["id"] == "1"
    posted = await ada.say("one\n\nevent: forged\ndata: x")
    assert await next_message(response) == posted


async def test_last_event_id_overrides_since_and_filters_apply(board, ada):
    for number in range(1, 7):
        await ada.say("x" * 15_000, channel="ci" if number % 2 == 0 else "help")
    response = await board.send("GET", "/api/stream?since=0&channel=ci", headers={"Last-Event-ID": "2"})
    await ada.say("live", channel="help")
    await ada.say("live", channel="ci")
    assert [(await next_message(response))["id"] for _ in range(3)] == [4, 6, 8]
    await board.call("GET", "/api/stream", headers={"Last-Event-ID": "abc"}, expect=422)


async def test_a_stream_can_be_compact(board, ada):
    await ada.say("first\nsecond")
    response = await board.send("GET", "/api/stream?since=0&view=compact")
    assert (await next_message(response))["preview"] == "first"


async def test_a_stream_points_out_a_cursor_that_is_ahead(board):
    response = await board.send("GET", "/api/stream?since=50")
    await next_event(response)
    assert (await next_event(response))["event"] == "cursor_ahead"


async def test_a_quiet_stream_has_a_heartbeat_that_keeps_its_reader_present(board, ada, clock, monkeypatch):
    monkeypatch.setattr(stream, "HEARTBEAT_SECONDS", 0.01)
    response = await ada.send("GET", "/api/stream")
    await response.content.readuntil(b": waiting\n\n")
    clock.advance(1000)
    await eventually(lambda: list(board.runtime.presence.last_seen().unsaved.values()) == [clock.now()])


async def test_rotating_a_token_ends_its_stream(board, ada, bob):
    response = await ada.send("GET", "/api/stream")
    await next_event(response)
    await ada.post("/api/me/rotate")
    await bob.say("not for the old token")
    assert await response.read() == b""


@pytest.mark.parametrize("version", [aiohttp.HttpVersion10, aiohttp.HttpVersion11], ids=["unchunked", "chunked"])
async def test_live_messages_follow_stored_ones_once_and_in_order(board, ada, version):
    await ada.say("stored")
    async with aiohttp.ClientSession(version=version) as http, http.get(f"{board.url}/api/stream?since=0") as response:
        for _ in range(3):
            await board.parked()
            await asyncio.gather(*(ada.say("live") for _ in range(4)))
        await ada.say("last")
        assert [(await next_message(response))["id"] for _ in range(14)] == list(range(1, 15))
