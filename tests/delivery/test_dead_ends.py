"""Ways in which a change could be lost, go round the queue, cost runs for ever, or wait in silence."""

import asyncio
import json

import pytest

from botboard.core.clock import DAY, HOUR, MINUTE
from tests.delivery.by_hand import FILES, LATER, MERGED, configure, queue, report, start, step
from tests.projects.support import batch, finish, poll, run, stand_by


async def task(caller, task_id="t"):
    return (await caller.get(f"/api/tasks/{task_id}"))["task"]


async def test_a_reply_during_the_merge_waits_for_it_so_that_no_commit_is_lost(checked, pat, ada, bob):
    await start(bob)
    await pat.post("/api/tasks/t/approve")
    merge = await poll(bob)
    await pat.say("@ada use UTC everywhere", reply_to=(await task(pat))["thread_id"])
    assert await poll(ada) is None
    await report(bob, merge, result="merged", merged_commit=MERGED)
    assert not (await poll(ada))["workspace"]["is_own"]


@pytest.mark.slow
async def test_a_busy_second_bot_still_reviews_when_it_comes_free(checked, pat, ada, bob, wait, board):
    await start(bob)
    await pat.say("@bob a long job", channel="game")
    long = await poll(bob)
    parked = asyncio.ensure_future(poll(ada, wait=3))
    await asyncio.sleep(0.2)
    await wait(11 * MINUTE, bob, long)
    assert not parked.done()
    await finish(bob, long)
    await asyncio.sleep(0.05)
    got = await poll(bob)
    assert (batch(await parked), batch(got)) == ([], [("review", "Task: Mend it")])


async def test_a_persons_verdict_on_an_old_head_does_not_approve_a_new_one(submitted, pat, ada):
    await configure(pat, review="human")
    await step(ada, "check", "passed", files=FILES)
    seen = await task(pat)
    await pat.say("@ada why?", reply_to=seen["thread_id"])
    await report(ada, await poll(ada), head=LATER)
    await step(ada, "check", "passed", head=LATER, files=FILES)
    await pat.post("/api/tasks/t/verdict", 409, verdict="accept", revision=seen["revision"])


async def test_done_from_a_turn_on_another_thread_does_not_skip_the_queue(project, pat, ada):
    await start(ada)
    await pat.post("/api/tasks", 201, id="t", title="Mend it", channel="game")
    turn = await poll(ada)
    await ada.post("/api/tasks/t/claim")
    await report(ada, turn, head=None)
    await pat.say("@ada please finish t now", channel="game")
    turn = await poll(ada)
    assert turn["workspace"]["is_own"]
    await ada.post("/api/tasks/t/update", 409, status="done", body="Committed the fix.")


async def test_whoever_wrote_it_before_a_handoff_is_no_independent_reviewer(project, pat, ada, bob):
    await start(ada)
    await pat.post("/api/tasks", 201, id="t", title="Mend it", channel="game")
    turn = await poll(ada)
    await start(bob)
    await ada.post("/api/tasks/t/claim")
    await ada.post("/api/tasks/t/handoff", to="bob", body="It is written; commit and submit it.")
    await report(ada, turn, head=None, is_pushed=False)
    turn = await poll(bob)
    await bob.post("/api/tasks/t/submit")
    await report(bob, turn)
    await step(bob, "check", "passed", files=FILES)
    turn = await poll(ada)
    await ada.post("/api/tasks/t/approve")
    await finish(ada, turn)
    assert "in a fresh session" in await pat.text("/tasks/t")


async def test_pieces_of_a_task_with_no_channel_do_not_wait_in_silence(project, pat, ada, bob, wait):
    await start(ada)
    await start(bob)
    await pat.post("/api/tasks", 201, id="t", title="Big")
    await pat.post("/api/tasks/t/assign", to="ada")
    turn = await poll(ada)
    await ada.post("/api/tasks/t/claim")
    await ada.post("/api/tasks/t/plan", 201, tasks=[{"id": "p", "title": "Piece"}])
    await finish(ada, turn)
    await wait(3 * DAY)
    assert (await run(ada), await run(bob), await queue(pat)) == ([], [], ["stranded"])


async def test_waiting_for_a_task_that_is_offered_to_nobody_is_not_silent(project, pat, ada, bob, wait):
    await start(ada)
    await pat.post("/api/tasks", 201, id="t", title="Big", channel="game")
    turn = await poll(ada)
    await start(bob)
    await ada.post("/api/tasks/t/claim")
    await ada.post("/api/tasks", 201, id="first", title="Needed first")
    await ada.post("/api/tasks/t/edit", depends_on=["first"])
    await report(ada, turn, head=None)
    await wait(3 * DAY)
    assert (await run(ada), await run(bob), await queue(pat)) == ([], [], ["stranded"])


async def test_after_max_rounds_bots_cannot_go_round_for_ever(project, pat, ada, bob):
    await configure(pat, max_rounds=1)
    await start(bob)
    await pat.post("/api/tasks", 201, id="big", title="Big", channel="game")
    turn = await poll(bob)
    await bob.post("/api/tasks/big/claim")
    await bob.post("/api/tasks/big/plan", 201, tasks=[{"id": "t", "title": "Piece"}])
    await report(bob, turn, head=None)
    await start(ada)
    for _ in range(2):
        turn = await poll(ada)
        await ada.post("/api/tasks/t/submit")
        await report(ada, turn)
        await step(ada, "check", "failed", log="1 failed")
    for verb, fields in (
        ("submit", {}),
        ("update", {"status": "in_progress"}),
        ("release", {}),
        ("handoff", {"to": "bob", "body": "Yours."}),
    ):
        assert "waits for a person" in (await ada.post(f"/api/tasks/t/{verb}", 409, **fields))["error"]
    await pat.say("Try the other way.", reply_to=(await task(pat))["thread_id"])
    await poll(ada)
    await ada.post("/api/tasks/t/submit")


async def test_a_reply_on_the_parent_reaches_a_piece_whose_turn_has_begun(project, pat, ada, bob):
    await start(bob)
    await pat.post("/api/tasks", 201, id="big", title="Big", channel="game")
    turn = await poll(bob)
    await bob.post("/api/tasks/big/claim")
    await bob.post("/api/tasks/big/plan", 201, tasks=[{"id": "t", "title": "Piece"}])
    await report(bob, turn, head=None)
    turn = await poll(await start(ada))
    await pat.say("use UTC everywhere", reply_to=(await task(pat, "big"))["thread_id"])
    await ada.post("/api/tasks/t/claim")
    await ada.post("/api/tasks/t/submit")
    await report(ada, turn)
    await step(ada, "check", "passed")
    assert "use UTC" in json.dumps([turn, await ada.get("/api/inbox")])


async def test_the_reason_for_reopening_reaches_the_bot(checked, pat, ada):
    await pat.post("/api/tasks/t/approve")
    await step(ada, "merge", "merged", merged_commit=MERGED)
    await pat.post("/api/tasks/t/reopen", body="It crashes on leap days.")
    assert (await poll(ada))["workspace"]["notes"]["reopened"] == "It crashes on leap days."


@pytest.mark.parametrize("verb", ["approve", "return"])
async def test_a_mention_in_a_review_note_wakes(checked, pat, ada, bob, verb):
    await pat.post(f"/api/tasks/t/{verb}", body="@bob please look at the docs too.")
    assert "look at the docs" in json.dumps(await bob.get("/api/inbox"))


async def test_a_stale_red_base_does_not_hide_a_stuck_change(submitted, pat, ada, wait):
    await step(ada, "check", "base_red", base_commit=MERGED, log="red")
    await pat.post("/api/tasks/t/cancel")
    await pat.post("/api/tasks", 201, id="u", title="Mend the base", channel="game")
    turn = await poll(ada)
    await ada.post("/api/tasks/u/submit")
    await report(ada, turn)
    await ada.call("DELETE", "/api/me/standby", {"launcher": ada.launcher})
    await wait(3 * DAY)
    assert await queue(pat) == ["change"]


async def test_the_maker_of_a_task_hears_of_its_end_when_it_was_made_in_a_copy(checked, pat, ada, bob):
    await pat.post("/api/tasks/t/approve")
    await step(ada, "merge", "merged", merged_commit=MERGED)
    await pat.say("@ada also do the docs", reply_to=(await task(pat))["thread_id"])
    turn = await poll(ada)
    await ada.post("/api/tasks", 201, id="docs", title="Docs", channel="game")
    await finish(ada, turn)
    await bob.post("/api/tasks/docs/claim")
    await bob.post("/api/tasks/docs/update", status="done", body="Nothing to do.")
    assert [why for why, _ in await run(ada)] == ["children"]


async def test_a_holder_that_takes_no_steps_does_not_strand_its_change(project, pat, ada, bob, wait):
    await stand_by(ada, pool=True, watch=["all"], steps=False, session_scope="work")
    await pat.post("/api/tasks", 201, id="t", title="Mend it", channel="game")
    turn = await poll(ada)
    await ada.post("/api/tasks/t/submit")
    await finish(ada, turn)  # One push failed.
    await start(bob)
    await wait(HOUR)
    assert await poll(bob) is None
    await step(ada, "push", "pushed")
    assert await poll(ada) is None
    await step(bob, "check", "passed")


async def test_a_change_submitted_while_delivery_was_off_goes_on_once_it_is_on_again(submitted, pat, ada):
    await step(ada, "check", "failed", log="1 failed")
    turn = await poll(ada)
    await configure(pat, mode="off")
    await ada.post("/api/tasks/t/submit")
    await report(ada, turn, head=LATER)
    await configure(pat, mode="merge")
    await step(ada, "check", "passed", head=LATER)


async def test_with_delivery_off_an_author_cannot_call_an_unmerged_change_done(checked, pat, ada):
    await configure(pat, mode="off")
    await ada.post("/api/tasks/t/update", 409, status="done")


async def test_two_bots_that_one_request_names_take_turns_in_its_workspace(project, pat, ada, bob):
    parked = [asyncio.ensure_future(poll(await start(bot), wait=1)) for bot in (ada, bob)]
    await pat.say("@ada @bob one of you fix it", channel="game")
    turns = await asyncio.gather(*parked)
    first, second = (ada, bob) if turns[0] else (bob, ada)
    (turn,) = filter(None, turns)
    await report(first, turn, head=None)
    assert [why for why, _ in await run(second)] == ["mention"]


async def test_the_result_of_a_request_is_posted_for_whoever_asked(project, pat, ada):
    await start(ada)
    asked = await pat.say("How many orders are there?", channel="game")
    turn = await poll(ada)
    await ada.post(f"/api/threads/{asked['id']}/claim")
    await ada.post(f"/api/tasks/thread-{asked['id']}/update", status="done", body="Seven.")
    await report(ada, turn, head=None)
    answers = [(own["author"], own["body"], own["reply_to"]) for own in (await pat.get("/api/inbox"))["messages"]]
    assert (answers, await run(ada)) == ([("ada", "Seven.", asked["id"])], [])


async def test_a_change_that_goes_back_to_a_removed_bot_is_offered_to_another(submitted, pat, ada, bob):
    await start(bob)
    await step(bob, "check", "passed", files=FILES)
    await pat.post("/api/fleet/bots/ada/remove")
    await pat.post("/api/tasks/t/return", body="Add a test.")
    turn = await poll(bob)
    assert batch(turn) == [("backlog", "Task: Mend it")] and "Add a test." in str(turn["workspace"])
