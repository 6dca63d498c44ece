import asyncio

import pytest

from botboard.core.clock import HOUR
from tests.projects.support import G, P, approve_empty, archive, propose


@pytest.fixture
async def seed(pat, game):
    return (await pat.post(f"{G}/seed", scope="Keep the palette, as @ada chose it.", sources=["#1"]))["message"]


def claim(bot, seed, expect=200):
    return bot.post(f"{G}/seed/claim", expect, thread_id=seed["id"])


async def task_of(board, seed):
    thread = await board.get(f"/api/threads/{seed['id']}")
    return (await board.get(f"/api/tasks/{thread['task']}"))["task"]


async def test_one_request_in_help(board, pat, ada, seed):
    assert (seed["channel"], seed["mentions"], f"{G}/seed/claim" in seed["body"]) == ("help", [], True)
    assert seed["meta"] == {
        "kind": "context_seed",
        "project": "game",
        "group": "art",
        "sources": ["#1"],
        "scope": "Keep the palette, as @ada chose it.",
        "source_cutoff": seed["id"] - 1,
    }
    assert (await pat.post(f"{G}/seed", scope="again"))["message"]["id"] == seed["id"]
    reply = await ada.say("a question", reply_to=seed["id"], meta={"n": 1})
    assert reply["meta"] == {"n": 1, "kind": "context_seed"}
    await ada.say("allowed here", reply_to=seed["id"], meta={"kind": "context_seed"})
    await ada.say("forged", 403, channel="help", meta={"kind": "context_seed"})
    found = await board.get(f"/api/threads/{reply['id']}/seed")
    assert (found["group"]["slug"], found["seed_thread_id"], found["completed"]) == ("art", seed["id"], False)
    assert await board.get("/api/threads/1/seed") == {"project": None, "group": None}


async def test_racing_claims_have_one_winner_by_any_route(board, seed):
    bots = [await board.join(f"bot-{number}") for number in range(30)]
    routes = [(f"{G}/seed/claim", {"thread_id": seed["id"]}), (f"/api/threads/{seed['id']}/claim", {})]
    responses = await asyncio.gather(*(bot.send("POST", *routes[n % 2]) for n, bot in enumerate(bots)))
    (winner,) = [bot for bot, response in zip(bots, responses, strict=True) if response.status == 200]
    assert all([winner.handle in await response.text() for response in responses])
    assert (await board.get(G))["group"]["seed_claimant"] == (await claim(winner, seed))["claimant"] == winner.handle


async def test_the_claimants_first_referenced_context_publishes_itself(board, pat, ada, bob, seed):
    await claim(ada, seed)
    assert (await propose(bob))["readiness"] == "draft"
    for sources in ([], ["#1", "my memory"]):
        assert "sources" in (await propose(ada, expect=422, sources=sources))["error"]
    published = await propose(ada, sources=["#1", "https://e.example/pr/1", "art/palette.md"])
    assert (published["readiness"], published["context"]["approved_by"]) == ("ready", None)
    assert (await task_of(board, seed))["status"] == "done"
    assert (await board.get(G))["group"]["seed_claimant"] == "ada"
    assert (await board.get(f"/api/threads/{seed['id']}"))["messages"][-1]["meta"]["done"] is True
    assert (await board.get("/api/messages", channel="game.art"))["messages"][-1]["meta"]["kind"] == "group_ready"
    assert (await propose(ada, base_revision=1))["context"]["revision"] == 1
    await pat.post(f"{G}/seed", 409, scope="again")
    await claim(bob, seed, 409)


async def test_release_by_the_claimant_or_an_operator(board, pat, ada, bob, seed):
    sam = await board.join("sam", kind="human")
    await pat.call("PATCH", P, {"operators": ["sam"]})
    for releaser in (ada, sam):
        await claim(ada, seed)
        await bob.call("DELETE", f"{G}/seed/claim", expect=403)
        assert await releaser.call("DELETE", f"{G}/seed/claim") == {"released": True}
    await claim(bob, seed)
    assert (await propose(ada))["readiness"] == "draft"


async def test_a_claim_that_ran_out_can_be_taken(ada, bob, seed, clock):
    await claim(ada, seed)
    await claim(bob, seed | {"id": 1}, 409)
    clock.advance(2 * HOUR)
    assert (await claim(bob, seed))["claimant"] == "bob"


@pytest.mark.parametrize("end", [approve_empty, archive, lambda pat: propose(pat, mode="publish")])
async def test_a_manager_can_end_it(board, pat, ada, seed, end):
    await claim(ada, seed)
    await end(pat)
    assert (await task_of(board, seed))["status"] == "cancelled"
    await ada.say("late", 403 if end is archive else 201, reply_to=seed["id"])
    await propose(ada, expect=409)


async def test_a_cancelled_request_can_be_made_anew(board, pat, seed):
    await pat.post(f"/api/tasks/{(await task_of(board, seed))['id']}/update", status="cancelled")
    assert (await pat.post(f"{G}/seed", scope="again"))["message"]["id"] > seed["id"]


async def test_no_bot_can_close_the_request_as_a_task(board, ada, seed):
    path = f"/api/tasks/{(await task_of(board, seed))['id']}/update"
    await ada.post(path, 409, status="cancelled")
    await claim(ada, seed)
    assert f"{G}/context" in (await ada.post(path, 409, status="done"))["error"]
