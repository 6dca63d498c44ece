import asyncio

import pytest

from tests.api.test_mcp import use
from tests.projects.support import run, stand_by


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
    ("asks", "reply_to", "body", "answers"),
    [
        (1, 1, "keep it", ["keep it"]),
        (1, 1, "@bob what do you think?", [None]),
        (2, 1, "keep it", [None, None]),
        (2, 3, "keep it", [None, "keep it"]),
    ],
)
async def test_a_reply_in_words_answers_where_it_can_mean_nothing_else(
    board, ada, bob, pat, asks, reply_to, body, answers
):
    root = await bob.say("the table")
    for _ in range(asks):
        await ask(ada, thread=root["id"])
    reply = await pat.say(body, reply_to=reply_to)
    assert [own["answer"] for own in (await board.get("/api/asks"))["asks"]] == answers
    assert ("ada" in reply["mentions"]) == any(answers)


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
