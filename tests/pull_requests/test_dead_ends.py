"""Ways in which a pull request could be merged wrongly, opened twice, or wait in silence."""

import pytest
from aiohttp import web

from botboard.core.clock import HOUR
from scripts.bench.github import TOKEN, GitHub, refusal
from tests.delivery.by_hand import HEAD, LATER, configure, queue, standing, step
from tests.projects.support import batch, poll, run
from tests.pull_requests.support import URL, add, advice, check_run, review, submit


async def status(caller):
    return (await caller.get("/api/tasks/t"))["task"]["status"]


async def test_on_another_forge_it_is_opened_anew_and_the_same_number_there_means_nothing(
    pull, pat, ada, look, clock, aiohttp_server
):
    other = GitHub(clock.now)
    other.add("unrelated", LATER, state="closed", merged=True)
    other.heads["botboard/t"] = HEAD
    url = str((await aiohttp_server(other.application())).make_url(""))
    await configure(pat, forge={"kind": "github", "url": url, "secret": "GH_TOKEN"})
    await look()
    await step(ada, "check", "passed")
    await look()
    assert (await status(pat), list(other.pulls)) == ("review", [1, 2])


async def test_a_forge_that_is_taken_off_and_set_again_finds_it_again(hub, pull, pat, ada, look):
    await configure(pat, mode="off", forge=None)
    await configure(pat, mode="pull_request", forge={"kind": "github", "url": hub.url, "secret": "GH_TOKEN"})
    hub.lists["check-runs", HEAD] = [check_run()]
    await step(ada, "check", "passed")
    await look()
    assert (await status(pat), list(hub.pulls)) == ("done", [1])


async def test_one_that_is_aimed_at_another_branch_is_neither_merged_nor_done(hub, pull, pat, look):
    pull["base"], hub.lists["check-runs", HEAD] = {"ref": "release"}, [check_run()]
    await look()
    assert (pull["merged"], await queue(pat)) == (False, ["pull_request"])
    pull |= {"state": "closed", "merged": True}
    await look()
    assert await status(pat) == "blocked"


async def test_an_approval_on_the_forge_does_not_outlive_a_return(hub, pull, pat, ada, look):
    await configure(pat, review="human")
    hub.lists["reviews", 1] = [review(1, "wendy", "APPROVED")]
    await look()
    await pat.post("/api/tasks/t/return", body="No: this drops the table.")
    await submit(ada)
    hub.lists["check-runs", HEAD] = [check_run()]
    await look()
    assert await standing(pat) == ("review", "reviewing")


@pytest.mark.parametrize(
    ("code", "path"), [(500, "/1/merge"), (500, "/1/reviews"), (403, "/1/reviews"), (404, "/pulls/1")]
)
async def test_one_that_keeps_failing_is_in_the_queue_and_holds_up_no_other(hub, pull, pat, look, code, path):
    other = hub.add("other", LATER)
    await pat.post("/api/tasks", 201, id="u", title="x", pr_url=URL.replace("/1", "/2"))
    hub.lists["check-runs", HEAD] = [check_run()]
    hub.before = lambda own: refusal(code, "Oops") if own.path.endswith(path) else None
    for _ in range(3):
        await look()
    other |= {"state": "closed", "merged": True}
    await look()
    ((kind, said),) = await advice(pat)
    assert (kind, "Oops" in said or "500" in said) == ("pull_request", True)
    assert (await pat.get("/api/tasks/u"))["task"]["status"] == "done"


async def test_a_short_limit_that_never_ends_is_in_the_queue(hub, pull, pat, look):
    hub.before = lambda _: refusal(429, "Slow down", Retry_After="60")
    for _ in range(3):
        await look()
    assert await queue(pat) == ["forge"]


async def test_a_limit_on_the_log_is_waited_out_and_a_secret_is_masked_before_the_log_is_cut(hub, pull, ada, look):
    hub.lists["check-runs", HEAD] = [check_run("failure", "unit")]
    hub.lists["jobs", 7] = [{"id": 70, "name": "unit", "conclusion": "failure"}]
    hub.before = lambda own: refusal(429, "Slow", Retry_After="30") if own.path.endswith("/logs") else None
    await look()
    assert await run(ada) == []
    log = f"{TOKEN} {'x' * 3980}"
    hub.before = lambda own: web.Response(text=log) if own.path.endswith("/logs") else None
    await look()
    assert "[secret] xxx" in batch(await poll(ada))[0][1]


async def test_a_failure_is_told_though_the_jobs_cannot_be_listed(hub, pull, ada, look):
    hub.lists["status", HEAD] = [{"context": "jenkins", "state": "failure"}]
    hub.before = lambda own: refusal(500, "Oops") if "/actions/" in own.path else None
    await look()
    assert "Failed: jenkins" in batch(await poll(ada))[0][1]


async def test_another_bots_word_opens_no_second(hub, pull, pat, ada, bob, look):
    pull["state"] = "closed"
    await look(48 * HOUR)
    await bob.post("/api/tasks/t/reclaim")
    await bob.post("/api/tasks/t/submit")
    await step(ada, "check", "passed")
    await look()
    assert (list(hub.pulls), await status(pat)) == ([1], "blocked")


async def test_one_that_was_closed_by_mistake_is_still_followed_after_a_return(hub, pull, pat, look):
    pull["state"] = "closed"
    await look()
    await pat.post("/api/tasks/t/return", body="Closed by mistake.")
    pull["merged"] = True
    await look()
    assert await status(pat) == "done"


async def test_a_link_to_a_merged_one_does_not_end_a_run_that_has_not_pushed(hub, pat, ada, look):
    hub.add("old", LATER, state="closed", merged=True)
    await add(pat)
    await poll(ada)
    await ada.post("/api/tasks/t/claim")
    await ada.post("/api/tasks/t/link", pr_url=URL)
    await look(5)
    assert await status(pat) == "in_progress"


async def test_a_task_that_links_to_an_open_one_gets_no_second(hub, pat, ada, look):
    hub.add("mine", LATER, mergeable=True)
    await pat.post("/api/tasks", 201, id="t", title="Finish it", channel="game", pr_url=URL)
    await look()
    await submit(ada)
    await look()
    assert (list(hub.pulls), await queue(pat)) == ([1], ["blocked"])


async def test_a_merge_is_seen_though_a_new_description_is_refused(hub, pull, pat, ada, look):
    hub.before = lambda own: refusal(422, "Validation Failed") if own.method == "PATCH" else None
    await pat.post("/api/tasks/t/return", body="More.")
    await submit(ada, HEAD, "More said.")
    pull |= {"state": "closed", "merged": True}
    await look()
    assert await status(pat) == "done"


async def test_no_bot_reviews_a_commit_that_a_writer_has_refused(hub, pull, pat, ada, look):
    await configure(pat, review="bot")
    hub.lists["reviews", 1] = [review(1, "wendy", "CHANGES_REQUESTED")]
    await look()
    await submit(ada)
    hub.lists["check-runs", HEAD] = [check_run()]
    await look()
    assert (await run(ada), await queue(pat)) == ([], ["pull_request"])


async def test_a_summary_closes_no_other_issue(hub, pat, ada, look):
    await add(pat)
    await submit(ada, body="Partly fixes o/game#3, Closes: https://github.com/o/game/issues/4")
    await look()
    assert hub.pulls[1]["body"].startswith("Partly fixes `o/game#3`, Closes: `https://github.com/o/game/issues/4`\n")
