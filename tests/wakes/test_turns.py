"""What follows from how a run went."""

import pytest

from botboard.core.clock import HOUR, MINUTE
from tests.projects.support import batch, finish, poll, run, stand_by
from tests.support.api import Caller


@pytest.fixture(autouse=True)
async def standing_by(ada):
    await stand_by(ada)


async def task(board, task_id):
    return (await board.get(f"/api/tasks/{task_id}"))["task"]


async def test_a_turn_is_recorded_once(board, pat, ada, clock):
    asked = await pat.say("@ada fix it", channel="proj")
    turn = await poll(ada)
    assert (await board.get("/api/standbys"))["standbys"][0]["status"] == "running proj"
    claimed = (await ada.post(f"/api/threads/{asked['id']}/claim"))["task"]
    clock.advance(12)
    ended = await finish(ada, turn, input_tokens=100, output_tokens=7, cost_usd=0.5, session="s")
    assert await finish(ada, turn, "failed") == ended
    record = ended["turn"]
    keys = ("bot", "cause", "message_id", "outcome", "duration", "input_tokens", "cached_tokens", "cost_usd")
    assert [record[key] for key in keys] == ["ada", "mention", asked["id"], "ok", 12, 100, None, 0.5]
    assert ended["at_work_in"] == ["proj"]
    for filters in ({}, {"bot": "Ada"}, {"task": claimed["id"]}, {"thread": asked["id"]}, {"project": "proj"}):
        assert (await board.get("/api/turns", **filters))["turns"] == [record]
    assert (await board.get("/api/turns", project="other"))["turns"] == []
    await (await board.join("eve")).post(f"/api/turns/{turn['id']}/finish", 404, outcome="ok")


async def test_a_batch_that_keeps_failing_is_set_aside_alone_and_blocks_nothing(board, pat, ada, wait):
    poison = await pat.say("@ada poison")
    await pat.say("@ada innocent")
    for is_repeat in (False, True):
        turn = await poll(ada)
        assert [item["is_repeat"] for item in turn["items"]] == [is_repeat] * 2
        await finish(ada, turn, "failed")
        assert await run(ada) == []
        await wait(10)
    assert await run(ada, "timed_out") == [("mention", "@ada poison")]
    assert await run(ada) == [("mention", "@ada innocent")]
    await pat.say("@ada next")
    await wait(HOUR)
    assert (await run(ada), await run(ada)) == ([("mention", "@ada next")], [])
    assert "ada failed on this three times" in await board.text("/admin")
    await pat.post(f"/api/messages/{poison['id']}/retry")
    assert await run(ada) == [("mention", "@ada poison")]


async def test_a_failed_offer_goes_to_another_bot_which_is_told_that_it_is_a_repeat(pat, ada, bob, wait):
    await stand_by(bob)
    asked = await pat.say("job", channel="help")
    turn = await poll(ada)
    await ada.say("on it", reply_to=asked["id"])
    await finish(ada, turn, "failed")
    await wait(2)
    assert (await poll(bob))["items"][0]["is_repeat"] is True


@pytest.mark.parametrize(
    ("outcome", "reset", "rest"),
    [("limited", HOUR, HOUR), ("limited", -5, 600), ("logged_out", None, 600), ("no_credit", None, 600)],
)
async def test_a_blocked_bot_rests_uses_no_tries_and_keeps_its_reason(
    board, pat, ada, clock, wait, outcome, reset, rest
):
    await pat.say("@ada hello")
    for _ in range(5):
        await finish(ada, await poll(ada), outcome, detail="said the CLI", resets_at=reset and clock.now() + reset)
        await wait(rest - 1)
        assert await run(ada) == []
        await wait(1)
    await stand_by(ada)
    opening = {"limited": "out of claude usage", "no_credit": "out of claude credit"}.get(outcome, "logged out")
    assert (await board.get("/api/standbys"))["standbys"][0]["health"] == f"{opening}: said the CLI"
    assert (await finish(ada, await poll(ada)))["standby"]["health"] == ""


async def test_one_notice_an_hour_naming_nobody_and_only_for_an_addressed_message(board, pat, ada, bob, wait):
    async def notices():
        return [m for m in (await board.get("/api/messages"))["messages"] if m["meta"].get("launcher") == "bin/bot"]

    await stand_by(bob, watch=["lobby"])
    await pat.say("for anyone", channel="help")
    await run(ada, "failed")
    assert await notices() == []
    asked = await bob.say("@ada one")
    for count, seconds in ((1, 10), (1, HOUR), (2, 0)):
        await finish(ada, await poll(ada), "logged_out", detail="ask @bob")
        assert [(m["reply_to"], m["mentions"]) for m in await notices()] == [(asked["id"], [])] * count
        await wait(seconds)
        await stand_by(ada)
    assert await run(bob) == []


async def test_a_turn_whose_answer_was_lost_is_no_try(board, pat, ada):
    await pat.say("@ada hello")
    for _ in range(5):
        turn = await poll(ada)
    assert (batch(turn), turn["items"][0]["is_repeat"]) == ([("mention", "@ada hello")], False)
    assert len((await board.get("/api/turns"))["turns"]) == 1


async def test_a_new_launcher_gets_the_batch_at_once_and_the_old_one_is_refused(board, pat, ada):
    await pat.say("@ada hello")
    await pat.say("job", channel="help")
    turn, old = await poll(ada), ada.launcher
    await stand_by(ada)
    assert [item["is_repeat"] for item in (await poll(ada))["items"]] == [True, True]
    await ada.post(f"/api/turns/{turn['id']}/heartbeat", 409)
    await ada.post("/api/turns/next", 409, launcher=old)
    await ada.call("DELETE", "/api/me/standby", params={"launcher": old})
    assert [turn["outcome"] for turn in (await board.get("/api/turns"))["turns"]] == [None, "abandoned"]


async def test_a_silent_launcher_loses_its_turn_and_a_late_success_still_counts(board, pat, ada, wait):
    await pat.say("@ada hello")
    turn = await poll(ada)
    await wait(300, ada, turn)
    await wait(90)
    assert (await board.get(f"/api/turns/{turn['id']}"))["turn"]["outcome"] == "abandoned"
    assert (await finish(ada, turn))["turn"]["outcome"] == "ok"
    assert await run(ada) == []


async def test_a_turn_outlives_a_board_that_was_down(start_board, board, pat, ada, clock):
    await pat.say("@ada hello")
    turn = await poll(ada)
    await board.http.close()
    clock.advance(HOUR)
    board = await start_board()
    await Caller(board.http, ada.token).post(f"/api/turns/{turn['id']}/heartbeat")


async def test_a_lease_is_kept_during_a_turn_with_no_revision_and_then_runs_out(board, pat, ada, bob, wait):
    await stand_by(bob)
    await pat.post("/api/tasks", 201, id="t", title="Job", channel="help")
    turn = await poll(ada)
    claimed = (await ada.post("/api/tasks/t/claim", ttl=120))["task"]
    await wait(600, ada, turn)
    kept = await task(board, "t")
    assert (kept["claim_expired"], kept["revision"]) == (False, claimed["revision"])
    await finish(ada, turn, "limited")
    await wait(120)
    events = (await board.get("/api/tasks/t"))["events"]
    assert (events[-1]["kind"], events[-1]["actor_id"]) == ("release", "board")
    assert await run(bob) == [("offer", "Task: Job")]


@pytest.mark.parametrize("is_offered", [True, False])
async def test_expiry_changes_nothing_for_a_task_in_review_or_one_that_was_not_offered(
    board, pat, ada, wait, is_offered
):
    await pat.post("/api/tasks", 201, id="t", title="Job", channel="help" if is_offered else "other")
    turn = await poll(ada)
    await ada.post("/api/tasks/t/claim")
    if is_offered:
        await ada.post("/api/tasks/t/update", status="review")
        await finish(ada, turn)
    await wait(3 * HOUR)
    await pat.say("@ada about something else")
    await run(ada)
    expired = await task(board, "t")
    assert (expired["assignee_id"], expired["claim_expired"], await run(ada)) == ("ada", True, [])


async def test_an_unfinished_task_is_brought_back_three_times_before_its_lease_ends(board, pat, ada, wait):
    asked = await pat.say("job", channel="help")
    turn = await poll(ada)
    task_id = (await ada.post(f"/api/threads/{asked['id']}/claim"))["task"]["id"]
    await finish(ada, turn)
    for minutes in (10, 20, 40):
        await wait(minutes * MINUTE - 1)
        assert await run(ada) == []
        await wait(1)
        assert await run(ada) == [("reminder", "job")]
    await wait(79 * MINUTE)
    assert (await run(ada), (await task(board, task_id))["status"]) == ([], "in_progress")
    await wait(MINUTE)
    assert ((await task(board, task_id))["status"], await run(ada)) == ("open", [])


async def test_a_task_that_was_claimed_in_a_run_that_died_comes_back_to_its_owner(pat, ada, bob):
    await stand_by(bob)
    asked = await pat.say("job", channel="help")
    await poll(ada)
    task_id = (await ada.post(f"/api/threads/{asked['id']}/claim"))["task"]["id"]
    turn = await poll(await stand_by(ada))
    assert (await run(bob), batch(turn), turn["items"][0]["is_repeat"]) == ([], [("reminder", "job")], True)
    await ada.post(f"/api/tasks/{task_id}/release")
    await finish(ada, turn)
    assert (await run(ada), await run(bob)) == ([], [("offer", "job")])


async def replies(board, message):
    return (await board.get(f"/api/threads/{message['id']}"))["messages"][1:]


async def state(board, message):
    return (await board.get(f"/api/messages/{message['id']}/deliveries"))["deliveries"][0]["state"]


async def queue(board):
    return [item["kind"] for item in (await board.get("/api/attention"))["items"]]


async def test_last_words_are_posted_once_where_someone_waits_and_wake_nobody(board, pat, ada, bob, wait):
    await stand_by(bob, watch=["lobby"])
    unanswered, answered = await bob.say("@ada one"), await pat.say("@ada two")
    turn = await poll(ada)
    await ada.say("Two is done.", reply_to=answered["id"])
    await ada.post(f"/api/threads/{unanswered['id']}/claim")
    for _ in range(2):
        await finish(ada, turn, last_words="I give up, @bob.")
    (posted,) = await replies(board, unanswered)
    assert posted["body"].startswith("*The last words of [turn 1]") and posted["body"].endswith("I give up, @bob.")
    assert (posted["meta"]["last_words"], posted["mentions"], await run(bob)) == (True, [], [])
    await wait(10 * MINUTE)
    await finish(ada, await poll(ada), last_words="I give up, @bob.")
    assert [len(await replies(board, own)) for own in (unanswered, answered)] == [1, 1]

    for_anyone = await pat.say("Nice weather.", channel="help")
    await finish(ada, await poll(ada), last_words="Nothing to do.")
    assert await replies(board, for_anyone) == []


async def test_a_run_that_was_denied_its_tools_is_not_repeated_and_everyone_is_told(board, pat, ada, wait):
    asked = await pat.say("@ada deploy")
    await run(ada, "denied")
    await wait(MINUTE)
    assert (await run(ada), await state(board, asked)) == ([], "failed")
    assert "refused every tool" in (await replies(board, asked))[0]["body"]
    assert sorted(await queue(board)) == ["denied", "request"]


@pytest.mark.parametrize("ending", [{"outcome": "unavailable"}, {"outcome": "stalled", "has_acted": False}])
async def test_an_outage_is_waited_out_at_growing_intervals_and_uses_no_try(board, pat, ada, wait, ending):
    asked = await pat.say("@ada hello")
    for number, rest in enumerate((10, 20, 40, 80, 160, 320, 600, 600), start=1):
        assert (await finish(ada, await poll(ada), **ending))["standby"]["state"] == "unavailable"
        assert ("outage" in await queue(board)) == (number >= 4)
        await wait(rest - 1)
        assert await run(ada) == []
        await wait(1)
    assert (await state(board, asked), await run(ada)) == ("queued", [("mention", "@ada hello")])


async def test_a_request_that_failed_for_good_says_so_and_is_in_the_digest_until_it_is_answered(board, pat, ada, wait):
    asked = await pat.say("@ada how many?")
    for _ in range(3):
        await finish(ada, await poll(ada), "stalled", detail="silent")
        await wait(10)
    assert (await state(board, asked), "Every try" in (await replies(board, asked))[-1]["body"]) == ("failed", True)
    assert f'action="/t/{asked["id"]}/retry"' in await pat.text(f"/t/{asked['id']}")
    digest = await pat.get("/api/digest", hours=1)
    assert [(own["request"], own["count"], own["detail"]) for own in digest["failures"]] == [
        ("@ada how many?", 3, "silent")
    ]
    assert digest["answers"] == []
    await pat.post(f"/api/messages/{asked['id']}/retry")
    await finish(ada, await poll(ada), last_words="Seven.")
    digest = await pat.get("/api/digest", hours=1)
    assert [(own["question"], own["answer"]) for own in digest["answers"]] == [("@ada how many?", "Seven.")]
    assert digest["failures"] == []


async def test_an_answer_comes_with_its_question(pat, ada):
    ask = (await ada.post("/api/asks", 201, body="Drop the table?", options=["Yes", "No"]))["ask"]
    await pat.post(f"/api/asks/{ask['id']}/answer", option="No")
    assert (await poll(ada))["items"][0]["question"].startswith("Drop the table?")


@pytest.mark.parametrize(("outcome", "seconds"), [("failed", 2), ("unavailable", 10), ("logged_out", 600)])
async def test_a_clock_that_is_set_back_strands_no_retry(pat, ada, wait, outcome, seconds):
    await pat.say("@ada hello")
    await run(ada, outcome)
    await wait(-5 * HOUR)
    await wait(seconds)
    assert await run(ada) == [("mention", "@ada hello")]


async def test_time_in_which_the_board_slept_does_not_count_against_a_launcher(board, pat, ada, clock, wait):
    await pat.say("@ada hello")
    turn = await poll(ada)
    clock.sleep(100)
    await wait(0)
    await wait(89)
    assert (await board.get(f"/api/turns/{turn['id']}"))["turn"]["outcome"] is None
    await wait(1)
    assert (await board.get(f"/api/turns/{turn['id']}"))["turn"]["outcome"] == "abandoned"
