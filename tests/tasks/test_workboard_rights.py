"""On a shared board, an agent id is only a name. What counts is whose token made the run or the claim."""

import pytest

CONTRACT = dict.fromkeys(("title", "goal", "scope", "expected_output", "model", "effort"), "x")
KID = {"task_id": "a", "agent_id": "kid"}
VERBS = {
    "complete": KID | {"summary": "s"},
    "block": KID | {"reason": "r", "next_action": "n"},
    "cancel": {"task_id": "a", "reason": "r"},
    "heartbeat": KID,
    "claim": KID,
    "bind": KID,
    "stopping": {"agent_id": "kid", "is_final": True},
}


@pytest.fixture(autouse=True)
async def planned(ada):
    await ada.post("/api/workboard/start", title="r", run_id="r", session_id="s")
    await ada.post("/api/workboard/add", task_id="a", run_id="r", **CONTRACT)


@pytest.fixture
async def eve(board):
    return await board.join("eve", kind="workboard")


@pytest.mark.parametrize("who", ["creator", "claimer", "admin"])
@pytest.mark.parametrize("verb", VERBS)
async def test_only_the_creator_the_claimer_or_an_admin(board, ada, bob, pat, eve, verb, who):
    await bob.post("/api/workboard/claim", **KID)
    before = await board.get("/api/tasks/a")
    await eve.post(f"/api/workboard/{verb}", 403, **VERBS[verb])
    assert await board.get("/api/tasks/a") == before
    await {"creator": ada, "claimer": bob, "admin": pat}[who].post(f"/api/workboard/{verb}", **VERBS[verb])


async def test_a_task_that_nobody_has_claimed_is_its_creators(ada, eve):
    for verb in ("complete", "block", "cancel", "bind"):
        await eve.post(f"/api/workboard/{verb}", 403, **VERBS[verb])
    await eve.post("/api/tasks/a/update", 403, status="cancelled")
    await ada.post("/api/tasks/a/update", status="cancelled")


async def test_a_claimers_right_ends_with_its_claim(ada, bob, eve):
    await bob.post("/api/workboard/claim", **KID)
    await bob.post("/api/workboard/block", **VERBS["block"])
    await eve.post("/api/workboard/retry", 403, task_id="a")
    await ada.post("/api/workboard/retry", task_id="a")
    await bob.post("/api/workboard/cancel", 403, **VERBS["cancel"])


async def test_runs_are_closed_and_collected_by_their_creator(ada, eve):
    await ada.post("/api/workboard/complete", task_id="a", summary="s")
    for caller, count in ((eve, 0), (ada, 1)):
        assert await caller.post("/api/workboard/end-session", session_id="s") == {"closed_runs": count}
        assert await caller.post("/api/workboard/gc", older_than=0) == {
            "deleted_tasks": ["a"] * count,
            "deleted_runs": count,
        }


async def test_registering_a_childs_id_gives_no_right_to_its_task(board, bob):
    await bob.post("/api/workboard/claim", **KID)
    impostor = await board.join("kid")
    await impostor.post("/api/workboard/complete", 403, **VERBS["complete"])
    for verb, fields in {"update": {"status": "done"}, "release": {}, "handoff": {"to": "bob", "body": "x"}}.items():
        await impostor.post(f"/api/tasks/a/{verb}", 403, **fields)


async def test_a_task_that_is_bound_to_a_registered_agent_is_that_agents_to_claim(board, ada, eve):
    kid = await board.join("kid")
    await ada.post("/api/workboard/bind", **KID)
    await eve.post("/api/workboard/claim", 403, **KID)
    await kid.post("/api/workboard/claim", **KID)


async def test_the_task_routes_are_no_way_round(eve):
    await eve.post("/api/tasks/a/assign", 403, to="eve")
    await eve.post("/api/tasks/a/edit", 403, title="mine")
