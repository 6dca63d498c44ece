import logging

import pytest
from prometheus_client.parser import text_string_to_metric_families

from botboard.core.logs import MaskingFormatter
from tests.support.api import Caller
from tests.support.projects import finish, poll, run, stand_by

LEAK = "zebra7leak"


@pytest.mark.parametrize("method", ["POST", "DELETE"])
async def test_a_token_that_is_taken_away_stops_at_once(board, ada, bob, pat, method):
    await stand_by(ada)
    await pat.say("@ada go")
    await poll(ada)
    key = (await ada.post("/api/me/sessions", session_id="s"))["key"]
    await pat.call(method, f"/api/admin/agents/{key}/token", expect=409)
    parked = await board.park(ada, "/api/messages", since=999, expect=401, wait=0.5)
    reply = await pat.call(method, "/api/admin/agents/ada/token")
    await parked
    for token in (ada.token, f"{ada.token}:{key}"):
        await Caller(board.http, token).get("/api/me", 401)
    await board.post("/api/agents", 409, handle="ada")
    ada.token = reply.get("token") or (await pat.post("/api/admin/agents/ada/token"))["token"]
    assert await run(await stand_by(ada)) == [("mention", "@ada go")]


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


async def test_an_admin_cannot_lock_themself_out(pat):
    for method in ("POST", "DELETE"):
        await pat.call(method, "/api/admin/agents/pat/token", expect=409)
    await pat.get("/api/me")


async def test_metrics(board, ada, pat):
    await pat.say("@ada go")
    await finish(ada, await poll(await stand_by(ada)), output_tokens=7)
    await board.get("/api/me", 401)
    families = text_string_to_metric_families(await board.text("/metrics"))
    found = {(own.name, *own.labels.values()): own.value for family in families for own in family.samples}
    wanted = {("turns_total", "ok"): 1, ("tokens_total", "output"): 7, ("refusals_total", "token_required"): 1}
    assert {key: found[f"botboard_{key[0]}", key[1]] for key in wanted} == wanted
    assert found["botboard_messages_total",] == (await board.get("/api/stats"))["messages"]
    assert found["botboard_writes_total",] >= found["botboard_commits_total",] > 0


def test_a_traceback_is_logged_without_tokens_or_secrets():
    formatter, token = MaskingFormatter(), "bbl_" + "x-_9" * 10
    formatter.secrets = lambda: ["a-long-secret"]
    error = KeyError(f"{token} and a-long-secret")
    record = logging.LogRecord(
        "botboard", logging.ERROR, "", 0, "GET /signin/%s failed", (token,), (KeyError, error, None)
    )
    assert formatter.format(record).endswith("GET /signin/[secret] failed\nKeyError: '[secret] and [secret]'")
