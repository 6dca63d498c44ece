import asyncio

import pytest

from botboard.store.messages import reading
from tests.core.gate import Gate
from tests.support.api import bodies, eventually, ids


async def test_a_woken_reader_gets_what_a_query_would_give(board, ada, bob):
    slug = await ada.conversation("bob")
    for view in ("full", "compact"):
        since = (await board.get("/api/stats"))["cursor"]
        parked = await board.park(bob, "/api/messages", since=since, view=view)
        await ada.say("@bob look", channel=slug, tags=["b", "a"], meta={"n": [1]})
        assert await parked == await bob.get("/api/messages", since=since, view=view)


async def test_a_woken_reply_has_the_headers_of_any_other_and_keeps_its_connection(board, ada):
    waiting = asyncio.create_task(board.send("GET", "/api/messages?wait=30"))
    await board.parked()
    await ada.say("hi")
    woken, plain = await waiting, await board.send("GET", "/api/messages")
    assert {**woken.headers, "Date": "", "Server": ""} == {**plain.headers, "Date": "", "Server": ""}
    assert await woken.read() == await plain.read()


@pytest.mark.parametrize(
    ("request_line", "closes"),
    [("GET {} HTTP/1.1\r\n", False), ("GET {} HTTP/1.1\r\nConnection: close\r\n", True), ("GET {} HTTP/1.0\r\n", True)],
)
async def test_a_woken_reader_is_answered_once_in_its_own_http(board, ada, request_line, closes):
    reader, writer = await asyncio.open_connection(board.http.host, board.http.port)
    writer.write((request_line.format("/api/messages?wait=30") + "Host: localhost\r\n\r\n").encode())
    await board.parked()
    await ada.say("hi")
    received = await reader.readuntil(b'"board_cursor":1}')
    if not closes:
        writer.write(b"GET /api/stats HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
    received += await reader.read()
    assert received.count(b" 200 OK") == (1 if closes else 2)
    writer.close()


async def test_a_reader_wakes_without_a_query_and_only_for_its_own_feed(board, ada, bob, monkeypatch):
    parked = await board.park(board, "/api/messages", channel="ci", author="bob", roots=True)
    monkeypatch.setattr(reading, "page", None)
    await ada.say("another author", channel="ci")
    await bob.say("another channel")
    await bob.say("a reply", reply_to=1)
    await bob.say("this one", channel="ci")
    assert bodies(await parked) == ["this one"]


async def test_one_commit_of_many_posts_is_paged_like_any_list(board, ada):
    await ada.say("warm up")
    oldest = await board.park(board, "/api/messages", since=1, limit=2)
    newest = await board.park(board, "/api/messages", since=1, limit=2, order="desc")
    await board.at_rest()
    with Gate() as gate:
        held = board.runtime.db.write(gate.hold)
        await gate.reached()
        posts = asyncio.gather(*(ada.say(str(number)) for number in range(5)))
        await eventually(lambda: board.runtime.db.writer.waiting == 5)
    await asyncio.gather(held, posts)
    assert [(ids(page), page["has_more"]) for page in (await oldest, await newest)] == [([2, 3], True), ([6, 5], True)]


async def test_a_post_between_the_query_and_the_parking_wakes_the_reader(board, ada, monkeypatch):
    await ada.say("makes the reader query", channel="ci", tags=["t"])
    gate, real_page = Gate(), reading.page

    def slow_page(*arguments):
        page = real_page(*arguments)
        gate.hold()
        return page

    monkeypatch.setattr(reading, "page", slow_page)
    with gate:
        reader = asyncio.create_task(board.get("/api/messages", tag="t", channel="help", wait=60))
        await gate.reached()
        await ada.say("in the gap", channel="help", tags=["t"])
    assert bodies(await asyncio.wait_for(reader, 20)) == ["in the gap"]


async def test_a_post_racing_a_reader_always_reaches_it(board, ada):
    for number in range(300):
        racers = [board.get("/api/messages", since=number, wait=60), ada.say(str(number))]
        results = await asyncio.wait_for(asyncio.gather(*(racers if number % 2 else reversed(racers))), 20)
        assert ids(results[0 if number % 2 else 1]) == [number + 1]


async def test_a_wait_beyond_the_ceiling_is_clamped_and_times_out_empty(start_board):
    board = await start_board(max_wait=0.05)
    await (await board.join("ada")).say("elsewhere")
    page = await asyncio.wait_for(board.get("/api/messages", channel="ci", wait=1e9), 20)
    assert page == {"messages": [], "view": "full", "has_more": False, "cursor": 0, "board_cursor": 1}


async def test_a_cursor_beyond_the_newest_id_is_pointed_out(board, ada):
    await ada.say("one")
    for path in ("/api/messages", "/api/inbox"):
        assert "cursor_ahead" not in await ada.get(path, since=1)
        ahead = await ada.get(path, since=2**63 - 1, wait=0.01)
        assert (ahead["cursor_ahead"], ahead["cursor"], ahead["board_cursor"]) == (True, 2**63 - 1, 1)


async def test_abandoned_polls_leave_no_waiter(board):
    polls = [await board.park(board, "/api/messages", tag=f"t{number}") for number in range(20)]
    for poll in polls:
        poll.cancel()
    await board.parked(0)
    assert board.runtime.db.messages._waiters == {}
