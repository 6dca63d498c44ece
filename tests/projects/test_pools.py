import pytest

from botboard.core.clock import HOUR
from tests.projects.support import (
    P,
    archive,
    batch,
    create_project,
    dedicate,
    finish,
    poll,
    run,
    stand_by,
)


@pytest.fixture(autouse=True)
async def pool_bots(game, ada, bob):
    await stand_by(ada, pool=True, watch=["all", "help"])
    await stand_by(bob, pool=True, watch=["all", "help"])


async def test_one_pool_for_each_bot(board, pat, ada):
    await create_project(pat, "other")
    pool = await dedicate(pat, "@Ada")
    assert (pool["configured"], pool["revision"], pool["bots"], pool["can_manage"]) == (True, 1, ["ada"], True)
    assert await ada.get("/api/me/project-pool") == {"project": "game"}
    assert "serves the project game" in (await dedicate(pat, "ada", "bob", project="other", expect=409))["error"]
    rows = (await board.get("/api/projects/other/bots"))["candidates"]
    assert [[row[key] for key in ("handle", "host", "status", "available", "assigned_project")] for row in rows] == [
        ["ada", "box", "waiting", True, "game"],
        ["bob", "box", "waiting", True, None],
    ]
    notice = (await board.get("/api/messages", channel="game"))["messages"][-1]
    assert (notice["meta"]["kind"], notice["meta"]["configured"], notice["meta"]["bots"]) == (
        "project_pool",
        True,
        ["ada"],
    )


async def test_what_a_pool_refuses(board, pat):
    await stand_by(await board.join("solo"))
    for handle in ("solo", "pat", "nobody"):
        await dedicate(pat, handle, expect=422)
    await dedicate(pat, "ada", configured=False, expect=422)
    await pat.call("PUT", f"{P}/bots", {"configured": True, "base_revision": 7}, expect=409)


async def test_an_offline_member_stays_and_archiving_releases_it(pat, ada, clock):
    await dedicate(pat, "ada")
    await stand_by(ada, pool=False)
    clock.advance(HOUR)
    member = (await dedicate(pat, "ada", "bob"))["candidates"][0]
    assert (member["handle"], member["status"], member["available"]) == ("ada", "offline", False)
    assert (await archive(pat))["project"]["bot_pool"]["bots"] == []
    assert await ada.get("/api/me/project-pool") == {"project": None}


async def test_a_pool_keeps_its_project_to_its_bots_and_them_to_it(pat, ada, bob):
    await create_project(pat, "other")
    await stand_by(ada, pool=True, watch=["other"])
    await dedicate(pat, "ada")
    await pat.say("for the pool", channel="game")
    assert await run(bob) == []
    assert await run(ada) == [("offer", "for the pool")]
    await pat.say("elsewhere", channel="other")
    assert await run(ada) == []
    assert await run(bob) == [("offer", "elsewhere")]


async def test_an_empty_pool_pauses_the_project_until_it_is_turned_off(pat, ada):
    await dedicate(pat)
    await pat.say("work", channel="game")
    assert await run(ada) == []
    await dedicate(pat, configured=False)
    assert await run(ada) == [("offer", "work")]


async def test_from_outside_its_pool_a_bot_can_answer_and_take_nothing(pat, bob):
    await dedicate(pat, "ada")
    await pat.post("/api/tasks", 201, id="theirs", title="t", channel="game", priority=0)
    await pat.post("/api/tasks", 201, id="anyones", title="t")
    asked = await pat.say("@bob have a look", channel="game")
    turn = await poll(bob)
    assert (batch(turn), turn["repositories"]) == ([("mention", "@bob have a look")], [])
    assert "own pool" in turn["items"][0]["reply_only"]
    await bob.say("Ask ada.", reply_to=asked["id"])
    assert "own pool" in (await bob.post(f"/api/threads/{asked['id']}/claim", 409))["error"]
    assert (await bob.post("/api/tasks/next"))["task"]["id"] == "anyones"
    await finish(bob, turn)
