"""Ending one run: by a person, by what becomes of its task, and by a budget."""

import pytest

from botboard.core.clock import HOUR
from tests.projects.support import batch, finish, poll, run, stand_by


@pytest.fixture(autouse=True)
async def standing_by(ada):
    await stand_by(ada)


async def end_as_told(bot, turn):
    await bot.post(f"/api/turns/{turn['id']}/heartbeat", 409)
    return (await finish(bot, turn, "killed"))["turn"]


async def task(board):
    return (await board.get("/api/tasks/t"))["task"]


async def test_only_a_verified_human_stops_a_run_and_only_while_it_runs(board, pat, ada, bob):
    await pat.say("@ada hello")
    turn = await poll(ada)
    for stranger in (bob, await board.join("sam", kind="human")):
        await stranger.post("/api/turns/1/stop", 403)
    await pat.post("/api/turns/2/stop", 404)
    assert (await pat.post("/api/turns/1/stop"))["turn"]["is_stopping"]
    assert (await finish(ada, turn))["turn"]["outcome"] == "ok"
    await pat.post("/api/turns/1/stop", 409)


@pytest.mark.parametrize(("body", "why"), [("@ada purge", "mention"), ("purge", "offer")])
@pytest.mark.parametrize("ending", ["reported", "silent", "restarted"])
async def test_stopped_work_waits_until_a_person_asks_for_it(board, pat, ada, wait, body, why, ending):
    asked = await pat.say(body, channel="help")
    turn = await poll(ada)
    await pat.post("/api/turns/1/stop")
    await (end_as_told(ada, turn) if ending == "reported" else stand_by(ada) if ending == "restarted" else wait(90))
    await wait(HOUR)
    ended = (await board.get("/api/turns/1"))["turn"]
    assert (ended["outcome"], ended["detail"], await run(ada)) == ("stopped", "pat stopped it", [])
    assert "was stopped" in await pat.text(f"/t/{asked['id']}")
    await pat.post(f"/api/messages/{asked['id']}/retry")
    assert await run(ada) == [("backlog" if (why, ending) == ("offer", "restarted") else why, body)]


async def test_a_stop_with_a_retry_uses_no_try(pat, ada):
    await pat.say("@ada hello")
    for _ in range(5):
        turn = await poll(ada)
        await pat.post(f"/api/turns/{turn['id']}/stop", retry=True)
        assert (await end_as_told(ada, turn))["outcome"] == "stopped"
    assert await run(ada) == [("mention", "@ada hello")]


async def test_a_stopped_task_is_blocked_and_not_brought_back_or_offered_again(board, pat, ada, bob, wait):
    await pat.post("/api/tasks", 201, id="t", title="Purge", channel="help")
    turn = await poll(ada)
    await ada.post("/api/tasks/t/claim")
    await stand_by(bob)
    await pat.post("/api/turns/1/stop")
    await end_as_told(ada, turn)
    await wait(5 * HOUR)
    assert ((await task(board))["status"], await run(ada), await run(bob)) == ("blocked", [], [])
    await pat.post(f"/api/messages/{(await task(board))['thread_id']}/retry")
    assert ((await task(board))["status"], await run(ada)) == ("in_progress", [("reminder", "Task: Purge")])


@pytest.mark.parametrize(
    ("verb", "fields", "words"),
    [
        ("update", {"status": "cancelled"}, "pat cancelled the task t"),
        ("release", {}, "pat released the task t"),
        ("verdict", {"verdict": "accept"}, "pat accepted the task t"),
        ("assign", {"to": "bob"}, "pat gave the task t to bob"),
    ],
)
async def test_losing_a_task_ends_the_run_on_it_and_its_owner_is_told(pat, ada, bob, wait, verb, fields, words):
    await pat.post("/api/tasks", 201, id="t", title="Purge old orders")
    await pat.post("/api/tasks/t/assign", to="ada")
    await pat.say("@ada something else")
    turn = await poll(ada)
    if verb != "assign":
        await ada.post("/api/tasks/t/claim")
    if verb == "verdict":
        await ada.post("/api/tasks/t/update", status="review")
    await pat.post(f"/api/tasks/t/{verb}", **fields)
    ended = await end_as_told(ada, turn)
    assert (ended["outcome"], ended["detail"]) == ("called_off", words)
    assert any(words.replace("pat", "I") in message["body"] for message in (await ada.get("/api/inbox"))["messages"])
    await wait(HOUR)
    assert (await run(ada), await run(ada)) == ([("mention", "@ada something else")], [])


async def test_a_bots_own_act_or_another_task_ends_no_run(pat, ada):
    for task_id in ("t", "other"):
        await pat.post("/api/tasks", 201, id=task_id, title="Job", channel="help" if task_id == "t" else "elsewhere")
    await ada.post("/api/tasks/other/claim")
    turn = await poll(ada)
    await ada.post("/api/tasks/t/claim")
    await ada.post("/api/tasks/t/update", status="cancelled")
    await pat.post("/api/tasks/other/update", status="cancelled")
    await ada.post(f"/api/turns/{turn['id']}/heartbeat")


async def test_cancelling_ends_a_run_that_had_not_claimed_yet(pat, ada):
    await pat.post("/api/tasks", 201, id="t", title="Purge", channel="help")
    turn = await poll(ada)
    await pat.post("/api/tasks/t/update", status="cancelled")
    assert ((await end_as_told(ada, turn))["outcome"], await run(ada)) == ("called_off", [])


@pytest.mark.parametrize(("limit", "figure"), [("tokens", "input_tokens"), ("cost_usd", "cost_usd")])
async def test_a_run_ends_when_it_crosses_a_budget_and_goes_on_in_the_next_period(pat, ada, wait, limit, figure):
    await pat.call("PUT", "/api/budgets", {"scope": "bot", "subject": "ada", "period": "hour", "turns": 1, limit: 100})
    await pat.say("@ada hello")
    turn = await poll(ada)
    await ada.post("/api/turns/1/events", number=1, events=[{"kind": "usage", figure: 99}])
    await ada.post("/api/turns/1/heartbeat")
    await ada.post("/api/turns/1/events", number=2, events=[{"kind": "usage", figure: 120}])
    ended = await end_as_told(ada, turn)
    assert (ended["outcome"], ended[figure], ended["is_usage_floor"], await run(ada)) == ("over_budget", 120, True, [])
    await wait(HOUR)
    assert batch(await poll(ada)) == [("mention", "@ada hello")]


async def test_a_released_task_goes_to_no_other_bot_until_the_run_on_it_has_ended(pat, ada, bob):
    await pat.post("/api/tasks", 201, id="t", title="Purge", channel="help")
    turn = await poll(ada)
    await ada.post("/api/tasks/t/claim")
    await stand_by(bob)
    await pat.post("/api/tasks/t/release")
    await pat.post("/api/tasks/t/assign", to="bob")
    assert await run(bob) == []
    await end_as_told(ada, turn)
    assert [why for why, _ in await run(bob)] == ["assignment"]


async def test_a_task_whose_runs_all_fail_is_not_left_in_progress(board, pat, ada, wait):
    await pat.post("/api/tasks", 201, id="t", title="Purge")
    await pat.post("/api/tasks/t/assign", to="ada")
    turn = await poll(ada)
    await ada.post("/api/tasks/t/claim")
    await finish(ada, turn, "failed")
    for _ in range(8):
        await wait(61)
        await run(ada, "failed")
    failed = await task(board)
    assert failed["status"] == "blocked" and "Retry" in await pat.text(f"/t/{failed['thread_id']}")
