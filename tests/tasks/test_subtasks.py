"""Parents and their subtasks: plans, waiting, and who is woken."""

import json

import pytest

from botboard.core.clock import DAY, HOUR
from tests.api.test_mcp import use
from tests.projects.support import batch, finish, poll, run, stand_by

PIECES = [{"id": "b", "title": "Second", "depends_on": ["a"]}, {"id": "a", "title": "First"}]


async def task(caller, task_id):
    return (await caller.get(f"/api/tasks/{task_id}"))["task"]


async def end(bot, task_id, status="done", body="Made."):
    await bot.post(f"/api/tasks/{task_id}/claim")
    await bot.post(f"/api/tasks/{task_id}/update", status=status, body=body)


async def unread(caller):
    return [message["body"] for message in (await caller.get("/api/inbox", unread="true"))["messages"]]


@pytest.fixture
async def planned(pat, ada):
    """ada, on standby, has split `p` into `a` and `b`. She is offered neither."""
    await stand_by(ada, watch=[])
    await pat.post("/api/tasks", 201, id="p", title="The whole", channel="help")
    await ada.post("/api/tasks/p/claim")
    assert (await ada.post("/api/tasks/p/plan", 201, tasks=PIECES))["children"] == ["b", "a"]


@pytest.mark.parametrize(
    ("piece", "status", "words"),
    [
        ({"id": "a", "title": "Again"}, 422, "of its own"),
        ({"id": "p", "title": "Taken"}, 409, "p"),
        ({"id": "c", "title": " "}, 422, "title"),
        ({"id": "No Slug!", "title": "x"}, 422, "id"),
        ({"id": "c", "title": "x", "depends_on": ["c"]}, 422, "cycle"),
        ({"id": "c", "title": "x", "depends_on": ["p"]}, 409, "cycle"),
        ({"id": "c", "title": "x", "depends_on": ["nothing"]}, 404, "nothing"),
        ({"id": "c", "title": "x", "dependencies": ["a"]}, 422, "dependencies"),
    ],
)
async def test_a_plan_with_one_bad_piece_makes_none(pat, piece, status, words):
    await pat.post("/api/tasks", 201, id="p", title="The whole")
    assert words in (await pat.post("/api/tasks/p/plan", status, tasks=[*PIECES, piece]))["error"]
    assert [own["id"] for own in (await pat.get("/api/tasks"))["tasks"]] == ["p"]


async def test_a_parent_waits_for_days_and_is_woken_once_with_the_results(planned, ada, bob, wait):
    await wait(3 * DAY)
    parent = await task(ada, "p")
    assert (parent["waiting"], parent["claim_expired"], await run(ada)) == (True, False, [])
    await ada.post("/api/tasks/p/update", 409, status="done")
    await end(bob, "a", body="It is 7.")
    assert await run(ada) == []
    await end(bob, "b")
    turn = await poll(ada)
    assert [why for why, _ in batch(turn)] == ["children"]
    assert [(own["id"], own["result"]) for own in turn["children"]] == [("a", "It is 7."), ("b", "Made.")]
    await ada.post("/api/tasks/p/update", status="done")
    await finish(ada, turn)
    await wait(HOUR)
    assert await run(ada) == []


@pytest.mark.parametrize(("status", "stuck"), [("blocked", "a"), ("cancelled", "b")])
async def test_a_piece_that_is_stuck_wakes_the_parent_once(planned, ada, bob, wait, status, stuck):
    await end(bob, "a", status)
    ((why, body),) = await run(ada)
    await wait(HOUR)
    assert (why, f"`{stuck}` is stuck" in body, await run(ada)) == ("children", True, [])


@pytest.mark.parametrize("is_claimed", [True, False])
async def test_a_bot_hears_of_the_end_of_a_task_that_it_made_with_no_parent(pat, ada, bob, wait, is_claimed):
    await stand_by(ada)
    asked = await pat.say("Tidy up.", channel="help")
    turn = await poll(ada)
    if is_claimed:
        await ada.post(f"/api/threads/{asked['id']}/claim")
    await ada.post("/api/tasks", 201, id="a", title="First", channel="elsewhere")
    await finish(ada, turn)
    await stand_by(bob)
    await wait(5 * HOUR)
    assert (await run(ada), await run(bob)) == ([], [])
    await end(bob, "a")
    assert [why for why, _ in await run(ada)] == ["children"]


async def test_an_owner_waits_for_another_task_and_gets_its_own_back(pat, ada, bob, wait):
    await stand_by(ada)
    for task_id in ("mine", "other"):
        await pat.post("/api/tasks", 201, id=task_id, title=task_id)
    await ada.post("/api/tasks/mine/claim")
    await ada.post("/api/tasks/mine/edit", depends_on=["other"])
    await wait(DAY)
    assert await run(ada) == []
    await end(bob, "other")
    assert [why for why, _ in await run(ada)] == ["children"]
    await ada.post("/api/tasks/mine/update", status="done")


async def test_a_reply_on_the_parent_reaches_owners_now_and_the_rest_when_they_start(planned, pat, bob):
    await bob.post("/api/tasks/a/claim")
    await pat.say("Use UTC everywhere.", reply_to=(await task(pat, "p"))["thread_id"])
    (told,) = await unread(bob)
    assert told.startswith("Use UTC everywhere.")
    await bob.post("/api/tasks/a/update", status="done")
    (parent,) = (await poll(await stand_by(await pat.join("cal"))))["parents"]
    assert [reply["body"] for reply in parent["replies"]] == ["Use UTC everywhere."]


async def test_cancelling_a_parent_offers_to_cancel_its_pieces(planned, pat, bob):
    await bob.post("/api/tasks/a/claim")
    assert (await pat.post("/api/tasks/p/cancel"))["unfinished"] == ["a", "b"]
    await bob.post("/api/tasks/p/cancel", 403, children=True)
    assert (await pat.post("/api/tasks/p/cancel", children=True))["unfinished"] == []
    assert {own["status"] for own in (await pat.get("/api/tasks", parent="p"))["tasks"]} == {"cancelled"}


async def test_a_person_reopens_a_task_and_what_needs_it_waits_again(planned, pat, bob):
    await pat.post("/api/tasks/a/reopen", 409)
    await end(bob, "a")
    await bob.post("/api/tasks/a/reopen", 403)
    assert (await pat.post("/api/tasks/a/reopen", body="Not yet."))["task"]["status"] == "open"
    await bob.post("/api/tasks/b/claim", 409)
    await end(bob, "a")
    await bob.post("/api/tasks/b/claim")


@pytest.mark.parametrize("status", [None, "blocked", "review", "done"])
async def test_a_mention_in_a_note_wakes(pat, ada, bob, status):
    await stand_by(ada)
    await pat.post("/api/tasks", 201, id="t", title="Purge")
    await bob.post("/api/tasks/t/claim")
    await bob.post("/api/tasks/t/update", status=status, body="@ada which table?")
    assert await run(ada) == [("mention", "@ada which table?")]


@pytest.mark.parametrize("ending", ["release", "expiry"])
async def test_a_refused_reservation_is_waited_for(pat, ada, bob, wait, ending):
    wanted = {"repo": "acme/shop", "paths": ["src/**"]}
    await stand_by(ada)
    await bob.post("/api/reservations", 201, **wanted)
    await pat.post("/api/tasks", 201, id="t", title="Purge")
    await ada.post("/api/tasks/t/claim", ttl=60)
    assert await ada.post("/api/reservations", 202, **wanted, task="t", wait=True) == {"reservation": None}
    await wait(HOUR / 2)
    assert await run(ada) == []
    await (bob.post("/api/reservations/release") if ending == "release" else wait(HOUR / 2 + 1))
    ((_, body),) = batch(await poll(ada, wait=10))
    assert "you now hold" in body and not (await task(ada, "t"))["claim_expired"]
    assert [own["holder"] for own in (await ada.get("/api/reservations"))["reservations"]] == ["ada"]


async def test_the_same_verbs_through_mcp(pat, ada):
    await use(ada, "task", action="create", id="p", title="The whole")
    await use(ada, "task", action="claim", id="p")
    assert "JSON" in await use(ada, "task", fails=True, action="plan", id="p", body="first a, then b")
    await use(ada, "task", action="plan", id="p", body=json.dumps(PIECES))
    await use(ada, "task", action="create", id="c", title="Third", parent="p", depends_on=["a"])
    await use(ada, "task", action="edit", id="c", depends_on=["b"])
    await use(ada, "task", action="cancel", id="b")
    await use(ada, "task", action="submit", id="a", body="Made.")
    await use(pat, "task", action="return", id="a", body="Again.")
    await use(ada, "task", action="submit", id="a")
    await use(pat, "task", action="approve", id="a")
    pieces = {
        own["id"]: (own["status"], own["depends_on"]) for own in (await ada.get("/api/tasks", parent="p"))["tasks"]
    }
    assert pieces == {"a": ("done", []), "b": ("cancelled", ["a"]), "c": ("open", ["b"])}
