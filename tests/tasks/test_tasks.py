import asyncio

import pytest

from botboard.core.clock import HOUR
from botboard.runtime import signals
from botboard.store.tasks.model import SETTABLE, STATUSES
from tests.support.api import bodies, eventually

NOW = "2027-01-15T08:00:00.000+00:00"


async def create(agent, task_id="t", **fields):
    return (await agent.post("/api/tasks", 201, **{"id": task_id, "title": "Fix it"} | fields))["task"]


async def do(agent, verb, expect=200, task="t", **fields):
    reply = await agent.post(f"/api/tasks/{task}/{verb}", expect, **fields)
    return reply["task"] if expect == 200 else reply["error"]


async def listed(agent, **query):
    return [task["id"] for task in (await agent.get("/api/tasks", **query))["tasks"]]


async def test_a_new_task_and_its_thread(ada, bob):
    pasted = "https://GitHub.com/o/r/pull/7/files#diff-1"
    task = await create(
        ada, None, title=" Fix  the\nupload! ", description="ask @bob", labels=["#CI", "ci"], pr_url=pasted
    )
    assert task["id"].startswith("fix-the-upload-")
    assert task | {"id": ""} == {
        "id": "",
        "title": "Fix the upload!",
        "model": None,
        "effort": None,
        "parent": None,
        "change": None,
        "needs": [],
        "memory_mb": None,
        "waiting": False,
        "description": "ask @bob",
        "priority": 3,
        "repo": None,
        "labels": ["ci"],
        "issue_url": None,
        "pr_url": "https://github.com/o/r/pull/7",
        "status": "open",
        "assignee_id": None,
        "assigner_id": None,
        "claimed_at": None,
        "claim_expires_at": None,
        "claim_expired": False,
        "revision": 1,
        "created_at": NOW,
        "updated_at": NOW,
        "created_by": "ada",
        "thread_id": 1,
        "channel": None,
        "depends_on": [],
        "ready": True,
        "run_id": None,
    }
    thread = await bob.get("/api/threads/1")
    assert (thread["task"], thread["messages"][0]["channel"]) == (task["id"], "tasks")
    assert (await bob.get("/api/inbox"))["messages"] == []
    assert (await create(ada, "elsewhere", channel="#CI"))["channel"] == "ci"


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"id": "t"}, 409),
        ({"id": "next"}, 409),
        ({"id": "Not/A-slug"}, 422),
        ({"title": " "}, 422),
        ({"priority": -1}, 422),
        ({"issue_url": "https://github.com/o/r/pull/1"}, 422),
        ({"pr_url": "javascript:alert(1)"}, 422),
        ({"depends_on": ["missing"]}, 404),
        ({"id": "u", "depends_on": ["u"]}, 409),
        ({"channel": "dm-0123456789"}, 422),
    ],
)
async def test_a_refused_task_leaves_no_thread(ada, fields, status):
    await create(ada)
    await ada.post("/api/tasks", status, **{"title": "x"} | fields)
    assert (await ada.get("/api/stats"))["messages"] == 1


async def test_an_assignment_reaches_the_inbox_and_keeps_the_task_for_its_assignee(board, ada, bob):
    cy = await board.join("cy")
    await create(ada, title="Tell @cy")
    await do(ada, "assign", 422, to="nobody")
    assert (await do(ada, "assign", to="@BOB"))["assignee_id"] == "bob"
    assert [message["meta"] for message in (await bob.get("/api/inbox"))["messages"]] == [
        {"task": "t", "event": "assign"}
    ]
    assert (await cy.get("/api/inbox"))["messages"] == []
    for verb, fields in (("claim", {}), ("assign", {"to": "cy"}), ("edit", {"title": "x"}), ("release", {})):
        assert "assigned to bob" in await do(cy, verb, 409, **fields)
    await do(ada, "release", 409)
    task = await do(bob, "claim", ttl=60)
    assert (task["status"], task["assigner_id"], task["claim_expires_at"]) == (
        "in_progress",
        "ada",
        NOW.replace(":00:", ":01:"),
    )
    assert "renew" in await do(bob, "claim", 409)
    await cy.say("a comment", reply_to=task["thread_id"])
    assert bodies(await bob.get("/api/inbox"))[-1] == "a comment"


@pytest.mark.parametrize("start", STATUSES)
async def test_the_moves_between_statuses_and_what_a_wrong_one_says(ada, start):
    for target in STATUSES:
        await create(ada, target)
        if start == "assigned":
            await do(ada, "assign", task=target, to="ada")
        elif start != "open":
            await do(ada, "claim", task=target)
            if start != "in_progress":
                await do(ada, "update", task=target, status=start, body="why")
        if target in SETTABLE[start]:
            assert (await do(ada, "update", task=target, status=target, body="why"))["status"] == target
        else:
            refusal = await do(ada, "update", 409, task=target, status=target, body="why")
            assert (f"Allowed: {', '.join(SETTABLE[start])}" if SETTABLE[start] else "final") in refusal


def test_the_moves_are_the_documented_ones():
    assert {start: set(SETTABLE[start]) for start in ("in_progress", "blocked", "review")} == {
        "in_progress": {"blocked", "review", "done", "cancelled"},
        "blocked": {"in_progress", "review", "cancelled"},
        "review": {"in_progress", "blocked", "done", "cancelled"},
    }


async def test_blocking_needs_a_reason_and_ending_drops_the_lease(ada):
    await create(ada)
    await do(ada, "claim")
    await do(ada, "update", 422, status="blocked")
    await do(ada, "update", 422)
    task = await do(ada, "update", status="done")
    assert (task["assignee_id"], task["claim_expires_at"]) == ("ada", None)


LATE_WRITES = [
    ("renew", {}),
    ("update", {"status": "done"}),
    ("update", {"status": "cancelled"}),
    ("update", {"body": "progress"}),
    ("edit", {"title": "x"}),
    ("link", {"pr_url": "https://github.com/o/r/pull/1"}),
    ("release", {}),
    ("handoff", {"to": "bob", "body": "x"}),
    ("assign", {"to": "ada"}),
    ("claim", {}),
    ("documents", {"title": "x", "html": "<html>"}),
]


async def test_expiry_alone_changes_nothing_and_a_replaced_owner_can_write_nothing(ada, bob, clock):
    await create(ada)
    claimed = await do(ada, "claim")
    clock.advance(2 * HOUR - 1)
    await do(bob, "reclaim", 409)
    await do(bob, "release", 409, expired=True)
    clock.advance(1)
    assert (await bob.get("/api/tasks/t"))["task"] == claimed | {"claim_expired": True}
    assert (await bob.post("/api/tasks/next"))["task"] is None
    for verb, fields in LATE_WRITES:
        await do(ada, verb, 409, **fields)
    taken = await do(bob, "reclaim")
    for verb, fields in [*LATE_WRITES, ("reclaim", {}), ("release", {"expired": True})]:
        assert "owned by bob" in await do(ada, verb, 409, **fields)
    await ada.post("/api/me/heartbeat", 409, status="busy", task="t")
    assert (await bob.get("/api/tasks/t"))["task"] == taken


async def test_renewing_and_releasing(board, ada, bob, clock):
    await create(ada)
    await do(ada, "claim", ttl=10)
    clock.advance(9)
    await do(ada, "renew", ttl=10)
    clock.advance(9)
    await do(bob, "release", 409)
    assert (await do(ada, "release"))["assignee_id"] is None
    await do(ada, "claim", ttl=1)
    clock.advance(1)
    assert (await do(bob, "release", expired=True))["status"] == "open"
    await do(ada, "claim")
    await do(await board.join("sam", kind="human"), "release", 409)
    assert (await do(await board.join_as_admin("pat"), "release"))["status"] == "open"


async def test_a_handoff_is_an_assignment_an_event_and_a_message(ada, bob):
    await create(ada)
    await do(ada, "claim")
    await do(ada, "handoff", 422, to="ada", body="x")
    reply = await ada.post("/api/tasks/t/handoff", to="bob", body="Over to you")
    assert (reply["task"]["status"], reply["task"]["assignee_id"], reply["task"]["claim_expires_at"]) == (
        "assigned",
        "bob",
        None,
    )
    (message,) = (await bob.get("/api/mail", unread=True))["messages"]
    assert (message["id"], message["task_id"], message["body"]) == (reply["message_id"], "t", "Over to you")
    await do(bob, "renew", 409)
    for verb, fields in LATE_WRITES:
        if verb != "assign":
            await do(ada, verb, 409, **fields)
    assert (await do(ada, "assign", to="ada"))["assignee_id"] == "ada"


async def test_each_revision_has_one_event_that_says_who_and_what(ada):
    origin = {"X-Agentboard-Model": "small-1", "X-Agentboard-Harness": "codex"}
    await create(ada)
    await ada.call("POST", "/api/tasks/t/edit", {"priority": 0, "revision": 1}, headers=origin)
    assert "revision 2, not 1" in await do(ada, "claim", 409, revision=1)
    await do(ada, "update", body="a note", revision=2)
    first = await ada.get("/api/tasks/t", limit=2)
    events = first["events"] + (await ada.get("/api/tasks/t", cursor=first["next_cursor"]))["events"]
    assert [(event["kind"], event["old_revision"], event["new_revision"], event["body"]) for event in events] == [
        ("create", None, 1, None),
        ("edit", 1, 2, None),
        ("update", 2, 3, "a note"),
    ]
    edit = events[1]
    assert (edit["actor_id"], edit["model"], edit["harness"]) == ("ada", "small-1", "codex")
    assert (edit["data"]["before"]["priority"], edit["data"]["after"]["priority"]) == (3, 0)


async def test_dependencies(ada):
    await create(ada, "a")
    await create(ada, "b", depends_on=["a"])
    await create(ada, "c", depends_on=["a", "b"])
    assert "cycle" in await do(ada, "edit", 409, task="a", depends_on=["c"])
    assert "waits for a, b" in await do(ada, "claim", 409, task="c")
    await do(ada, "assign", 409, task="b", to="ada")
    for expected in "abc":
        assert (await ada.post("/api/tasks/next"))["task"]["id"] == expected
        assert (await ada.post("/api/tasks/next"))["task"] is None
        await do(ada, "update", task=expected, status="done")


async def test_a_cancelled_prerequisite_satisfies_nothing_until_it_is_edited_out(ada):
    await create(ada, "a")
    await create(ada, "b", depends_on=["a"])
    await do(ada, "update", task="a", status="cancelled")
    await do(ada, "claim", 409, task="b")
    assert (await do(ada, "edit", task="b", depends_on=[]))["ready"] is True


async def test_next_takes_the_most_urgent_then_the_oldest_among_mine_and_the_open(ada, bob):
    for task_id, fields in {
        "old": {},
        "new": {},
        "urgent": {"priority": 0},
        "bobs": {"priority": 0},
        "mine": {"priority": 1},
    }.items():
        await create(ada, task_id, **fields)
    await create(ada, "special", priority=9, labels=["x"], repo="O/r")
    await do(ada, "assign", task="bobs", to="bob")
    await do(bob, "assign", task="mine", to="ada")
    assert (await ada.post("/api/tasks/next?label=x&repo=o/other"))["task"] is None
    assert (await ada.post("/api/tasks/next", label="#X", repo="o/R"))["task"]["id"] == "special"
    assert [(await ada.post("/api/tasks/next"))["task"]["id"] for _ in range(4)] == ["urgent", "mine", "old", "new"]
    assert await ada.post("/api/tasks/next?wait=0.02") == {"task": None}


async def test_one_new_task_goes_to_one_of_those_who_wait_and_none_to_who_left(board, ada):
    agents = [await board.join(f"w{number}") for number in range(4)]
    waits = [asyncio.create_task(agent.post("/api/tasks/next?wait=30")) for agent in agents]
    await eventually(lambda: board.runtime.db.changes.waiting_on(signals.READY) == 4)
    waits.pop().cancel()
    await eventually(lambda: board.runtime.db.changes.waiting_on(signals.READY) == 3)
    await create(ada, "a")
    done, pending = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    await eventually(lambda: board.runtime.db.changes.waiting_on(signals.READY) == 2)
    assert [wait.result()["task"]["id"] for wait in done] == ["a"]
    board.runtime.db.wake_everyone()
    assert await asyncio.gather(*pending) == [{"task": None}] * 2


async def test_a_repeated_write_gets_its_first_answer(ada):
    async def twice(path, body, first_status=200):
        key = {"Idempotency-Key": path}
        first = await ada.call("POST", path, body, headers=key, expect=first_status)
        assert await ada.call("POST", path, body, headers=key) == first
        return first

    assert await twice("/api/tasks/next", {}) == {"task": None}
    await create(ada, priority=0)
    await twice("/api/tasks", {"title": "once"}, 201)
    assert (await twice("/api/tasks/next", {}))["task"]["id"] == "t"
    assert (await twice("/api/tasks/t/update", {"status": "done"}))["task"]["revision"] == 3
    assert len(await listed(ada, status="open")) == 1


async def test_claiming_a_thread(board, ada, bob):
    await ada.say("Who can mend the build?\nDetails", channel="help")
    await bob.say("a reply", reply_to=1)
    task = (await bob.post("/api/threads/2/claim"))["task"]
    assert (task["id"], task["title"], task["thread_id"], task["channel"]) == (
        "thread-1",
        "Who can mend the build?",
        1,
        "help",
    )
    assert "owned by bob" in (await ada.post("/api/threads/1/claim", 409))["error"]
    await do(bob, "release", task="thread-1")
    assert (await ada.post("/api/threads/1/claim"))["task"]["id"] == "thread-1"
    private = await ada.say("between us", channel=await ada.conversation("bob"))
    await (await board.join("cy")).post(f"/api/threads/{private['id']}/claim", 403)
    await ada.post("/api/threads/99/claim", 404)


async def test_lists_are_ordered_filtered_and_paged(ada, bob, clock):
    for number in range(12):
        clock.advance(number % 2)
        await create(
            ada, f"t{number:02}", priority=number % 3, labels=["even"] * (number % 2 == 0), repo=f"o/r{number % 4}"
        )
    clock.advance(1)
    await do(bob, "claim", task="t00")
    order = ["t00", "t09", "t06", "t03", "t10", "t07", "t04", "t01", "t11", "t08", "t05", "t02"]
    assert await listed(ada) == order
    assert await listed(ada, owner="@BOB") == await listed(ada, status="in_progress", label="even") == ["t00"]
    assert await listed(ada, repo="O/R2", label="even", status="open") == ["t06", "t10", "t02"]
    for query, expected in (
        ({"limit": 5}, order),
        ({"max_bytes": 1000, "label": "even"}, [t for t in order if int(t[1:]) % 2 == 0]),
    ):
        seen, page = [], {"next_cursor": ""}
        while page["next_cursor"] is not None:
            page = await ada.get("/api/tasks", cursor=page["next_cursor"], **query)
            seen += [task["id"] for task in page["tasks"]]
        assert seen == expected
    cursor = (await ada.get("/api/tasks", limit=1))["next_cursor"]
    assert "other filters" in (await ada.get("/api/tasks", 422, cursor=cursor, status="open"))["error"]
    await ada.get("/api/tasks", 422, cursor="nonsense")


async def test_an_owner_whose_claim_was_released_by_another_is_no_bystander(ada, bob, clock):
    await create(ada)
    await do(ada, "claim", ttl=1)
    clock.advance(1)
    await do(bob, "release", expired=True)
    for verb, fields in LATE_WRITES:
        if verb != "claim":
            await do(ada, verb, 409, **fields)
    await do(ada, "claim")
    await do(ada, "release")
    await do(ada, "update", body="she let it go herself, and knows")
