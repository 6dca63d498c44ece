"""The board's rules for a change, with launchers that are driven by hand."""

from botboard.core.clock import HOUR, MINUTE
from tests.delivery.by_hand import FILES, HEAD, LATER, MERGED, configure, queue, report, standing, start, step
from tests.projects.support import batch, finish, poll, run, stand_by


async def test_only_a_manager_sets_delivery_and_a_wrong_value_is_named(submitted, pat, ada):
    await configure(ada, 403, check="true")
    for name, value in {"base": "--upload-pack=x", "mode": "yes", "max_rounds": -1, "chek": "x"}.items():
        assert name in (await configure(pat, 422, **{name: value}))["error"]
    assert (await configure(pat, review="both"))["project"]["delivery"]["check"] == "make test"


async def test_another_bot_reviews_and_only_the_merge_makes_it_done(checked, pat, ada, bob):
    await start(bob)
    await bob.post("/api/tasks/t/approve", 403)
    assert await run(ada) == []
    turn = await poll(bob)
    notes = {"summary": "Mended.", "files": "a.py +1 -1", "check": "The project's check passed, merged with the base."}
    assert (batch(turn), turn["workspace"]["notes"], await queue(pat)) == ([("review", "Task: Mend it")], notes, [])
    await bob.post("/api/tasks/t/approve")
    await finish(bob, turn)
    assert await standing(pat) == ("review", "merging")
    await step(ada, "merge", "merged", merged_commit=MERGED)
    assert await standing(pat) == ("done", "merged")


async def test_no_route_takes_an_author_round_the_queue(checked, pat, ada, bob):
    await start(bob)
    thread_id = (await ada.get("/api/tasks/t"))["task"]["thread_id"]
    await ada.post("/api/tasks/t/approve", 403)
    await ada.post("/api/tasks/t/verdict", 403, verdict="accept")
    await ada.post("/api/tasks/t/update", 409, status="done")
    await ada.say("Done.", reply_to=thread_id, meta={"done": True})
    assert await standing(ada) == ("review", "reviewing")
    await pat.post("/api/tasks/t/verdict", verdict="accept")
    assert await standing(ada) == ("review", "merging")
    await ada.post("/api/tasks/t/update", status="in_progress")
    await ada.post("/api/tasks/t/update", status="done")
    assert await standing(ada) == ("review", "checking")
    await ada.post("/api/tasks/t/release")
    await bob.post("/api/tasks/t/claim")
    await bob.post("/api/tasks/t/update", status="done")
    assert await standing(ada) == ("review", "checking")


async def test_a_lone_bot_reviews_itself_in_a_fresh_session_and_the_page_says_so(checked, pat, ada):
    turn = await poll(ada)
    await ada.post("/api/tasks/t/approve")
    await finish(ada, turn)
    assert "in a fresh session" in await pat.text("/tasks/t")


async def test_a_persons_comments_reach_the_author_in_one_turn(submitted, pat, ada, wait):
    await configure(pat, review="human")
    await step(ada, "check", "passed", files=FILES)
    await wait(5 * HOUR)
    assert (await run(ada), await queue(pat)) == ([], ["review"])
    comments = [{"path": "a.py", "line": 1, "body": "Name it."}, {"path": "a.py", "line": -1, "body": "Keep it."}]
    await pat.post("/api/tasks/t/return", 409, head=LATER, comments=comments)
    await pat.post("/api/tasks/t/return", 422)
    await pat.post("/api/tasks/t/return", head=HEAD, comments=comments)
    ((why, body),) = await run(ada)
    assert why == "returned" and "`a.py:1`: Name it." in body and "`a.py:1` (a line that was removed): Keep it." in body
    assert (await standing(pat), await queue(pat)) == (("in_progress", "building"), [])


async def test_both_means_a_bot_and_then_a_person(checked, pat, ada):
    await configure(pat, review="both")
    turn = await poll(ada)
    await ada.post("/api/tasks/t/approve")
    await finish(ada, turn)
    assert (await standing(pat), await queue(pat), await run(ada)) == (("review", "reviewing"), ["review"], [])
    await pat.post("/api/tasks/t/approve")
    assert await standing(pat) == ("review", "merging")


async def test_an_approval_holds_for_one_head(checked, pat, ada):
    await pat.post("/api/tasks/t/approve")
    await step(ada, "merge", "moved", head=LATER)
    await step(ada, "check", "passed", head=LATER)
    assert await standing(pat) == ("review", "reviewing")


async def test_a_reviewer_who_gives_no_verdict_is_not_run_for_ever(checked, pat, ada, wait):
    for _ in range(3):
        assert await run(ada) == [("review", "Task: Mend it")]
    await wait(HOUR)
    assert (await run(ada), await queue(pat)) == ([], ["review"])
    await pat.post("/api/tasks/t/retry")
    assert await run(ada) == [("review", "Task: Mend it")]


async def test_another_bot_takes_over_a_returned_change_whose_author_is_gone(submitted, pat, ada, bob, wait):
    await step(ada, "check", "failed", log="1 failed")
    await ada.call("DELETE", "/api/me/standby", {"launcher": ada.launcher})
    await wait(11 * MINUTE)
    turn = await poll(await start(bob))
    assert turn["workspace"]["head"] == HEAD and "1 failed" in turn["workspace"]["notes"]["returned"]


async def test_steps_count_against_no_budget_and_go_to_no_released_launcher(submitted, pat, ada):
    await stand_by(ada, pool=True, watch=["all"])
    await pat.say("Another.", channel="game")
    assert await run(ada) == []
    await pat.call("PUT", "/api/budgets", {"scope": "bot", "subject": "ada", "turns": 1})
    await step(await start(ada), "check", "passed")
    assert (await run(ada), (await pat.get("/api/usage"))["totals"]["turns"]) == ([], 1)


async def test_a_reopened_task_is_built_and_reviewed_anew(checked, pat, ada):
    await pat.post("/api/tasks/t/approve")
    await step(ada, "merge", "merged", merged_commit=MERGED)
    await pat.post("/api/tasks/t/reopen")
    turn = await poll(ada)
    await ada.post("/api/tasks/t/submit")
    await report(ada, turn, head=LATER)
    await step(ada, "check", "passed", head=LATER)
    assert await standing(pat) == ("review", "reviewing")
