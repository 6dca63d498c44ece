"""Each kind of item joins the queue, is dealt with from the page, and leaves."""

import re

import pytest

from botboard.api.catalog import ALL
from tests.pages.support import Visitor
from tests.projects.support import P, archive, create_project, propose, run, stand_by


async def task(ada, status=None, **claim):
    await ada.post("/api/tasks", 201, id="t", title="T")
    await ada.post("/api/tasks/t/claim", **claim)
    if status:
        await ada.post("/api/tasks/t/update", status=status, body="see this")


async def cause(kind, board, ada, pat, clock):
    match kind:
        case "ask":
            await ada.post("/api/asks", 201, body="Drop it?", options=["Yes"])
        case "review" | "blocked":
            await task(ada, kind)
        case "expired":
            await task(ada, ttl=1)
            clock.advance(2)
        case "stranded":
            await task(ada, "cancelled")
            await ada.post("/api/tasks", 201, id="later", title="Later", depends_on=["t"])
        case "request":
            await stand_by(ada)
            await pat.say("who can?", channel="help")
            await run(ada)
        case "unclaimed":
            await pat.post("/api/tasks", 201, id="t", title="T")
            await pat.post("/api/tasks/t/assign", to=(await stand_by(ada)).handle)
            await run(ada)
            clock.advance(601)
        case "draft":
            await create_project(pat)
            await propose(ada, P)
        case "routine_approval":
            await pat.post("/api/routines", 201, name="r", channel="jobs", check="echo the-script", prompt="p")
        case "approval":
            await (await board.join("keeper", kind="keeper")).call("PUT", "/api/fleet/hosts/box", {})
        case "budget":
            await pat.call("PUT", "/api/budgets", {"turns": 1})
            await pat.say("@ada go")
            await run(await stand_by(ada))


async def queue(board):
    return (await board.get("/api/attention"))["items"]


@pytest.mark.parametrize(
    ("kind", "fields", "shown"),
    [
        ("ask", {"option": "Yes"}, "Drop it?"),
        ("ask", {"verb": "withdraw"}, "Drop it?"),
        ("review", {"verb": "accept"}, "see this"),
        ("review", {"verb": "return", "text": "more tests"}, "see this"),
        ("blocked", {"verb": "return", "text": "it is open now"}, "see this"),
        ("blocked", {"verb": "cancel"}, "see this"),
        ("expired", {"verb": "release"}, "run out"),
        ("stranded", {"verb": "unblock"}, "never be done"),
        ("stranded", {"verb": "cancel"}, "never be done"),
        ("request", {"verb": "dismiss"}, "let it be"),
        ("request", {"verb": "retry"}, "let it be"),
        ("unclaimed", {"verb": "unassign"}, "has not claimed it"),
        ("draft", {"verb": "approve"}, "Hulls are grey."),
        ("draft", {"verb": "discard"}, "Hulls are grey."),
        ("routine_approval", {"verb": "approve"}, "echo the-script"),
        ("approval", {"verb": "approve"}, "waits for approval"),
        ("budget", {"verb": "lift"}, "over its budget"),
    ],
)
async def test_an_item_is_dealt_with_in_place(board, ada, pat, clock, kind, fields, shown):
    await cause(kind, board, ada, pat, clock)
    (item,) = await queue(board)
    routes = [re.sub(r"\{\w+\}", "[^/]+", route.name) for route in ALL]
    assert item["kind"] == kind.replace("unclaimed", "request")
    assert all(any(re.fullmatch(route, action) for route in routes) for action in item["actions"].values())
    admin, stranger = Visitor(board.http), await Visitor(board.http).sign_up("sam")
    admin.token = pat.token
    for path in ("/", "/admin"):
        assert shown in await admin.page(path)
    if kind not in ("request", "expired", "stranded"):
        assert (await stranger.send("POST", "/admin", data={"key": item["key"], **fields})).status in (403, 409)
    await admin.submit("/admin", 303, key=item["key"], **fields)
    assert await queue(board) == []
    assert "dealt with in the meantime" in await admin.submit("/admin", 409, key=item["key"], **fields)


async def test_oldest_first_and_under_the_cap(board, ada, pat, clock):
    for kind in (order := ["draft", "review", "ask", "routine_approval"]):
        await cause(kind, board, ada, pat, clock)
        clock.advance(5)
    assert [item["kind"] for item in await queue(board)] == order
    page = await board.get("/api/attention", max_bytes=1000)
    assert (page["total"], page["has_more"], page["next_offset"]) == (4, True, len(page["items"]))


async def test_a_task_that_is_sent_back_wakes_its_owner_with_a_live_claim(board, ada, pat, clock):
    await task(await stand_by(ada), "blocked", ttl=60)
    clock.advance(600)
    await pat.post("/api/tasks/t/verdict", 409, verdict="accept")
    await pat.post("/api/tasks/t/verdict", 409, verdict="return", body="old news", revision=2)
    await pat.post("/api/tasks/t/verdict", verdict="return", body="DNS is approved")
    assert "DNS is approved" in (await run(ada))[0][1]
    await ada.post("/api/tasks/t/update", status="done")


async def test_what_waits_for_a_task_that_cannot_be_done_shows_link_by_link(board, ada, pat, game):
    await ada.post("/api/tasks", 201, id="fine", title="x")
    await ada.post("/api/tasks", 201, id="a", title="x", channel="game")
    await ada.post("/api/tasks", 201, id="b", title="x", depends_on=["a", "fine"])
    await ada.post("/api/tasks", 201, id="c", title="x", depends_on=["b", "fine"])
    assert await queue(board) == []
    await archive(pat)
    assert [(item["kind"], item["where"]) for item in await queue(board)] == [("stranded", "b")]
    await pat.post("/api/tasks/b/update", status="cancelled")
    (item,) = await queue(board)
    assert "b, which will never be done" in (await ada.post("/api/tasks/c/claim", 409))["error"]
    edited = await pat.call(*item["actions"]["unblock"].split(), item["facts"])
    assert (edited["task"]["id"], edited["task"]["depends_on"], await queue(board)) == ("c", ["fine"], [])
