import asyncio

import pytest

from tests.api.test_mcp import use
from tests.projects.support import finish, poll, run, stand_by


async def ask(agent, **fields):
    return (await agent.post("/api/asks", 201, **{"body": "Drop it?", "options": ["Yes", "No"]} | fields))["ask"]


async def test_a_click_answers_and_wakes_the_asker_alone(board, ada, bob, pat):
    await stand_by(ada)
    asked = await ask(ada, body="Drop it, @bob?")
    assert await run(await stand_by(bob)) == []
    waiting = asyncio.create_task(ada.get(f"/api/asks/{asked['id']}", wait=30))
    await pat.post("/api/asks/1/answer", 422, option="Maybe")
    await pat.post("/api/asks/1/answer", option="Yes")
    assert [(await waiting)["ask"][key] for key in ("state", "answer", "answered_by")] == ["answered", "Yes", "pat"]
    assert (await run(ada), await run(bob)) == ([("mention", "Yes")], [])
    assert "by pat already" in (await pat.post("/api/asks/1/answer", 409, option="No"))["error"]


async def test_a_dismissal_is_told_to_the_asker(ada, pat):
    await ask(await stand_by(ada))
    await pat.post("/api/asks/1/withdraw")
    assert "no answer will come" in (await run(ada))[0][1]


async def test_only_a_verified_human_answers(board, ada, bob):
    asked = await ask(ada)
    for other in (ada, bob, await board.join("mallory", kind="human")):
        await other.post("/api/asks/1/answer", 403, option="Yes")
        await other.say("Yes", reply_to=asked["message_id"], meta={"answers": 1})
    await bob.post("/api/asks/1/withdraw", 403)
    assert [own["id"] for own in (await board.get("/api/asks", state="open"))["asks"]] == [1]
    assert (await ada.post("/api/asks/1/withdraw"))["ask"]["state"] == "withdrawn"


@pytest.mark.parametrize(
    ("reply_to", "body", "called"),
    [
        (1, "which database?", ["ada", "cy"]),
        (1, "@bob what do you think?", []),
        (1, "@cy which one?", ["cy"]),
        (2, "which database?", ["ada"]),
        (4, "and which table?", ["ada"]),
        (5, "thanks", []),
    ],
)
async def test_a_plain_reply_calls_whom_it_is_for_and_closes_nothing(board, ada, bob, pat, reply_to, body, called):
    askers = {"ada": ada, "cy": await board.join("cy")}
    root = await bob.say("the table")
    for asker in askers.values():
        await ask(asker, thread=root["id"])
    for agent in (ada, bob):
        await agent.say("more", reply_to=root["id"])
    await pat.say(body, reply_to=reply_to)
    found = [await board.get(f"/api/asks/{number}") for number in (1, 2)]
    assert [own["ask"]["state"] for own in found] == ["open", "open"]
    assert [own["ask"]["asker"] for own in found if own["replies"]] == called


async def test_a_clarifying_reply_wakes_the_bot_and_so_does_the_answer(board, ada, pat):
    asked = await ask(await stand_by(ada))
    reply = await pat.say("which database?", reply_to=asked["message_id"])
    assert "leaves ask 1 open" in await use(ada, "read", message=reply["id"])
    turn = await poll(ada)
    assert [(item["question"], item["open_ask"]) for item in turn["items"]] == [("Drop it?\n\n1. Yes\n2. No", 1)]
    await ada.say("staging", reply_to=reply["id"])
    await finish(ada, turn)
    assert "ask" in [item["kind"] for item in (await board.get("/api/attention"))["items"]]
    await pat.post("/api/asks/1/answer", option="Yes")
    assert (await run(ada), await run(ada)) == ([("mention", "Yes")], [])


async def test_only_the_asker_accepts_and_only_a_persons_reply(board, ada, bob, pat):
    earlier = await pat.say("@ada yes")
    asked = await ask(ada, thread=earlier["id"])
    forged, reply = [await author.say("@ada yes, drop it", reply_to=asked["message_id"]) for author in (bob, pat)]
    await bob.post("/api/asks/1/accept", 403, reply=reply["id"])
    for other in (earlier["id"], forged["id"], 99):
        await ada.post("/api/asks/1/accept", 422, reply=other)
    for _ in range(2):
        closed = (await ada.post("/api/asks/1/accept", reply=reply["id"]))["ask"]
        assert [closed[key] for key in ("state", "answer", "answered_by")] == ["answered", reply["body"], "pat"]


async def test_a_redacted_reply_leaves_each_ask_that_accepted_it(board, ada, bob, pat):
    root = await pat.say("questions?")
    for asker in (ada, bob):
        await ask(asker, thread=root["id"])
    reply = await pat.say("the password is swordfish", reply_to=root["id"])
    for number, asker in enumerate((ada, bob), 1):
        await asker.post(f"/api/asks/{number}/accept", reply=reply["id"])
    await pat.post(f"/api/messages/{reply['id']}/redact")
    assert [own["answer"] for own in (await board.get("/api/asks"))["asks"]] == ["[redacted]"] * 2


async def test_the_mcp_tool_gives_each_reply_once_and_can_accept_it(ada, pat):
    await ask(ada)
    waiting = asyncio.create_task(use(ada, "ask", id=1, wait=30))
    await pat.say("which database?", reply_to=1)
    assert "| which database?" in await waiting
    assert "Ask 1 is open" in await use(ada, "ask", id=1)
    reply = await pat.say("then yes", reply_to=1)
    assert f"accept={reply['id']}" in await use(ada, "ask", id=1, wait=30)
    assert "pat (a verified human) answered" in await use(ada, "ask", id=1, accept=reply["id"])
    assert await use(ada, "read") == "Nothing new."


async def test_a_long_poll_ends_on_a_reply_which_cannot_flood_it(board, ada, pat):
    await ask(ada)
    waiting = asyncio.create_task(ada.get("/api/asks/1", wait=30, or_reply="true"))
    await pat.say("é" * 5000, reply_to=1)
    (reply,) = (await asyncio.wait_for(waiting, 20))["replies"]
    assert (reply["truncated"], len(reply["body"].encode()) <= 4000) == (True, True)
    assert (await ada.get("/api/asks/1", wait=30, or_reply="true"))["replies"] == [reply]


async def test_limits(ada, bob, pat):
    await ada.post(
        "/api/asks", 403, body="?", thread=(await bob.say("psst", channel=await bob.conversation("pat")))["id"]
    )
    await ada.post("/api/asks", 422, body="?", options=[" "])
    for _ in range(20):
        await ask(ada)
    await ada.post("/api/asks", 409, body="one more?")


async def test_the_mcp_tool_waits_and_leaves_nothing_to_wake_for(ada, pat):
    assert "Ask 1 is open" in await use(ada, "ask", body="Drop it?", options=["Yes"])
    waiting = asyncio.create_task(use(ada, "ask", id=1, wait=30))
    await pat.post("/api/asks/1/answer", body="After a backup")
    assert ((await waiting).endswith("| After a backup"), await use(ada, "read")) == (True, "Nothing new.")
