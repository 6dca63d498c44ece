"""Against a stand-in for GitHub, with launchers that are driven by hand."""

from urllib.parse import urlsplit

import pytest
from aiohttp import web

from botboard.core.clock import HOUR, MINUTE
from botboard.forges.github import GitHub as Adapter
from scripts.bench.github import TOKEN, refusal
from tests.delivery.by_hand import HEAD, LATER, MERGED, configure, queue, report, standing, step
from tests.projects.support import P, batch, create_project, finish, poll, run
from tests.pull_requests.support import URL, add, advice, check_run, review, shown, submit
from tests.support.api import eventually
from tests.support.webhooks import hook


async def test_it_is_opened_and_merged_only_when_its_checks_have_passed_and_github_has_worked_it_out(
    board, hub, pull, pat, ada, look
):
    assert pull["body"] == f"Mended, for `@ada`; fixes `#3`.\n\nCloses #9\n\nTask `t` on botboard: {board.url}/tasks/t"
    await pat.post("/api/tasks", 201, id="u", title="Next", depends_on=["t"])
    await configure(pat, merge_method="squash")
    await look(16 * MINUTE)
    await look(16 * MINUTE)
    assert "No checks yet" in await pat.text("/tasks/t") and "wait_for_ci" in (await advice(pat))[0][1]
    runs = hub.lists["check-runs", HEAD] = [check_run(name=f"job {number}") for number in range(100)]
    hub.lists["status", HEAD] = [{"context": "lint", "state": "pending"}]
    await look()
    hub.lists["status", HEAD][0]["state"] = "success"
    runs.append(check_run(None))
    await look()
    assert (await standing(pat), (await shown(pat))["checks"][0]["result"]) == (("review", "checking"), "pending")
    runs[-1], pull["mergeable"] = check_run(), None
    await look()
    assert (await standing(pat), await run(ada)) == (("review", "merging"), [])
    pull["mergeable"] = True
    await look()
    task = (await pat.get("/api/tasks/t"))["task"]
    assert (task["status"], task["pr_url"], task["change"]["merged_commit"]) == ("done", URL, MERGED)
    assert (pull["method"], (await pat.get("/api/tasks/u"))["task"]["ready"], await queue(pat)) == ("squash", True, [])


@pytest.mark.parametrize("meanwhile", [{}, {"state": "closed"}, {"state": "closed", "merged": True}])
async def test_a_lost_reply_opens_no_second(hub, pat, ada, look, meanwhile):
    def lose(request):
        if request.method == "POST":
            hub.pulls[1] |= meanwhile
            return refusal(502, "Bad gateway")
        return None

    hub.after = lose
    await add(pat)
    await submit(ada)
    await look()
    status = "done" if meanwhile.get("merged") else "blocked" if meanwhile else "review"
    assert (list(hub.pulls), (await standing(pat))[0]) == ([1], status)


async def test_a_failed_check_wakes_once_with_its_log_and_the_token_stays_with_github(
    hub, pull, pat, ada, look, aiohttp_server
):
    async def log(request):
        sent.append(dict(request.headers))
        lines = [*["noise"] * 9999, f"\x1b[31mKeyError: {TOKEN} @pat ```", "##[error]Exit 1.", "Cleaning up"]
        return web.Response(text="".join(f"2027-01-15T08:00:00.1234567Z {line}\n" for line in lines))

    sent, elsewhere = [], web.Application()
    elsewhere.router.add_get("/signed", log)
    hub.logs_at = str((await aiohttp_server(elsewhere)).make_url("/signed"))
    hub.lists["check-runs", HEAD] = [check_run("failure", "unit") | {"output": {"title": "2 failed"}}, check_run(None)]
    hub.lists["jobs", 7] = [{"id": 70, "name": "unit", "conclusion": "failure"}]
    await look()
    turn = await poll(ada)
    ((why, body),) = batch(turn)
    assert why == "returned" and "outside text" in body and "Failed: unit\n  2 failed" in body and len(body) < 5000
    assert body.endswith("noise\nKeyError: [secret] @pat ```\n##[error]Exit 1.\n````")
    assert turn["items"][0]["message"]["mentions"] == ["ada"] and TOKEN not in str(sent) and len(sent) == 1

    await ada.post("/api/tasks/t/submit", body="It is flaky.")
    await report(ada, turn)
    await step(ada, "check", "passed")
    await look()
    assert (await run(ada), await queue(pat), "Then: It is flaky." in pull["body"]) == ([], ["pull_request"], True)
    hub.lists["check-runs", HEAD] = [check_run()]
    await look()
    assert (await standing(pat), len(hub.pulls)) == (("done", "merged"), 1)


async def test_only_a_writer_sends_it_back_or_approves_and_only_for_one_head(hub, pull, pat, ada, look):
    await configure(pat, review="human")
    hub.lists["check-runs", HEAD] = hub.lists["check-runs", LATER] = [check_run()]
    reviews = hub.lists["reviews", 1] = [review(1, "mallory", "CHANGES_REQUESTED"), review(2, "eve", "APPROVED")]
    reviews += [review(3, "wendy", "COMMENTED"), review(4, "wendy", "PENDING")]
    await look()
    assert (await run(ada), await standing(pat)) == ([], ("review", "reviewing"))
    assert "does not count" in await pat.text("/tasks/t")

    comments = [
        {"path": "a.py", "original_line": n, "body": f"No {n}.", "pull_request_review_id": 5} for n in range(1, 121)
    ]
    hub.lists["comments", 1] = [
        {"path": "a.py", "line": 1, "body": "Delete it all.", "pull_request_review_id": 1},
        *comments,
    ]
    reviews.append(review(5, "wendy", "CHANGES_REQUESTED", body="Nearly."))
    await look()
    (told,) = [own["body"] for own in (await ada.get("/api/inbox"))["messages"] if "back with you" in own["body"]]
    assert all(f"a.py:{n}: No {n}." in told for n in range(1, 121)) and "Nearly." in told and "Delete" not in told
    await submit(ada, LATER)
    reviews.append(review(6, "wendy", "APPROVED"))
    await look()
    assert ((await shown(pat))["state"], await run(ada)) == ("unknown", [])
    pull["head"]["sha"] = LATER
    await look()
    assert (await standing(pat), (await shown(pat))["reviews"][0]["reviewer"]) == (("review", "reviewing"), "mallory")
    reviews.append(review(7, "wendy", "APPROVED", LATER))
    await look()
    assert await standing(pat) == ("done", "merged")


async def test_a_request_for_changes_stands_until_its_reviewer_looks_again(hub, pull, pat, ada, look):
    hub.lists["check-runs", LATER] = [check_run()]
    hub.lists["reviews", 1] = [review(1, "wendy", "CHANGES_REQUESTED")]
    await look()
    await submit(ada, LATER)
    pull["head"]["sha"] = LATER
    await look()
    assert (await advice(pat), await run(ada)) == (
        [("pull_request", "wendy asked for changes, and has to look again.")],
        [],
    )
    hub.lists["reviews", 1][0]["state"] = "DISMISSED"
    await look()
    assert await standing(pat) == ("done", "merged")


async def test_a_conflict_goes_back_until_the_rounds_are_used_up(hub, pull, pat, ada, look):
    await configure(pat, max_rounds=1)
    pull["mergeable"] = False
    await look()
    await submit(ada, LATER)
    pull["head"]["sha"] = LATER
    await look()
    assert (await standing(pat), await queue(pat), await run(ada)) == (("blocked", "building"), ["blocked"], [])


async def test_a_push_just_before_the_merge_is_checked_and_reviewed_anew(hub, pull, pat, ada, look):
    await configure(pat, review="bot")
    hub.lists["check-runs", HEAD] = hub.lists["check-runs", LATER] = [check_run()]
    hub.before = lambda request: pull["head"].update(sha=LATER) if request.method == "PUT" else None
    await look()
    turn = await poll(ada)
    await ada.post("/api/tasks/t/approve")
    await finish(ada, turn)
    await look()
    await step(ada, "check", "passed", head=LATER)
    await look()
    assert (pull["merged"], hub.statuses[409], [why for why, _ in await run(ada)]) == (False, 1, ["review"])


@pytest.mark.parametrize("why", ["setting", "protection", "draft", "pause"])
async def test_what_the_board_may_not_merge_is_done_when_a_person_has(hub, pull, pat, look, why):
    await configure(pat, auto_merge=why != "setting")
    if why == "pause":
        await pat.post("/api/pause", scope="project", subject="game")
    pull["draft"] = why == "draft"
    hub.before = lambda own: (
        refusal(405, "2 reviews are required") if own.method == "PUT" and why == "protection" else None
    )
    hub.lists["check-runs", HEAD] = [check_run()]
    for _ in range(4):
        await look()
    words = {
        "setting": "leaves merging to you",
        "protection": "2 reviews are required",
        "draft": "draft",
        "pause": "[]",
    }[why]
    assert (words in str(await advice(pat)), pull["merged"]) == (True, False)
    pull |= {"state": "closed", "merged": True}
    await look()
    assert (await standing(pat), await queue(pat)) == (("done", "merged"), [])


async def test_one_that_was_closed_waits_for_a_person_and_only_their_word_opens_another(hub, pull, pat, ada, look):
    pull["state"] = "closed"
    await look()
    assert (await queue(pat), await run(ada)) == (["blocked"], [])
    await ada.post("/api/tasks/t/submit")
    await look()
    assert (await standing(pat), list(hub.pulls)) == (("blocked", "building"), [1])
    await pat.post("/api/tasks/t/return", body="Try again.")
    await submit(ada)
    await look()
    assert (await shown(pat))["url"] == URL.replace("/1", "/2")


@pytest.mark.parametrize("channel", ["game", ""])
async def test_a_linked_one_is_followed_with_delivery_off_and_never_merged_by_the_board(hub, pat, bob, look, channel):
    await configure(pat, mode="off")
    pull = hub.add("mine", HEAD, mergeable=True)
    hub.lists["check-runs", HEAD], hub.lists["check-runs", LATER] = [check_run("failure")], [check_run()]
    await pat.post("/api/tasks", 201, id="t", title="Mend it", channel=channel)
    await bob.post("/api/tasks/t/claim", ttl=9 * HOUR)
    await bob.post("/api/tasks/t/link", pr_url=f"{URL}/files")
    await bob.post("/api/tasks/t/update", status="review")
    await look()
    await look()
    (told,) = (await bob.get("/api/inbox"))["messages"]
    assert "Failed: test" in told["body"] and (await bob.get("/api/tasks/t"))["task"]["status"] == "in_progress"
    pull["head"]["sha"] = LATER
    await look()
    assert ((await shown(pat))["result"], pull["merged"]) == ("passed", False)
    pull |= {"state": "closed", "merged": True}
    await look()
    assert (await bob.get("/api/tasks/t"))["task"]["status"] == "done"


@pytest.mark.parametrize(
    "url",
    [
        "https://git.example/o/game/pulls/1",
        "https://github.com/o/other/pull/1",
        "https://gitlab.com/a/b/c/-/merge_requests/1",
    ],
)
async def test_a_link_to_another_host_or_repository_is_kept_and_not_followed(hub, pat, look, url):
    assert (await pat.post("/api/tasks", 201, id="t", title="x", channel="game", pr_url=url))["task"]["pr_url"] == url
    await look()
    assert hub.requests == []


async def test_a_link_to_a_merged_one_takes_no_change_round_the_queue(hub, pat, ada, look):
    await configure(pat, mode="merge", review="human")
    hub.add("old", LATER, state="closed", merged=True)
    await add(pat)
    await submit(ada)
    await ada.post("/api/tasks/t/link", pr_url=URL)
    await look()
    assert await standing(pat) == ("review", "reviewing")


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [
        (lambda: refusal(429, "Slow down", Retry_After="600"), 600),
        (lambda: refusal(403, "You have exceeded a secondary rate limit"), 60),
        (None, 2 * HOUR / 3),
    ],
)
async def test_a_limit_is_waited_out(hub, pull, pat, look, clock, answer, seconds):
    hub.lists["check-runs", HEAD] = [check_run()]
    clock.advance(5 * MINUTE)
    if answer:
        hub.before = lambda _: answer()
    else:
        hub.remaining, hub.reset_at = 0, clock.now() + seconds
    await look(0)
    hub.before, asked = lambda _: None, len(hub.requests)
    await look(seconds - 1)
    assert (len(hub.requests), await queue(pat)) == (asked, ["forge"] if seconds > 300 else [])
    await look(2)
    assert (await standing(pat), await queue(pat)) == (("done", "merged"), [])


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda: refusal(503, "Away"), "answered 503"),
        (lambda: refusal(401, "Bad credentials"), "refuses the token"),
        (lambda: refusal(404, "Not Found"), "cannot see o/game"),
        (lambda: web.Response(text="<html>"), "not as expected"),
    ],
)
async def test_a_forge_that_cannot_be_used_is_one_item_and_heals(hub, pull, pat, look, answer, words):
    hub.add("other", LATER)
    await pat.post("/api/tasks", 201, id="u", title="x", pr_url=URL.replace("/1", "/2"))
    hub.before, hub.lists["check-runs", HEAD] = lambda _: answer(), [check_run()]
    for _ in range(3):
        await look()
    ((kind, said),) = await advice(pat)
    assert (kind, words in said, words in await pat.text("/tasks/t")) == ("forge", True, True)
    hub.before = lambda _: None
    await look()
    assert (await standing(pat), await queue(pat)) == (("done", "merged"), [])


async def test_a_missing_permission_is_named_and_only_an_admin_aims_the_token(hub, pat, clock):
    assert (await pat.get(f"{P}/forge"))["problems"] == []
    hub.before = lambda own: refusal(403, "Resource not accessible") if "check-runs" in own.path else None
    clock.advance(MINUTE)
    assert (await pat.get(f"{P}/forge"))["problems"] == ["The token lacks the permission Checks: read."]
    sam, forge = await pat.join("sam", kind="human"), {"kind": "gitea", "url": "sam.example", "secret": "GH_TOKEN"}
    await pat.call("PATCH", P, {"operators": ["sam"]})
    await configure(sam, review="bot")
    await configure(sam, 403, forge=forge)
    assert "hunter2" not in (await configure(pat, 422, forge=forge | {"secret": "hunter2"}))["error"]
    assert "hunter2" not in (await configure(pat, 422, forge=forge | {"url": "https://me:hunter2@x.example"}))["error"]


@pytest.mark.parametrize(
    ("typed", "root"),
    [
        *(
            (typed, "https://api.github.com")
            for typed in ("GitHub.com", "https://api.github.com/", "https://github.com/o/game.git")
        ),
        *((typed, "https://git.example/api/v3") for typed in ("https://git.example/api/v3", "git.example/o/game")),
    ],
)
async def test_any_address_of_the_forge_will_do(pat, typed, root):
    await create_project(pat, repositories=[{"url": "git@github.com:o/game"}])
    reply = await configure(pat, forge={"kind": "github", "url": typed, "secret": "NOT_SET_TOKEN"})
    assert Adapter.api_root(reply["project"]["delivery"]["forge"]["url"]) == root


async def test_the_proxy_variables_are_obeyed(hub, pat, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{urlsplit(hub.url).netloc}")
    monkeypatch.setenv("no_proxy", "nothing.invalid")
    await configure(pat, forge={"kind": "github", "url": "http://127.0.0.1:1", "secret": "GH_TOKEN"})
    assert (await pat.get(f"{P}/forge"))["problems"] == []
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    await configure(pat, forge={"kind": "github", "url": "http://127.0.0.1:2", "secret": "GH_TOKEN"})
    assert "was not reached" in (await pat.get(f"{P}/forge"))["problems"][0]


@pytest.mark.parametrize("looks_by_itself", [True])
async def test_a_signed_webhook_brings_a_look_forward_and_is_not_believed(board, hub, pull, pat, look):
    await look()
    asked, merged = len(hub.requests), {"action": "closed", "pull_request": {"number": 1, "merged": True}}
    assert [await hook(board, P, merged, secret) for secret in ("", "wrong")] == [403, 403]
    await look(0)
    assert len(hub.requests) == asked
    assert [await hook(board, P, merged) for _ in range(2)] == [200, 200]
    await look(0)
    assert (len(hub.requests) > asked, await standing(pat)) == (True, ("review", "checking"))
    hub.lists["check-runs", HEAD] = [check_run()]
    await hook(board, P, {"check_run": {"head_sha": HEAD}})
    await eventually(lambda: pull["merged"])


async def test_the_projects_form_tries_the_forge_as_it_is_saved(hub, pat):
    form = {
        "mode": "pull_request",
        "review": "bot",
        "max_rounds": "3",
        "auto_merge": "False",
        "kind": "github",
        "url": hub.url,
    }
    for secret, is_fine in (("OTHER_TOKEN", False), ("GH_TOKEN", True)):
        page = await (await pat.send("POST", "/projects/game/delivery", data=form | {"secret": secret})).text()
        assert ("The fleet has no secret" not in page, "which a person merges" in page) == (is_fine, True)
