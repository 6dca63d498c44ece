"""Removing a bot. tests/keeper/test_removing.py has real keepers and launchers."""

import pytest

from botboard.core.clock import DAY, MINUTE
from tests.fleet.support import ask, on_box, report
from tests.pages.support import signed_in, words
from tests.projects.support import P, archive, dedicate, poll, run, stand_by
from tests.support.api import Caller, bodies


def remove(person, handle="ada", expect=200):
    return person.post(f"/api/fleet/bots/{handle}/remove", expect)


async def test_a_bot_leaves_every_list_and_its_keeper_is_told_to_kill_it(board, pat, game, keeper, ada, clock):
    await stand_by(ada, host="one", pool=True)
    await report(keeper, bots=[on_box()])
    await ask(pat)
    await dedicate(pat, "ada")
    await ada.say("I was here")
    await pat.post("/api/pause", scope="bot", subject="ada")
    await pat.call("PUT", "/api/budgets", {"scope": "bot", "subject": "ada", "turns": 3})
    visitor = await signed_in(pat)
    asked = words(await visitor.page("/fleet/bots/ada/remove"))
    assert "It leaves the pool of game" in asked and "Nothing is deleted on one" in asked
    await ada.get("/api/me")

    assert await visitor.submit("/fleet/bots/ada/remove", 303) == "/fleet#removed"
    await ada.get("/api/me", 401)
    (order,) = (await report(keeper, bots=[on_box()]))["want"]
    assert (order["handle"], order["run"], bool(order["kill"])) == ("ada", False, True)
    assert "Waiting for one to confirm that it has stopped" in await visitor.page("/fleet")
    clock.advance(MINUTE)
    assert "The box one has been silent since" in await visitor.page("/a/ada")
    assert (await report(keeper, bots=[on_box("stopped")]))["want"] == []
    assert "Its keeper has confirmed" in await visitor.page("/fleet")

    assert (await board.get("/api/fleet"))["hosts"][0]["bots"] == (await board.get("/api/standbys"))["standbys"] == []
    assert (await pat.get(f"{P}/bots"))["bots"] == []
    brakes = await pat.get("/api/brakes")
    assert (brakes["holds"], [own["subject"] for own in brakes["budgets"]]) == ([], ["*"])
    clock.advance(DAY)
    for path in ("/fleet", "/agents", "/conversations/new"):
        assert "/a/ada" not in (page := await visitor.page(path)) and 'value="ada"' not in page, path
    assert "I was here" in await visitor.page("/a/ada")
    assert "pat removed" in (await ask(pat, harness="claude", expect=409))["error"]
    assert "pat has removed ada" in (await remove(pat, expect=404))["error"]
    assert (await pat.post("/api/messages", 201, body="@ada?"))["unavailable"][0]["state"] == "removed"


@pytest.mark.parametrize("is_watched", [False, True])
async def test_the_notice_is_no_reply_and_promises_no_bot_that_is_not_there(board, pat, ada, bob, is_watched):
    await stand_by(ada, watch=["lobby"])
    await stand_by(bob, watch=["lobby"] * is_watched)
    asked = await pat.say("@ada fix the build")
    await remove(pat)
    (delivery,) = (await board.get(f"/api/messages/{asked['id']}/deliveries"))["deliveries"]
    notice = bodies(await board.get(f"/api/threads/{asked['id']}"))[-1]
    assert (delivery["reply_id"], "removed ada" in notice, "on offer" in notice) == (None, True, is_watched)


async def test_its_work_goes_to_another_bot(board, pat, ada, bob, clock):
    await stand_by(ada)
    for name in ("begun", "handed-in"):
        await pat.post("/api/tasks", 201, id=name, title=name, channel="help")
        await ada.post(f"/api/tasks/{name}/claim")
    await ada.post("/api/tasks/handed-in/update", status="review", body="Look.")
    await pat.say("anyone?", channel="help")
    turn = await poll(ada)
    asked = await pat.say("@ada fix the build", channel="help")
    private = await pat.conversation("ada")
    await pat.say("and you?", channel=private)

    assert (await remove(pat))["released"] == ["begun"]
    ended = (await board.get(f"/api/turns/{turn['id']}"))["turn"]
    assert (ended["outcome"], ended["detail"]) == ("called_off", "pat removed ada")
    await stand_by(bob)
    offered = [body for _ in range(4) for _, body in await run(bob)]
    assert [sum(text in body for body in offered) for text in ("begun", "anyone?", "fix the", "handed")] == [1, 1, 1, 0]
    assert "It is on offer" in str(await board.get(f"/api/threads/{asked['id']}"))
    assert "Ask another" in str(bodies(await board.get("/api/messages", channel=private)))
    clock.advance(DAY)
    assert "waits for ada" not in await board.text("/admin")


async def test_a_bot_of_an_archived_project_on_a_box_that_is_long_gone(board, pat, game, keeper, ada, clock):
    await report(keeper, bots=[on_box()])
    await dedicate(pat, "ada")
    await archive(pat)
    clock.advance(90 * DAY)
    await remove(pat)
    await ada.get("/api/me", 401)
    assert (await board.get("/api/status"))["fleet"]["bots"] == {}
    assert (await pat.get(f"{P}/bots"))["bots"] == []
    assert (await report(keeper, bots=[on_box()]))["want"][0]["kill"]


async def test_a_new_token_brings_it_back(board, pat, keeper, ada):
    await stand_by(ada, host="one")
    await report(keeper, bots=[on_box()])
    await remove(pat)
    token = (await pat.post("/api/admin/agents/ada/token"))["token"]
    await stand_by(Caller(board.http, token), host="one")
    assert (await report(keeper, bots=[on_box()]))["want"] == []
    assert 'id="bot-ada"' in await board.text("/fleet") and "/a/ada" in await board.text("/agents")


async def test_one_that_never_ran_frees_its_name_but_cannot_slip_in_meanwhile(board, pat, keeper):
    for handle in ("milo", "zed"):
        await ask(pat, handle, harness="claude")
        await remove(pat, handle)
    late = await board.join("zed")
    await late.call("PUT", "/api/me/standby", {"launcher": "l"}, expect=409)
    await ask(pat, "milo", harness="claude")
    assert [(own["handle"], own["run"]) for own in (await report(keeper))["want"]] == [("milo", True), ("zed", False)]


@pytest.mark.parametrize("is_approved", [False, True])
async def test_a_box_gets_no_say_over_an_agent_by_reporting_it(board, pat, ada, bob, is_approved):
    sam, keeper = await board.join("sam", kind="human"), await board.join("k", kind="keeper")
    await stand_by(ada)
    await report(keeper, operators=["sam"], bots=[on_box(handle=handle) for handle in ("ada", "bob", "pat")])
    if is_approved:
        await pat.post("/api/fleet/hosts/one/approve")
    await remove(sam, expect=403)
    await remove(pat, "pat", 409 if is_approved else 200)
    for handle in ("bob", "pat"):
        await remove(sam, handle, 200 if is_approved else 403)
    for caller in (ada, bob, pat):
        await caller.get("/api/me")
    assert "/fleet/bots/ada/remove" not in await (await signed_in(sam)).page("/fleet")


async def test_its_questions_and_reservations_go_with_it(board, pat, ada):
    await stand_by(ada)
    await ada.post("/api/asks", 201, body="Drop it?")
    await ada.post("/api/reservations", 201, repo="game", paths=["src/*"])
    await remove(pat)
    assert (await board.get("/api/attention"))["items"] == (await board.get("/api/reservations"))["reservations"] == []


async def test_a_persons_plain_reply_that_it_never_got_is_not_dropped_in_silence(board, pat, ada):
    await stand_by(ada)
    root = await ada.say("done", channel="ci")
    await pat.say("now the docs", reply_to=root["id"])
    await remove(pat)
    assert "Ask another" in bodies(await board.get(f"/api/threads/{root['id']}"))[-1]


async def test_no_task_comes_to_it_afterwards(board, pat, ada, bob):
    await stand_by(ada), await stand_by(bob)
    await pat.post("/api/tasks", 201, id="handed-in", title="Do it", channel="help")
    await ada.post("/api/tasks/handed-in/claim")
    await ada.post("/api/tasks/handed-in/update", status="review", body="Look.")
    await remove(pat)
    await pat.post("/api/tasks/handed-in/verdict", verdict="return", body="Add a test.")
    assert await run(bob) == [("offer", "Task: Do it")]
    assert "`to` is ada, which was removed" in (await pat.post("/api/tasks/handed-in/assign", 422, to="ada"))["error"]
