import sqlite3
from contextlib import closing

import pytest

from botboard.api import openapi
from botboard.api.catalog import ALL
from botboard.store.base import idempotency
from tests.pages.support import Visitor
from tests.projects.support import G, P, finish, poll, run, stand_by
from tests.routines.support import R, approved_runner, find, store
from tests.scripts.test_deploy import running
from tests.support import process
from tests.support.api import ADMIN_KEY
from tests.support.process import program, wait_until

LEAK = "zebra7leak"


@pytest.mark.parametrize("later", [0, 300], ids=["not yet indexed", "indexed"])
async def test_a_redacted_message_is_nowhere_in_the_files(board, ada, bob, pat, tmp_path, later):
    await stand_by(bob)
    asked = await ada.say(f"@bob shared {LEAK} 数据库", tags=[LEAK], meta={LEAK: 1}, key="k")
    await ada.call("POST", f"/api/threads/{asked['id']}/claim", {}, headers={"Idempotency-Key": "c"})
    task = (await ada.post("/api/tasks", 201, id="t", title=LEAK, description=LEAK))["task"]
    await ada.post("/api/tasks/t/assign", to="ada")
    await ada.post("/api/tasks/t/claim")
    handed = await ada.post("/api/tasks/t/handoff", to="pat", body=LEAK)
    await ada.post("/api/tasks/t/assign", to="bob")
    question = await ada.call(
        "POST", "/api/asks", {"body": LEAK, "options": [LEAK]}, expect=201, headers={"Idempotency-Key": "a"}
    )
    for number in range(later):
        await ada.say(f"shared {number}")
    for number in (asked["id"], task["thread_id"], handed["message_id"], question["ask"]["message_id"], asked["id"]):
        await pat.post(f"/api/messages/{number}/redact")
    assert [path.name for path in tmp_path.glob("board.db*") if LEAK.encode() in path.read_bytes()] == []
    assert (await board.get("/api/search", q="zebra"))["messages"] == []
    assert len((await board.get("/api/search", q="shar", limit=5))["messages"]) == min(later, 5)
    assert ((await board.get(f"/api/messages/{asked['id']}"))["message"]["body"], await run(bob)) == ("[redacted]", [])


async def test_a_redacted_note_is_nowhere_in_the_files(board, ada, bob, pat, tmp_path):
    await ada.post("/api/tasks", 201, id="t", title="t")
    await ada.post("/api/tasks/t/claim")
    blocked = await ada.post("/api/tasks/t/update", status="blocked", body=f"need {LEAK}")
    handed = await ada.post("/api/tasks/t/handoff", to="bob", body=f"use {LEAK}")
    await ada.post("/api/workboard/start", title="r", run_id="r")
    contract = dict.fromkeys(("title", "goal", "scope", "expected_output", "model", "effort"), "x")
    await ada.post("/api/workboard/add", task_id="w", run_id="r", **contract | {"goal": LEAK})
    await ada.post("/api/workboard/claim", task_id="w", agent_id="child")
    body = {"task_id": "w", "agent_id": "child", "reason": f'"{LEAK}" é', "next_action": "ask"}
    await ada.call("POST", "/api/workboard/block", body, headers={"Idempotency-Key": "b"})
    last = (await board.get("/api/tasks/w"))["events"][-1]
    for number in (blocked["event_id"], handed["event_id"], last["id"], last["id"]):
        await pat.post(f"/api/task-events/{number}/redact")
    await pat.post("/api/task-events/1/redact", 404)
    await pat.post(f"/api/messages/{(await board.get('/api/tasks/w'))['task']['thread_id']}/redact")
    assert [path.name for path in tmp_path.glob("board.db*") if LEAK.encode() in path.read_bytes()] == []


def leaks(folder):
    return [path.name for path in folder.glob("board.db*") if LEAK.encode() in path.read_bytes()]


async def write(kind, ada):
    """The last request, which can be repeated; what redacts its words; and the page that does."""
    await ada.post("/api/tasks", 201, id="t", title="t")
    await ada.post("/api/tasks/t/claim")
    draft = {"base_revision": 0, "reason": f"why {LEAK}", "body": LEAK, "sources": [f"a/{LEAK}"]}
    finding = {
        "key": "k",
        "repo": "o/r",
        "summary": LEAK,
        "detail": f"é {LEAK}",
        "evidence_urls": [f"https://x/{LEAK}"],
    }
    path, body = {
        "mail": ("/api/mail", {"to": "bob", "body": f'say "{LEAK}"'}),
        "comment": ("/api/mail", {"task": "t", "body": LEAK}),
        "task": ("/api/tasks/t/edit", {"title": LEAK, "description": f"in\n{LEAK}"}),
        "finding": ("/api/findings", finding),
        "document": ("/api/tasks/t/documents", {"title": LEAK, "html": f"<html>{LEAK}"}),
        "draft": (f"{P}/context", draft),
        "group's draft": (f"{G}/context", draft),
    }[kind]

    async def send():
        response = await ada.send("POST", path, body, headers={"Idempotency-Key": "once"})
        assert response.status in (200, 201), await response.text()
        return await response.json()

    reply = await send()
    if kind in ("mail", "comment"):
        return send, f"/api/messages/{reply['message']['id']}", f"/t/{reply['message']['id']}"
    if "draft" in kind:
        return send, f"{path}/revisions/{reply['id']}", f"{path.removeprefix('/api')}/{reply['id']}"
    page = {"task": "/tasks/t", "finding": "/findings/1", "document": "/documents/1"}[kind]
    return send, f"/api{page}", page


@pytest.mark.parametrize("way", ["route", "page"])
@pytest.mark.parametrize("kind", ["mail", "comment", "task", "finding", "document", "draft", "group's draft"])
async def test_every_copy_goes_and_a_repeat_brings_none_back(board, ada, bob, pat, game, tmp_path, kind, way):
    repeat, route, page = await write(kind, ada)
    assert leaks(tmp_path)
    await ada.post(f"{route}/redact", 403)
    if way == "route":
        assert await pat.post(f"{route}/redact") == {"redacted": True, "purged": True}
    else:
        admin = Visitor(board.http)
        admin.token = pat.token
        assert f'href="{page}/redact"' in await admin.page(page)
        assert LEAK in await admin.page(f"{page}/redact")
        assert LEAK not in await admin.page((await admin.submit(f"{page}/redact", 303)).partition("#")[0])
    assert LEAK not in str(await repeat())
    assert leaks(tmp_path) == []


async def test_what_a_failed_check_printed_goes_with_its_notice(board, pat, tmp_path):
    runner = await approved_runner(board, pat)
    await store(pat)
    await pat.post(f"{R}/enable")
    await find(runner, failed=f"exit 1: {LEAK}")
    await pat.post(f"/api/messages/{(await board.get('/api/stats'))['cursor']}/redact")
    assert leaks(tmp_path) == []


def test_each_text_in_a_kept_reply_is_known_as_prose_or_not():
    """A new key fails this until someone has decided whether a redaction must clear it."""
    names = {
        "",
        "id",
        "key",
        "status",
        "state",
        "kind",
        "model",
        "harness",
        "repo",
        "labels",
        "channel",
        "author",
        "url",
    }
    names |= {"asker", "depends_on", "made_ready", "slug", "name", "readiness", "owner", "approver", "bots", "handle"}
    names |= {"holder", "operators", "read_harness", "read_model", "related_groups", "seed_claimant", "task", "stale"}
    names |= {"deleted_tasks", "unfinished", "ignored", "next_run"}
    # Of reservations, projects and new routines, which are edited or removed, and not redacted.
    names |= {
        "note",
        "paths",
        "purpose",
        "scope",
        "about",
        "check",
        "cron",
        "failure",
        "problem",
        "prompt",
        "skill",
        "timezone",
    }
    names |= {"model", "effort", "parent", "children", "unfinished", "branch", "head", "merged_commit", "base", "setup"}
    names |= {"secret", "webhook_secret", "secrets", "needs"}
    # The repeat of a post or of a stop is answered from what is stored now.
    keeping = [route for route in ALL if route.idempotent and route.feature not in ("messages", "turns")]
    document = openapi.document(keeping, "", "")
    found = set()

    def visit(node, key=""):
        if isinstance(node, dict):
            if node.get("type") == "string" and not key.endswith(("_at", "_id", "_by", "_url")):
                found.add(key)
            for name, child in node.items():
                if name == "properties":
                    for field, schema in child.items():
                        visit(schema, field)
                elif name not in ("parameters", "requestBody", "Error", "ignored"):
                    visit(child, key)
        for child in node if isinstance(node, list) else ():
            visit(child, key)

    visit(document)
    assert found - names == set(idempotency.PROSE)


async def test_a_reader_delays_the_purge_and_no_write(board, ada, pat, tmp_path):
    leak = await ada.say(LEAK)
    with closing(sqlite3.connect(tmp_path / "board.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM messages").fetchall()
        assert await pat.post(f"/api/messages/{leak['id']}/redact") == {"redacted": True, "purged": False}
        await ada.say("writes go on")
        reader.rollback()
        await board.runtime.wal.try_again()
        assert leaks(tmp_path) == []


@pytest.mark.slow
def test_the_log_is_purged_while_litestream_holds_it(start_server, home):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY)
    pat, wal = server.client("pat", kind="human"), server.db.with_name(f"{server.db.name}-wal")
    pat.request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
    config = home / "litestream.yml"
    config.write_text(f"dbs:\n- path: {server.db}\n  checkpoint-interval: 15s\n  replica:\n    path: {home}/replica\n")
    with running(home, program("litestream"), "replicate", "-config", config):
        wait_until(lambda: any((home / "replica").rglob("*.ltx")), 60)
        for _ in range(100):
            pat.say("so that the text lies far into the log")
        leak = pat.say(LEAK)
        assert LEAK.encode() in wal.read_bytes()
        pat.request("POST", f"/api/messages/{leak['id']}/redact")
        wait_until(
            lambda: pat.say("more") and all(LEAK.encode() not in own.read_bytes() for own in (wal, server.db)), 90
        )
        last = pat.say("last")["id"]

        def is_replicated():
            (home / "copy.db").unlink(missing_ok=True)
            process.run(home, program("litestream"), "restore", "-o", home / "copy.db", f"file://{home}/replica")
            with closing(sqlite3.connect(home / "copy.db")) as db:
                assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
                return db.execute("SELECT count(*), max(id) FROM messages").fetchone() == (last, last)

        wait_until(is_replicated, 60)


@pytest.mark.parametrize("starts", ["before", "after"])
async def test_no_bot_runs_for_what_was_redacted(ada, bob, pat, starts):
    if starts == "before":
        await stand_by(bob)
    for message in (await pat.say("who can?", channel="help"), await pat.say("@bob go")):
        await pat.post(f"/api/messages/{message['id']}/redact")
    await ada.post("/api/tasks", 201, id="t", title=LEAK, channel="help")
    await pat.post("/api/tasks/t/redact")
    assert await run(await stand_by(bob)) == []
    await ada.post("/api/tasks/t/edit", title="Said again without it")
    assert await run(bob) == [("backlog", "Task: Said again without it")]


async def test_a_failed_run_is_not_repeated_for_what_was_redacted_meanwhile(bob, pat, clock):
    await stand_by(bob)
    asked = [await pat.say("@bob go"), await pat.say("who can?", channel="help")]
    turn = await poll(bob)
    assert len(turn["items"]) == 2
    for message in asked:
        await pat.post(f"/api/messages/{message['id']}/redact")
    await finish(bob, turn, "failed")
    clock.advance(60)
    assert await run(bob) == []


async def test_anothers_reply_with_the_same_words_is_kept_whole(ada, bob, pat):
    async def create():
        response = await ada.send("POST", "/api/tasks", {"title": "please fix"}, headers={"Idempotency-Key": "k"})
        return await response.json()

    first = await create()
    await pat.post(f"/api/messages/{(await bob.say('please fix'))['id']}/redact")
    assert await create() == first


async def test_a_redacted_question_leaves_the_queue_and_a_redacted_task_sends_no_reminder(board, ada, pat, clock):
    asked = await ada.post("/api/asks", 201, body=LEAK)
    await pat.post(f"/api/messages/{asked['ask']['message_id']}/redact")
    assert (await board.get("/api/attention"))["items"] == []
    await pat.post("/api/tasks", 201, id="t", title=LEAK, channel="help")
    turn = await poll(await stand_by(ada))
    await ada.post("/api/tasks/t/claim")
    await finish(ada, turn)
    await pat.post("/api/tasks/t/redact")
    clock.advance(601)
    assert await run(ada) == []


async def test_what_workboard_reported_goes_with_its_task(ada, pat, tmp_path):
    await ada.post("/api/workboard/start", title="r", run_id="r")
    contract = dict.fromkeys(("title", "goal", "scope", "expected_output", "model", "effort"), "x")
    await ada.post("/api/workboard/add", task_id="W é", run_id="r", **contract | {"scope": LEAK})
    body = {"task_id": "W é", "reason": "r", "next_action": LEAK, "summary": LEAK}
    await ada.call("POST", "/api/workboard/block", body, headers={"Idempotency-Key": "b"})
    await pat.post(f"/api/tasks/{(await ada.get('/api/tasks'))['tasks'][0]['id']}/redact")
    assert leaks(tmp_path) == []
