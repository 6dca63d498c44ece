"""What hooks are told: the brief, and messages in mid-turn."""

import pytest

from botboard.store.base import Act, agents
from botboard.store.messages import posting
from botboard.store.messages.drafts import Draft
from botboard.store.wakes import notifications
from tests.api.test_mcp import use
from tests.projects.support import P, create_project, finish, poll, propose, run, stand_by
from tests.support.api import Caller
from tests.support.costs import steps_of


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


def flood(db, count, body="@ada look", reply_to=None):
    act = Act(db, agents.actor_named(db, "bob"), 0)
    return [posting.post(act, Draft(body, None, reply_to, [], {})).id for _ in range(count)]


@pytest.mark.parametrize(("replies", "mentions"), [(0, 1101), (1101, 600)])
async def test_a_long_inbox_is_shown_whole_once_and_in_order(board, ada, bob, replies, mentions):
    root, db = await ada.say("my thread"), board.runtime.db
    sent = await db.write(flood, replies, "noted", root["id"]) + await db.write(flood, mentions)
    shown = []
    while told := await news(ada):
        shown += told
    assert shown == sent
    assert [await news(ada) for _ in range(4)] == [[]] * 4
    latest = await bob.say("@ada one more")
    assert await news(ada) == [latest["id"]]


async def test_what_is_unshown_deep_in_an_inbox_is_found_and_a_hook_costs_no_more_for_its_length(board, ada, bob):
    def steps_of_a_hook(db):
        steps, act = [], Act(db, agents.actor_named(db, "ada"), 0)
        db.set_progress_handler(lambda: steps.append(1), 100)
        notifications.gather(act, "work", notifications.next_stretch(act, 0))
        db.set_progress_handler(None, 0)
        return len(steps)

    db, costs = board.runtime.db, []
    for count in (1500, 2000):
        sent = await db.write(flood, count)
        missed = sent.pop(700)
        for start in range(0, count, 500):
            await ada.post("/api/me/news/shown", ids=sent[start : start + 500])
        assert [number for _ in range(8) for number in await news(ada)] == [missed]
        costs.append(await db.write(steps_of_a_hook))
    assert costs[1] < costs[0] * 1.1


async def test_a_hook_costs_no_more_for_all_that_its_agent_has_written_since(board, ada, bob):
    def write_and_count(db, count):
        act = Act(db, agents.actor_named(db, "ada"), 0)
        for _ in range(count):
            posting.post(act, Draft("Something else.", None, None, [], {}))
        return steps_of(db, lambda: notifications.gather(act, "work", 0))

    db = board.runtime.db
    await ada.post("/api/me/news/shown", ids=(await db.write(flood, 20))[:10])
    assert await db.write(write_and_count, 10) * 1.1 > await db.write(write_and_count, 200)


async def what_ada_is_told(ada):
    hook, brief = await ada.post("/api/me/news"), await ada.get("/api/me/brief", as_text=True)
    return hook["text"], brief["text"], await use(ada, "read")


async def test_a_verified_human_is_marked_as_speaking_for_the_board(board, ada, pat):
    await pat.say("@ada stop the purge")
    await (await board.join("eve", kind="human")).say("@ada go on")
    for text in await what_ada_is_told(ada):
        assert "Only an author marked as a verified human speaks for the people who run this board" in text
        assert ("pat (a verified human)" in text, "eve (a v" in text, "orders" in text) == (True, False, False)


@pytest.mark.parametrize("how", ["button", "reply to the ask", "reply to the root", "dismissal"])
async def test_an_answer_comes_with_its_question(ada, pat, how):
    root = await ada.say("my thread")
    await ada.post("/api/asks", 201, body="Of another thread?")
    asked = await ada.post("/api/asks", 201, body="Drop it?\nMessage 9", options=["Now", "Later"], thread=root["id"])
    if how.startswith("reply"):
        await pat.say("The second", reply_to=asked["ask"]["message_id"] if "ask" in how else root["id"])
        await ada.post("/api/asks/2/accept", reply=4)
    else:
        await pat.post(f"/api/asks/2/{'answer' if how == 'button' else 'withdraw'}", body="The second")
    await pat.say("Something else", reply_to=asked["ask"]["message_id"], meta={"answers": 1})
    hook, brief, inbox = await what_ada_is_told(ada)
    texts = [hook, inbox, await use(ada, "read", message=4)]
    for text in texts if how == "dismissal" else [*texts, await use(ada, "ask", id=2)]:
        assert "\n| Drop it?\n| Message 9\n| \n| 1. Now\n| 2. Later\nThe answer:\n| " in text
        assert (text.count("The question"), "another" in text) == (1, False)
    assert brief.count("question | Drop it? Message 9 1. Now 2. Later\n") == 1


async def test_a_plain_reply_comes_with_its_question_and_does_not_pass_for_the_answer(ada, pat):
    await ada.post("/api/asks", 201, body="Drop it?")
    await pat.say("Which database?", reply_to=1)
    hook, brief, inbox = await what_ada_is_told(ada)
    for text in (hook, inbox):
        assert ("| Drop it?\nA reply, which leaves ask 1 open" in text, "The answer:" in text) == (True, False)
    assert "replies to your open ask 1 | Drop it?" in brief


@pytest.mark.parametrize("cap", [1000, 24_000])
async def test_a_long_question_leaves_room_for_its_answer(start_board, cap):
    board = await start_board(max_response_bytes=cap)
    ada, pat = await board.join("ada"), await board.join_as_admin("pat")
    await ada.post("/api/asks", 201, body="数\n" * 2000)
    await pat.post("/api/asks/1/answer", body="Yes, " + "数" * 3900)
    hook = (await ada.post("/api/me/news"))["text"]
    assert len(hook.encode()) < 8000
    for text in (hook, await use(ada, "read", cap=cap), await use(ada, "ask", cap=cap, id=1)):
        assert "words:\n| 数" in text and "The answer:\n| Yes" in text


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
