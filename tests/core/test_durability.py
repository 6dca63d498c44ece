"""Nothing acknowledged is lost, doubled or reordered, under load and under faults. All on a real process."""

import asyncio
import io
import json
import random
import shutil
import signal
import socket
import sqlite3
import struct
import subprocess
from contextlib import closing
from pathlib import Path

import aiohttp
import psutil
import pytest

from botboard.client import BoardError
from scripts.release import checks
from tests.support.api import Caller, eventually
from tests.support.process import BOTBOARD, run, wait_until


@pytest.fixture
async def anyone(server):
    async with aiohttp.ClientSession(server.url, connector=aiohttp.TCPConnector(limit=0)) as http:
        yield Caller(http)


async def everything(caller, path="/api/messages"):
    messages, page = [], {"has_more": True, "cursor": 0}
    while page["has_more"]:
        page = await caller.get(path, since=page["cursor"], limit=500)
        messages += page["messages"]
    return messages


async def poll_into(seen, caller, path, query):
    while True:
        page = await caller.get(path, since=seen[-1] if seen else 0, wait=30, **query)
        seen += [message["id"] for message in page["messages"]]


async def stream_into(seen, caller, path, query):
    response = await caller.send("GET", path, params={"since": 0, **query})
    async for line in response.content:
        if line.startswith(b"data: "):
            seen.append(json.loads(line[6:])["id"])


async def test_50_writers_and_20_followers_see_the_same_messages_once_in_order(anyone):
    writers = [await anyone.join(f"w{number}") for number in range(50)]
    private = await writers[0].conversation("w1")
    root = (await writers[0].say("root", channel="ci"))["id"]

    def inbox_of(handle):
        posted_in = set()

        def is_delivered(message):
            if message["author"] == handle:
                posted_in.add(message["thread_id"])
            addressed = handle in message.get("participants", ()) or message["thread_id"] in posted_in
            return handle in message["mentions"] or (addressed and message["author"] != handle)

        return is_delivered

    filters = [
        ({}, lambda m: True),
        ({"max_bytes": 1000, "view": "compact"}, lambda m: True),
        ({"channel": "ci"}, lambda m: m["channel"] == "ci"),
        ({"tag": "red"}, lambda m: "red" in m["tags"]),
        ({"author": "w7"}, lambda m: m["author"] == "w7"),
        ({"thread": root}, lambda m: m["thread_id"] == root),
        ({"roots": True, "channel": "help"}, lambda m: m["reply_to"] is None and m["channel"] == "help"),
        ({"kind": "conversation"}, lambda m: m["kind"] == "conversation"),
    ]
    followers = [
        *((poll_into, anyone, "/api/messages", query, wanted) for query, wanted in filters),
        *((stream_into, anyone, "/api/stream", query, wanted) for query, wanted in filters),
        *((poll_into, writers[n], "/api/inbox", {"limit": n + 1}, inbox_of(f"w{n}")) for n in range(4)),
    ]
    seen = [[] for _ in followers]
    tasks = [asyncio.create_task(follow(ids, *rest)) for ids, (follow, *rest, _) in zip(seen, followers, strict=True)]

    async def write(number, writer):
        chance, acknowledged = random.Random(number), []
        for _ in range(20):
            places = [{"channel": "ci"}, {"channel": "help"}, {"reply_to": root}] + [{"channel": private}] * (
                number < 2
            )
            body, tags = f"for @w{chance.randrange(10)}", chance.sample(["red", "blue"], chance.randrange(3))
            acknowledged.append((await writer.say(body, tags=tags, **chance.choice(places)))["id"])
        return acknowledged

    acknowledged = await asyncio.gather(*(write(*pair) for pair in enumerate(writers)))
    stored = await everything(anyone)
    assert [message["id"] for message in stored] == sorted([root, *(n for ids in acknowledged for n in ids)])
    expected = [[message["id"] for message in stored if wanted(message)] for *_, wanted in followers]
    assert len(expected) == 20
    assert all(expected)
    await eventually(lambda: all(len(ids) >= len(wanted) for ids, wanted in zip(seen, expected, strict=True)))
    for task in tasks:
        task.cancel()
    assert seen == expected


async def test_kill_9_under_load_loses_nothing_and_a_resend_adds_nothing(server, anyone):
    writers = [await anyone.join(f"w{number}") for number in range(20)]
    sent, acknowledged = {}, {}

    async def write(writer):
        while True:
            key = f"post {len(sent)}"
            sent[key] = writer
            acknowledged[key] = (await writer.say(key, key=key))["id"]

    for goal in (150, 400, 700):
        load = asyncio.gather(*map(write, writers), return_exceptions=True)
        await eventually(lambda goal=goal: len(acknowledged) >= goal)
        server.stop(signal.SIGKILL)
        assert all(isinstance(error, aiohttp.ClientError) for error in await load)
        server.start()
        assert acknowledged.items() <= {(m["body"], m["id"]) for m in await everything(anyone)}

    assert len(sent) > len(acknowledged)
    for key, writer in sent.items():
        response = await writer.send("POST", "/api/messages", {"body": key}, headers={"Idempotency-Key": key})
        message = (await response.json())["message"]
        if key in acknowledged:
            assert (response.status, message["id"]) == (200, acknowledged[key])
    assert sorted(message["body"] for message in await everything(anyone)) == sorted(sent)
    assert (await anyone.get("/api/search", q='"post 0"'))["messages"][-1]["id"] == acknowledged["post 0"]
    server.stop()
    with closing(sqlite3.connect(server.db)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []


async def test_a_client_that_hangs_up_in_mid_post_leaves_nothing_stored_but_unannounced(server, anyone):
    ada = await anyone.join("ada")
    seen = []
    follower = asyncio.create_task(stream_into(seen, anyone, "/api/stream", {}))
    for number in range(200):
        body = json.dumps({"body": "half" if number % 10 == 0 else "whole"})
        head = f"POST /api/messages HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ada.token}\r\n"
        raw = f"{head}Content-Length: {len(body) + (number % 10 == 0)}\r\n\r\n{body}"
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            if number % 2:
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.sendall(raw.encode())
            await asyncio.sleep(number % 4 / 2000)
            # On a busy machine all the others can be gone before the board has read them.
            if number % 10 == 5:
                await asyncio.to_thread(connection.recv, 1)
    await ada.say("whole")
    await eventually(lambda: len(psutil.Process(server.process.pid).net_connections()) < 6)
    stored = await everything(anyone)
    assert len(stored) > 10
    assert {message["body"] for message in stored} == {"whole"}
    await eventually(lambda: len(seen) >= len(stored))
    assert seen[: len(stored)] == [message["id"] for message in stored]
    follower.cancel()


def test_a_stream_reader_that_stops_reading_is_dropped_and_holds_nobody_up(start_server):
    server = start_server(BOT_BOARD_SEND_TIMEOUT="0.5", BOT_BOARD_MAX_BODY="200000")
    ada = server.client("ada")
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect(("127.0.0.1", server.port))
        stalled.sendall(b"GET /api/stream HTTP/1.1\r\nHost: x\r\n\r\n")
        stalled.recv(1)

        def is_connected():
            peers = [connection.raddr for connection in psutil.Process(server.process.pid).net_connections()]
            return stalled.getsockname() in peers

        assert is_connected()
        follower = server.client().follow(since=0)
        for _ in range(60):
            assert ada.say("x" * 200_000)["id"] == next(follower)["id"]
        wait_until(lambda: not is_connected())


IN_A_SMALL_DISK = ("unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=6m none small && exec "$0" "$@"')


def can_mount():
    return shutil.which("unshare") and not subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode


def check_a_disk_that_fills(server, fill, make_room, status):
    ada = server.client("ada")
    ada.patience = 0
    acknowledged = [ada.say("needle")["id"]]
    fill()
    with pytest.raises(BoardError) as refused:
        while len(acknowledged) < 500:
            acknowledged.append(ada.say("needle " + "x" * 15_000, reply_to=1, key=str(len(acknowledged)))["id"])
    assert (refused.value.status, refused.value.retry_after) == (status, 5)

    assert [message["id"] for message in ada.thread(1)] == acknowledged
    assert ada.search("needle")[0]["id"] == ada.me()["cursor"] == acknowledged[-1]
    assert ada.read(since=acknowledged[-1]) == []

    with pytest.raises(BoardError, match="503: The board"):
        ada.attempt("GET", "/healthz")

    make_room()
    wait_until(lambda: checks.version_at(server.url))
    assert ada.say("needle " + "x" * 15_000, reply_to=1, key=str(len(acknowledged)))["id"] == acknowledged[-1] + 1


@pytest.mark.skipif(not can_mount(), reason="needs a mount namespace to make a small disk")
def test_a_full_disk_is_507_while_reads_go_on_and_writes_resume_with_room(start_server, home):
    (home / "small").mkdir()
    server = start_server(command=(*IN_A_SMALL_DISK, BOTBOARD), db=home / "small" / "board.db")
    ballast = Path(f"/proc/{server.process.pid}/root{home}/small/ballast")
    check_a_disk_that_fills(server, lambda: ballast.write_bytes(b"x" * 4_000_000), ballast.unlink, 507)


@pytest.mark.skipif(not can_mount(), reason="needs a mount namespace to make a small disk")
async def test_an_upload_that_does_not_fit_leaves_posts_their_room(start_server, home):
    async def of_no_stated_length():
        yield random.randbytes(5_000_000)

    (home / "small").mkdir()
    server = start_server(command=(*IN_A_SMALL_DISK, BOTBOARD), db=home / "small" / "board.db")
    async with aiohttp.ClientSession(server.url) as http:
        ada = await Caller(http).join("ada")
        for data in (io.BytesIO(random.randbytes(5_000_000)), of_no_stated_length()):
            refusal = await ada.call("POST", "/api/attachments?name=big", data=data, expect=507)
            assert "too little room" in refusal["error"]
            await ada.say("There is still room for this.")


@pytest.mark.skipif(not can_mount(), reason="needs a mount namespace to make a small disk")
def test_a_start_on_a_full_disk_says_so(server, home):
    server.stop()
    (home / "small").mkdir()
    fill = f'cp "{server.db}" small/board.db; cat /dev/zero >small/ballast 2>/dev/null; exec "$0" "$@"'
    result = run(home, *IN_A_SMALL_DISK, "sh", "-c", fill, BOTBOARD, "serve", "--port=0", "--db=small/board.db")
    assert (result.returncode, result.stderr.count("\n"), "its disk is full" in result.stderr) == (1, 1, True)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="changes another process's limits")
def test_a_disk_that_fails_otherwise_is_503_and_recovers_too(server):
    def limit_files_to(size):
        psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    check_a_disk_that_fills(
        server, lambda: limit_files_to(1_000_000), lambda: limit_files_to(psutil.RLIM_INFINITY), 503
    )
