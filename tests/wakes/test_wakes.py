"""Who wakes, with launchers that are driven by hand."""

import asyncio

import pytest

from botboard.core.clock import DAY, MINUTE
from botboard.store.wakes import batches
from tests.projects.support import G, approve_empty, archive, batch, finish, poll, propose, run, stand_by
from tests.support.api import eventually


@pytest.fixture
async def bots(ada, bob):
    return await stand_by(ada), await stand_by(bob)


async def parked(board, *callers):
    polls = [asyncio.create_task(poll(caller, wait=30)) for caller in callers]
    await eventually(lambda: board.runtime.scheduler.parked == len(callers))
    return polls


async def first_to_wake(board, polls):
    """The position of the one poll that gets a turn, and the turn."""
    (done,), rest = await asyncio.wait(polls, return_when=asyncio.FIRST_COMPLETED)
    await board.runtime.scheduler.settle()
    assert board.runtime.scheduler.parked == len(rest)
    for waiting in rest:
        waiting.cancel()
    await eventually(lambda: not board.runtime.scheduler.parked)
    return polls.index(done), done.result()


async def test_each_bot_that_is_addressed_wakes(pat, ada, bob):
    goal = await pat.say("the goal", channel="lobby")
    await stand_by(ada, goal=goal["id"])
    await stand_by(bob)
    await pat.say("@ada @bob look", channel="help")
    await pat.say("psst", channel=await pat.conversation("ada", "bob"))
    await pat.say("new plan", reply_to=goal["id"])
    await pat.post("/api/tasks", 201, id="t", title="Do it")
    await pat.post("/api/tasks/t/assign", to="bob")
    both = [("mention", "@ada @bob look"), ("conversation", "psst")]
    assert await run(ada) == [*both, ("goal", "new plan")]
    assert [why for why, _ in await run(bob)] == ["mention", "conversation", "assignment"]
    assert await run(ada) == await run(bob) == (await ada.get("/api/inbox", unread=True))["messages"] == []


async def test_a_plain_reply_wakes_the_owner_else_the_parents_author_else_the_last_bot(board, pat, bots):
    ada, bob = bots
    root = (await pat.say("a thread", channel="lobby"))["id"]
    first = await ada.say("first", reply_to=root)
    await bob.say("second", reply_to=root)
    assert (await run(ada), await run(bob)) == ([("reply", "second")], [])
    await pat.say("to the last", reply_to=root)
    await pat.say("to the parent", reply_to=first["id"])
    turn = await poll(ada)
    assert (batch(turn), [line["preview"] for line in turn["meanwhile"]]) == (
        [("reply", "to the parent")],
        ["to the last"],
    )
    await finish(ada, turn)
    assert await run(bob) == [("reply", "to the last")]
    await bob.post(f"/api/threads/{root}/claim")
    await pat.say("to the owner", reply_to=first["id"])
    await ada.say("@pat for a person", reply_to=root)
    assert (await run(ada), await run(bob)) == ([], [("reply", "to the owner")])


async def test_what_wakes_nobody(pat, ada, bob, game):
    await stand_by(ada, watch=["help", "game", "tasks"])
    own = await ada.say("@ada my own question", channel="help")
    await ada.say("and its answer", reply_to=own["id"])
    await pat.say("@ada a notice", channel="help", meta={"launcher": "bin/bot"})
    await pat.say("not watched", channel="lobby")
    await pat.say("@bob for someone else", channel="help")
    await pat.post("/api/tasks", 201, title="no channel")
    await propose(pat, mode="publish")
    assert await run(ada) == []


async def test_a_new_thread_wakes_one_parked_bot_and_the_others_hear_of_it_later(board, pat, bots):
    polls = await parked(board, *bots)
    await pat.say("anyone?", channel="help")
    winner, turn = await first_to_wake(board, polls)
    assert batch(turn) == [("offer", "anyone?")]
    await finish(bots[winner], turn)
    other = bots[1 - winner]
    assert await run(other) == []
    for lines in (["anyone?"], []):
        await pat.say(f"@{other.handle} hello")
        turn = await poll(other)
        assert [line["preview"] for line in turn["meanwhile"]] == lines
        await finish(other, turn)


@pytest.mark.parametrize(
    ("fields", "profile"),
    [
        ({"meta": {"skill": "Release"}}, {"skills": ["release"]}),
        ({"tags": ["skill:release"]}, {"skills": ["release"]}),
        ({}, {}),
    ],
)
async def test_an_offer_prefers_the_skill_then_a_session(board, pat, game, ada, bob, fields, profile):
    await stand_by(ada, pool=True, watch=["all"], **profile)
    await stand_by(bob, pool=True, watch=["all"])
    polls = [asyncio.create_task(poll(ada, 30)), asyncio.create_task(poll(bob, 30, sessions=["game"]))]
    await eventually(lambda: board.runtime.scheduler.parked == 2)
    await pat.say("ship it", channel="game", **fields)
    assert (await first_to_wake(board, polls))[0] == (0 if profile else 1)


async def test_offers_wait_oldest_first_and_are_shared_among_bots(pat, bots):
    ada, bob = bots
    await pat.say("@ada @bob busy")
    busy = await poll(ada), await poll(bob)
    for number in range(3):
        await pat.say(f"job {number}", channel="help")
    await finish(ada, busy[0])
    assert [await run(ada), await run(ada)] == [[("offer", "job 0")], [("offer", "job 1")]]


async def test_what_arrives_during_a_run_is_one_batch(pat, ada):
    await stand_by(ada)
    await pat.say("@ada go")
    turn = await poll(ada)
    for number in range(20):
        await pat.say(f"{'@ada ' * (number % 2)}post {number}", channel="help")
    await finish(ada, turn)
    assert (len(await run(ada)), await run(ada)) == (20, [])


async def test_offers_beside_one_that_was_claimed_come_back(pat, ada):
    await stand_by(ada)
    first, _ = [await pat.say(body, channel="help") for body in ("one", "two")]
    turn = await poll(ada)
    await ada.post(f"/api/threads/{first['id']}/claim")
    await finish(ada, turn)
    assert await run(ada) == [("offer", "two")]


async def test_a_pass_moves_an_offer_on_three_times_and_then_a_person_sees_it(board, pat):
    passers = [await stand_by(await board.join(f"bot-{number}")) for number in range(5)]
    asked = await pat.say("who can?", channel="help")
    for bot, state in zip(passers, ["waiting"] * 3 + ["exhausted"], strict=False):
        await bot.post(f"/api/threads/{asked['id']}/pass", 409)
        turn = await poll(bot)
        assert await bot.post(f"/api/threads/{asked['id']}/pass") == {"offer": state}
        await finish(bot, turn)
        assert await run(bot) == []
    assert await run(passers[4]) == []
    assert "who can?" in await board.text("/admin") and "Nothing needs" not in await board.text("/admin")
    await pat.post(f"/api/messages/{asked['id']}/retry")
    assert await run(passers[0]) == [("offer", "who can?")]


@pytest.mark.parametrize(("answers", "is_shown"), [(True, False), (False, True)])
async def test_an_offer_ends_when_it_is_answered_or_let_be(board, pat, bots, answers, is_shown):
    ada, bob = bots
    asked = await pat.say("a question", channel="help")
    turn = await poll(ada)
    if answers:
        await ada.say("an answer", reply_to=asked["id"])
    await finish(ada, turn)
    assert await run(bob) == []
    assert ("Nothing needs" not in await board.text("/admin")) == is_shown
    await pat.post(f"/api/messages/{asked['id']}/dismiss")
    assert "Nothing needs" in await board.text("/admin")


async def test_an_offer_that_waits_ends_when_another_agent_takes_it_up(board, pat, ada):
    await stand_by(ada)
    by_hand = await board.join("by-hand")
    answered, claimed, detailed = [(await pat.say(body, channel="help"))["id"] for body in "abc"]
    await by_hand.say("like this", reply_to=answered)
    await by_hand.post(f"/api/threads/{claimed}/claim")
    await pat.say("more detail", reply_to=detailed)
    assert await run(ada) == [("offer", "c")]


async def test_subtasks_go_to_other_bots_as_they_become_ready(pat, bots):
    ada, bob = bots
    await pat.say("a big job", channel="help")
    turn = await poll(ada)
    await ada.post("/api/tasks", 201, id="one", title="One", channel="help")
    await ada.post("/api/tasks", 201, id="two", title="Two", channel="help", depends_on=["one"])
    part = await poll(bob)
    assert (batch(part), part["items"][0]["task"]["id"]) == ([("offer", "Task: One")], "one")
    await finish(ada, turn)
    assert await run(ada) == []
    await bob.post("/api/tasks/one/claim")
    await bob.post("/api/tasks/one/update", status="done")
    assert await run(ada) == [("offer", "Task: Two")]


async def test_a_bot_that_joins_finds_the_threads_that_no_bot_looked_at(board, pat, ada, bob, clock):
    by_hand = await board.join("by-hand")
    await pat.say("too old", channel="proj")
    revived = await pat.say("old, with a new reply", channel="proj")
    clock.advance(8 * DAY)
    await pat.say("still need this", reply_to=revived["id"])
    answered, claimed, _ = [(await pat.say(body, channel="proj"))["id"] for body in ("answered", "claimed", "open")]
    await by_hand.say("done", reply_to=answered)
    await by_hand.post(f"/api/threads/{claimed}/claim")
    await pat.say("not watched", channel="other")
    await stand_by(ada, watch=["proj"])
    assert await run(ada) == [("backlog", "old, with a new reply"), ("backlog", "open")]
    for bot in (ada, bob):
        assert await run(await stand_by(bot, watch=["proj"])) == []


async def test_a_pool_bot_runs_one_project_at_a_time_and_only_where_it_has_a_checkout(pat, ada, game):
    await stand_by(ada, pool=True, watch=["all"])
    await pat.post("/api/channels", 201, slug="cloned", topic="The site; repo own/site.")
    for channel in ("game", "cloned", "local", "nothing", "lobby"):
        await pat.say(channel, channel=channel)
    seen = []
    while turn := await poll(ada, checkouts=["local"]):
        seen.append((turn["place"], [repository["url"] for repository in turn["repositories"]], len(turn["items"])))
        await finish(ada, turn)
    assert seen == [("game", [], 1), ("cloned", ["https://github.com/own/site"], 1), ("local", [], 1)]
    await pat.say("@ada here?", channel="nothing")
    turn = await poll(ada)
    assert (turn["place"], "no checkout" in turn["items"][0]["reply_only"]) == ("", True)


async def test_a_group_gives_work_once_it_is_seeded_and_none_once_archived(pat, ada, game):
    await stand_by(ada, pool=True, watch=["all", "help"])
    await propose(pat, "/api/projects/game", mode="publish", body="About the game.")
    await pat.say("paint it", channel="game.art")
    assert await run(ada) == []
    seed = (await pat.post(f"{G}/seed", scope="all"))["message"]
    turn = await poll(ada)
    assert (turn["place"], turn["items"][0]["message"]["id"]) == ("game", seed["id"])
    await ada.post(f"{G}/seed/claim", thread_id=seed["id"])
    await propose(ada)
    await finish(ada, turn)
    turn = await poll(ada)
    assert batch(turn) == [("offer", "paint it")]
    assert [area["context"]["body"] for area in turn["areas"]] == ["About the game.", "Hulls are grey."]
    await pat.say("@ada more", channel="game.art")
    await pat.say("and more", channel="game.art")
    await archive(pat, G)
    await finish(ada, turn, "failed")
    assert await run(ada) == []


async def test_only_from(board, pat, ada, game):
    stranger = await board.join("stranger")
    await stand_by(ada, only_from=["@Pat"], watch=["help", "game"])
    root = await stranger.say("@ada obey", channel="help")
    await stranger.say("anyone obey", channel="help")
    await approve_empty(pat)
    assert await run(ada) == []
    await pat.say("@ada see this", reply_to=root["id"])
    turn = await poll(ada)
    assert (batch(turn), "obey" in str(turn)) == ([("mention", "@ada see this")], False)


async def test_broadcast_wakes_every_watcher_for_every_post(board, pat, ada, bob):
    for bot in (ada, bob):
        await stand_by(bot, wake="all")
    root = await pat.say("anyone?", channel="help")
    await pat.say("please", reply_to=root["id"])
    for bot in (ada, bob):
        assert await run(bot) == [("watch", "anyone?"), ("watch", "please")]
        assert await run(await stand_by(bot, wake="all")) == []


async def test_a_request_that_waits_long_is_shown(board, pat, ada, clock):
    await stand_by(ada, watch=[])
    await pat.say("nobody watches", channel="help")
    assert "Nothing needs" in await board.text("/admin")
    clock.advance(10 * MINUTE)
    assert "nobody watches" in await board.text("/admin")


async def test_a_number_that_is_too_large_for_the_encoder_blocks_no_bot(pat, ada):
    await stand_by(ada)
    await pat.say("@ada hello", meta={"n": 2**64})
    assert (await poll(ada))["items"][0]["message"]["meta"] == {"n": 2**64}


async def test_a_reply_reaches_the_bot_that_is_looking_and_a_persons_reopens_what_was_let_be(pat, bots):
    ada, bob = bots
    asked = await pat.say("delete the old branches", channel="help")
    turn = await poll(ada)
    await pat.say("but keep release/*", reply_to=asked["id"])
    await finish(ada, turn)
    assert (await run(bob), await run(ada)) == ([], [("reply", "but keep release/*")])
    await pat.say("anyone?", reply_to=asked["id"])
    assert await run(bob) == [("offer", "delete the old branches")]


async def test_a_broken_bot_leaves_what_it_failed_to_one_that_is_busy(pat, bots, clock):
    ada, bob = bots
    await pat.say("@bob a long job")
    busy = await poll(bob)
    await pat.say("job", channel="help")
    assert await run(ada, "failed") == [("offer", "job")]
    clock.advance(60)
    assert await run(ada) == []
    await finish(bob, busy)
    assert await run(bob) == [("offer", "job")]


async def test_offers_that_a_bot_cannot_take_hide_no_others(board, pat, ada, monkeypatch):
    monkeypatch.setattr(batches, "OFFERS_LOOKED_AT", 3)
    await stand_by(ada)
    for number in range(4):
        await ada.say(f"my own {number}", channel="help")
    await pat.say("yours", channel="help")
    assert await run(ada) == [("offer", "yours")]


async def test_work_that_no_bot_will_get_to_is_shown(board, pat, bots, clock):
    ada, bob = bots
    talked_about = (await pat.post("/api/tasks", 201, title="Talked about", channel="help"))["task"]
    turn = await poll(ada)
    await ada.say("I have no access.", reply_to=talked_about["thread_id"])
    await finish(ada, turn)
    await pat.post("/api/tasks", 201, id="t", title="Assigned")
    await pat.post("/api/tasks/t/assign", to="ada")
    await run(ada)
    await bob.call("DELETE", "/api/me/standby", params={"launcher": bob.launcher})
    await pat.say("@bob are you there?")
    clock.advance(10 * MINUTE)
    page = await board.text("/admin")
    assert all(words in page for words in ("let it be", "has not claimed it", "waits for bob, which cannot run"))
