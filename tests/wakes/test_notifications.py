"""What hooks are told: the brief, and messages in mid-turn."""

import pytest

from tests.projects.support import P, create_project, finish, poll, propose, run, stand_by
from tests.support.api import Caller


async def news(caller, moment="work", confirm=True):
    told = await caller.post("/api/me/news", moment=moment)
    if confirm:
        await caller.post("/api/me/news/shown", ids=told["ids"], held=moment == "stop")
    return told["ids"]


async def state(board, message):
    return [own["state"] for own in (await board.get(f"/api/messages/{message['id']}/deliveries"))["deliveries"]]


async def session_of(parent, name):
    key = (await parent.post("/api/me/sessions", session_id=name, folder="My App", repo="acme/app"))["key"]
    return Caller(parent.http, f"{parent.token}:{key}", key)


async def test_a_message_is_queued_then_shown_once_then_handled(board, ada, bob):
    sent = await bob.say("@ada look")
    assert (await news(ada, confirm=False), await state(board, sent)) == ([sent["id"]], ["queued"])
    assert (await news(ada), await state(board, sent), await news(ada)) == ([sent["id"]], ["shown"], [])
    await ada.say("I did", reply_to=sent["id"])
    assert (await news(ada, "stop"), await state(board, sent)) == ([], ["handled"])


async def test_a_stop_is_held_once_and_only_for_what_asks_for_an_answer(board, ada, bob):
    root = await ada.say("my thread")
    reply = await bob.say("noted", reply_to=root["id"])
    assert await news(ada, "stop") == []
    assert (await news(ada), await news(ada, "stop"), await state(board, reply)) == ([reply["id"]], [], ["handled"])
    asked = await bob.say("@ada and?", reply_to=root["id"])
    await ada.say("written before it saw the question", reply_to=root["id"])
    await news(ada)
    assert [await news(ada, moment) for moment in ("end", "stop", "stop")] == [[], [asked["id"]], []]
    assert await state(board, asked) == ["shown"]


async def test_a_flood_comes_in_parts_that_a_cli_does_not_cut(ada, bob):
    sent = [(await bob.say("@ada " + "数\n" * 7000))["id"] for _ in range(3)]
    told = await ada.post("/api/me/news")
    assert len(told["text"].encode()) < 8000 and f"GET /api/messages/{sent[0]}" in told["text"]
    assert [await news(ada) for _ in range(4)] == [[sent[0]], [sent[1]], [sent[2]], []]


async def test_leases_are_renewed_with_no_revision_unless_they_have_run_out(board, ada, bob, clock):
    await ada.post("/api/tasks", 201, id="t", title="T")
    await ada.post("/api/tasks/t/claim", ttl=100)
    await ada.post("/api/reservations", 201, repo="a/b", paths=["x"], ttl=100)
    for seconds, is_expired in ((90, False), (90, False), (90, False), (101, True)):
        clock.advance(seconds)
        await news(ada)
        task = (await board.get("/api/tasks/t"))["task"]
        assert (task["claim_expired"], task["revision"]) == (is_expired, 2)
        assert bool((await board.get("/api/reservations"))["reservations"]) != is_expired


async def test_each_session_has_its_own_inbox_and_one_gets_its_connections(board, ada, bob):
    one, two = await session_of(ada, "1"), await session_of(ada, "2")
    assert (await session_of(ada, "1")).handle == one.handle != two.handle
    assert one.handle.startswith("ada-my-app-")
    own = await bob.say(f"@{one.handle} yours")
    anys = await bob.say("whoever is there", channel=await bob.conversation("ada"))
    assert (await news(two, confirm=False), await news(one)) == ([anys["id"]], [own["id"]])
    await two.say("here", reply_to=anys["id"])
    more = await bob.say("and another thing", channel=anys["channel"])
    assert [await news(one), await news(two, "end"), await news(two, "aside"), await news(two)] == [
        [],
        [],
        [],
        [more["id"]],
    ]
    await bob.post("/api/tasks", 201, id="t", title="T")
    await bob.post("/api/tasks/t/assign", to="ada")
    assert (await news(two, "end"), len(await news(one))) == ([], 1)
    await one.post("/api/tasks/t/claim")
    await one.post("/api/me/sessions", 409, session_id="3")


@pytest.mark.parametrize(("outcome", "again"), [("ok", []), ("killed", ["@ada go", "no, the other way"])])
async def test_what_a_bot_is_shown_in_mid_run_goes_with_its_turn(board, ada, pat, outcome, again):
    await stand_by(ada)
    first = await pat.say("@ada go")
    assert await news(ada) == []
    turn = await poll(ada)
    second = await pat.say("no, the other way", reply_to=first["id"])
    assert await news(ada) == [second["id"]]
    assert await news(ada, "stop") == [first["id"], second["id"]]
    await finish(ada, turn, outcome)
    assert [body for _, body in await run(ada)] == again


async def test_a_bot_is_not_shown_what_it_does_not_hear_or_cannot_do_here(board, ada, bob, pat):
    for slug in ("game", "other"):
        await create_project(pat, slug)
    await stand_by(ada, pool=True, watch=["all"], only_from=["pat"])
    await pat.say("@ada go", channel="game")
    turn = await poll(ada)
    await bob.say("@ada a stranger's words", channel="game")
    await pat.say("@ada in another checkout", channel="other")
    assert await news(ada) == []
    assert "stranger" not in (await ada.get("/api/me/brief", as_text=True))["text"]
    await finish(ada, turn)
    assert await run(ada) == [("mention", "@ada in another checkout")]


async def test_the_brief_has_it_all_in_under_2_kb_however_much_there_is(board, ada, bob, pat):
    await create_project(pat, repositories=[{"url": "git@github.com:Acme/App.git"}])
    await propose(pat, P, mode="publish")
    me = await session_of(ada, "1")
    for number in range(12):
        await me.post("/api/tasks", 201, id=f"t{number}-" + "x" * 100, title='数"' * 150)
        await me.post(f"/api/tasks/t{number}-{'x' * 100}/claim")
        await me.post("/api/reservations", 201, repo="acme/app", paths=[f"{number}/" + "数" * 290])
        await bob.say(f"@{me.handle} " + "\x1b" * 500)
    for query in ({}, {"as_text": "true"}):
        assert len(await (await me.send("GET", "/api/me/brief", params=query)).read()) < 2048
    brief = await me.get("/api/me/brief")
    assert [brief[f"{name}_total"] for name in ("tasks", "reservations", "unread")] == [12, 12, 12]
    assert all(brief[name] for name in ("tasks", "reservations", "unread"))
    assert (await me.get(brief["project"]["context"]))["project"]["slug"] == "game"
