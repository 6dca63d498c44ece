import asyncio
import hashlib
import json
import random
import sqlite3
import tracemalloc
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botboard.core import masking
from botboard.core.clock import DAY
from botboard.store.messages.attachments import CHUNK_BYTES, MAX_UNATTACHED
from tests.pages.support import Visitor
from tests.support.api import Caller, eventually
from tests.support.files import PNG, download, upload


def stored(board, sql):
    with closing(sqlite3.connect(board.runtime.db.path)) as db:
        return db.execute(sql).fetchone()[0]


def chunk_count(board):
    return stored(board, "SELECT count(*) FROM attachment_chunks")


async def tool(caller, name, **arguments):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    raw = await (await caller.send("POST", "/mcp", call)).read()
    assert len(raw) <= 24_000
    return json.loads(raw)["result"]["content"][0]["text"]


@pytest.mark.parametrize("size", [0, 1, CHUNK_BYTES, 2 * CHUNK_BYTES + 7])
async def test_a_file_comes_back_as_it_was_wherever_its_message_is_read(board, ada, bob, size):
    content = random.Random(size).randbytes(size)
    file = await upload(ada, "core.bin", content)
    assert (file["name"], file["size"], file["url"]) == ("core.bin", size, f"/api/attachments/{file['id']}")
    waiting = await board.park(bob, "/api/inbox")
    posted = await ada.say("@bob it crashed", attachments=[file["id"], file["id"]])
    copies = [posted, (await waiting)["messages"][0], (await board.get("/api/messages", view="compact"))["messages"][0]]
    assert [own["attachments"] for own in copies] == [[file]] * 3
    assert await download(board, file) == content


@pytest.mark.parametrize(
    ("name", "content", "kind", "disposition"),
    [
        ("a.html", b"<!doctype html><script>alert(1)</script>", "text/plain; charset=utf-8", "attachment"),
        (
            "a.svg",
            b'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>',
            "text/plain; charset=utf-8",
            "attachment",
        ),
        ("a.png", b"<?xml version='1.0'?><html/>", "text/plain; charset=utf-8", "attachment"),
        ("a.js", b"alert(1)", "text/plain; charset=utf-8", "attachment"),
        ("a.pdf", b"%PDF-1.7", "application/octet-stream", "attachment"),
        ("a.htm", "<script>alert(1)</script>".encode("utf-16"), "application/octet-stream", "attachment"),
        ("a.html", PNG + b"<script>alert(1)</script>", "image/png", "inline"),
        ("a", b"GIF89a=1;alert(1)", "image/gif", "inline"),
    ],
)
async def test_only_its_bytes_say_what_a_file_is_and_none_is_a_page(ada, name, content, kind, disposition):
    file = await upload(ada, name, content, headers={"Content-Type": "text/html"})
    headers = (await ada.send("GET", file["url"])).headers
    assert (headers["Content-Type"], headers["Content-Disposition"].partition(";")[0]) == (kind, disposition)
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert headers["Content-Security-Policy"].startswith("sandbox; default-src 'none'")


async def test_a_name_stays_text_in_a_header_and_on_a_page(board, ada, bob):
    file = await upload(
        ada, '../..\\x/"a"\r\nSet-Cookie: <b>`@bob`\u202eé.log', b"<img src=x>\n\x1b[31mred\n" + b"more\n" * 9
    )
    assert file["name"] == "\"a\" Set-Cookie: <b>'@bob' é.log"
    headers = (await ada.send("GET", file["url"])).headers
    assert headers["Content-Disposition"].startswith('attachment; filename="_a__Set-Cookie___b___bob___.log"; ')
    message = await ada.say("", attachments=[file["id"]])
    assert (message["body"], message["mentions"]) == (f"`{file['name']}`", [])
    page = await Visitor(board.http).page("/t/1")
    assert "<pre>&lt;img src=x&gt;\nred\nmore\nmore\nmore\nmore</pre>" in page
    assert "<b>'@bob" not in page and "&lt;b&gt;" in page
    for name in ("", "a/", "..", "é" * 101):
        assert "`name`" in (await upload(ada, name, b"x", expect=422))["error"]


async def test_a_post_takes_only_its_authors_unused_uploads(ada, bob):
    ids = [(await upload(ada, f"{number}.log", b"x"))["id"] for number in range(11)]
    assert "takes 10" in (await ada.say("x", attachments=ids, expect=422))["error"]
    await bob.say("mine now", attachments=ids[:1], expect=403)
    await ada.say("x", attachments=[ids[0], "nothing"], expect=404)
    await bob.call("DELETE", f"/api/attachments/{ids[10]}", expect=403)
    await ada.call("DELETE", f"/api/attachments/{ids[10]}")
    first = await ada.say("x", attachments=ids[:10], key="k")
    assert await ada.say("x", attachments=ids[:10], key="k", expect=200) == first
    await ada.say("x", attachments=ids[:9], key="k", expect=409)
    assert "on message 1" in (await ada.say("again", attachments=ids[:1], expect=409))["error"]
    await ada.call("DELETE", f"/api/attachments/{ids[0]}", expect=409)
    await ada.say("", expect=422)


async def test_an_upload_that_is_sent_again_is_stored_once(board, ada):
    key = {"Idempotency-Key": "k"}
    first = await upload(ada, "a.bin", b"\0one", headers=key)
    assert await upload(ada, "a.bin", b"\0one", headers=key, expect=200) == first
    await upload(ada, "a.bin", b"\0two", headers=key, expect=409)
    assert chunk_count(board) == 1


async def test_each_limit_is_named_and_leaves_nothing_behind(start_board):
    board = await start_board(attachment_megabytes=1, attachments_total_megabytes=2)
    ada = await board.join("ada")

    async def undeclared(size):
        yield bytes(size)

    for body in (bytes(1_000_001), undeclared(1_000_001)):
        assert "1 MB" in (await upload(ada, "big", body, expect=413))["error"]
    assert chunk_count(board) == 0
    for _ in range(2):
        await upload(ada, "fits", bytes(1_000_000))
    for body in (b"x", undeclared(1)):
        assert "TOTAL_MEGABYTES" in (await upload(ada, "more", body, expect=413))["error"]
    await ada.say("more", text_attachment="x", expect=413)
    for _ in range(MAX_UNATTACHED - 2):
        await upload(ada, "empty", b"")
    assert "wait a day" in (await upload(ada, "empty", b"", expect=409))["error"]


async def test_what_no_message_took_expires(board, ada, clock):
    kept, left = [await upload(ada, name, b"\0") for name in ("kept", "left")]
    await ada.say("x", attachments=[kept["id"]])
    clock.advance(DAY + 1)
    young = await upload(ada, "young", b"\0")
    await board.runtime.upkeep.forget_expired()
    assert [(await ada.send("GET", own["url"])).status for own in (kept, left, young)] == [200, 404, 200]
    assert chunk_count(board) == 2


async def test_posts_go_on_during_an_upload_and_one_that_breaks_off_is_dropped(board, ada, bob):
    async def stalling():
        yield bytes(CHUNK_BYTES + 1)
        await asyncio.Future()

    sending = asyncio.create_task(upload(ada, "slow", stalling()))
    await eventually(lambda: chunk_count(board) == 1)
    await bob.say("not held up")
    sending.cancel()
    await eventually(lambda: stored(board, "SELECT count(*) FROM attachments") == 0)
    assert chunk_count(board) == 0


async def test_a_large_file_is_never_whole_in_memory(ada):
    piece, sent, received = random.Random(1).randbytes(100_000), hashlib.sha256(), hashlib.sha256()

    async def pieces():
        for _ in range(120):
            sent.update(piece)
            yield piece

    tracemalloc.start()
    try:
        response = await ada.send("GET", (await upload(ada, "large", pieces()))["url"])
        async for part in response.content.iter_any():
            received.update(part)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (received.digest(), peak < 6_000_000) == (sent.digest(), True), peak


async def test_redaction_takes_the_bytes_and_the_name_out_of_the_files(board, ada, pat):
    file = await upload(ada, "needle-name.log", b"needle-bytes\n" * 50_000)
    await ada.say("see this", attachments=[file["id"]], text_attachment="needle-text")
    etag = {"If-None-Match": (await ada.send("GET", file["url"])).headers["ETag"]}
    assert (await ada.send("GET", file["url"], headers=etag)).status == 304

    def on_disk():
        return b"".join(path.read_bytes() for path in board.runtime.db.path.parent.glob("board.db*"))

    assert b"needle-bytes" in on_disk()
    assert (await pat.post("/api/messages/1/redact"))["purged"]
    assert b"needle" not in on_disk()
    assert (await ada.send("GET", file["url"], headers=etag)).status == 404
    assert "attachments" not in (await ada.get("/api/messages/1"))["message"]


async def test_a_redaction_by_an_earlier_release_is_finished_at_the_next_start(start_board):
    board = await start_board()
    path, ada = board.runtime.db.path, await board.join("ada")
    (file,) = (await ada.say("see", text_attachment="needle"))["attachments"]
    await board.http.close()
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("INSERT INTO redactions (message_id, redacted_by, redacted_at) VALUES (1, 'pat', 0)")
    await (await start_board()).get(file["url"], expect=404)
    assert b"needle" not in b"".join(own.read_bytes() for own in path.parent.glob("board.db*"))


async def test_private_reads_apply(start_board):
    board = await start_board(private_reads=True)
    ada = await board.join("ada")
    file = await upload(ada, "a.log", b"private")
    for path in (file["url"], f"{file['url']}/text"):
        await Caller(board.http).get(path, expect=401)
    assert await download(ada, file) == b"private"


async def test_secrets_are_masked_in_a_text_even_across_chunks(board, ada, pat, clock):
    await board.runtime.vault.put(
        await board.runtime.callers.with_token(pat.token), "GH_TOKEN", "hunter2-é", clock.now()
    )
    filler = b"." * (CHUNK_BYTES - 4)
    file = await upload(ada, "env.log", filler + f"hunter2-é\n{ada.token}".encode())
    assert await download(ada, file) == filler + b"[secret]\n[secret]"
    assert file["size"] == len(filler) + 17
    (text,) = (await ada.say("x", text_attachment="key=hunter2-é"))["attachments"]
    assert await download(ada, text) == b"key=[secret]"


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["abcdef", "abcdefgh", "abc", " ", "x" * 50, "bb_" + "A" * 43])), st.integers(1, 70))
def test_masking_in_pieces_is_masking_the_whole(parts, size):
    text, secrets = " ".join(parts), ["abcdef", "abcdefgh", "abc"]
    stream = masking.Stream(secrets)
    pieces = [stream.feed(text[start : start + size].encode()) for start in range(0, len(text), size)]
    assert b"".join([*pieces, stream.feed(b"", is_last=True)]).decode() == masking.in_text(text, secrets)


@pytest.mark.parametrize(
    ("sent", "name"),
    [
        ("the plan", "attachment.txt"),
        ({"name": "a.md", "text": "the plan"}, "a.md"),
        ({"content": "the plan"}, "attachment.txt"),
    ],
)
async def test_a_text_attachment_becomes_a_file_once(board, ada, sent, name):
    message = await ada.say("see", text_attachment=sent, key="k")
    assert await ada.say("see", text_attachment=sent, key="k", expect=200) == message
    await ada.say("see", text_attachment="another", key="k", expect=409)
    await ada.say("see", text_attachment=sent, reply_to=99, expect=404)
    for wrong in ({"name": "a.md"}, 7):
        assert "`text_attachment`" in (await ada.say("see", text_attachment=wrong, expect=422))["error"]
    (file,) = message["attachments"]
    assert (file["name"], await download(ada, file), chunk_count(board)) == (name, b"the plan", 1)


async def test_a_text_is_read_in_parts_that_fit_the_cap(ada):
    text = 'é"😀\x01\n' * 9000
    file, parts, offset = await upload(ada, "a.log", text.encode()), [], 0
    while offset is not None:
        raw = await (await ada.send("GET", f"{file['url']}/text", params={"offset": offset})).read()
        assert len(raw) <= 24_000
        parts.append(json.loads(raw)["text"])
        offset = json.loads(raw).get("next_offset")
    assert "".join(parts) == text
    assert (await ada.get(f"{file['url']}/text", offset=-8))["text"] == '"😀\x01\n'
    assert "not text" in (await ada.get(f"{(await upload(ada, 'a.png', PNG))['url']}/text", expect=422))["error"]


async def test_mcp_attaches_and_reads_and_hooks_name_the_files(ada, bob):
    picture = await upload(ada, "shot.png", PNG)
    await tool(ada, "post", body="@bob look", file="line\n" * 20_000, attachments=[picture["id"]])
    log = (await ada.get("/api/messages/1"))["message"]["attachments"][1]
    for told in ((await bob.post("/api/me/news"))["text"], await tool(bob, "read")):
        assert f"| {picture['id']} shot.png" in told and f"| {log['id']} attachment.txt (100000 bytes)" in told
    first = await tool(bob, "read", attachment=log["id"])
    assert "\n| line\n" in first and f"It goes on: read attachment={log['id']} offset=" in first
    assert (await tool(bob, "read", attachment=log["id"], offset=99_995)).endswith(":\n| line\n| ")
    assert "Did you mean @bob?" in await tool(ada, "post", edit=1, body="@bobb look")
    assert "from ada (not verified), edited:\n| @bobb look" in await tool(bob, "read", message=1)
    assert f"botboard fetch {picture['id']}" in await tool(bob, "read", attachment=picture["id"])
