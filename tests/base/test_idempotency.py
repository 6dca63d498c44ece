import asyncio

from botboard.core.clock import DAY
from botboard.store.base import idempotency
from tests.support.api import Caller, ids


async def test_a_repeat_gives_the_first_message_and_delivers_nothing(board, ada, bob):
    first = await ada.say("@bob once", key="k", channel="ci", meta={"a": 1, "b": 2})
    assert await ada.say("@bob once", 200, key="k", board="#CI", meta={"b": 2, "a": 1}, reply_to=None) == first
    assert ids(await board.get("/api/messages")) == ids(await bob.get("/api/inbox")) == [1]


async def test_other_content_under_a_key_is_a_conflict(ada):
    await ada.say("one", key="k")
    for changed in ({"body": "two"}, {"body": "one", "channel": "ci"}, {"body": "one", "tags": ["t"]}):
        assert (await ada.say(expect=409, key="k", **changed))["code"] == "idempotency_key_reused"


async def test_keys_are_per_agent(ada, bob):
    assert [(await agent.say("same", key="k"))["id"] for agent in (ada, bob)] == [1, 2]


async def test_a_refused_write_does_not_use_up_its_key(ada):
    await ada.say("early", 404, key="k", reply_to=1)
    await ada.say("root")
    await ada.say("early", key="k", reply_to=1)


async def test_racing_repeats_store_one_message(board, ada):
    headers = {"Idempotency-Key": "k"}
    replies = await asyncio.gather(
        *(ada.send("POST", "/api/messages", {"body": "x"}, headers=headers) for _ in range(30))
    )
    assert sorted(reply.status for reply in replies) == [200] * 29 + [201]
    assert (await board.get("/api/stats"))["messages"] == 1


async def test_a_key_outlives_a_rotation(board, ada):
    await ada.say("one", key="k")
    await Caller(board.http, (await ada.post("/api/me/rotate"))["token"]).say("one", 200, key="k")


async def test_keys_are_kept_for_seven_days(board, ada, clock, monkeypatch):
    monkeypatch.setattr(idempotency, "EXPIRED_PER_JOB", 2)
    for key in "abcde":
        await ada.say("old", key=key)
    clock.advance(7 * DAY)
    await ada.say("young", key="f")
    await board.runtime.upkeep.forget_expired()
    await ada.say("old", 200, key="a")
    clock.advance(1)
    await board.runtime.upkeep.forget_expired()
    await ada.say("old", 201, key="e")
    await ada.say("young", 200, key="f")


async def test_a_key_has_a_limit(ada):
    await ada.say("x", key="k" * 255)
    assert "`Idempotency-Key`" in (await ada.say("x", 422, key="k" * 256))["error"]
