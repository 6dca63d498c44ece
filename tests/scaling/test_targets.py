"""The board starts bots when work waits, and retires them when it does not."""

import random
from collections import Counter

import pytest

from tests.delivery import by_hand
from tests.fleet.support import ask
from tests.projects.support import P, archive, create_project, dedicate, finish, poll, stand_by
from tests.scaling.support import set_target


def actions(log):
    return Counter(action for action, *_ in log)


async def test_it_grows_to_the_most_shrinks_to_the_least_and_uses_the_same_bots_again(farm, pat):
    for name in ("one", "two"):
        await farm.add_box(name, max_bots=2)
    await set_target(pat, min_bots=1, max_bots=3, idle_seconds=60)
    await farm.step()
    assert await farm.log() == [("start", "ada", "the project wants at least 1")]
    for _ in range(2):
        await farm.add_tasks(5)
        await farm.step()
        assert (len(farm.turns), sorted(Counter(farm.up.values()).values())) == (3, [1, 2])
        await farm.step(polls=False)
        while farm.turns:
            await farm.finish()
            await farm.step()
        await farm.step(55)
        assert len(farm.up) == 3
        await farm.step(5)
        assert len(farm.up) == 1
    log = await farm.log()
    assert (actions(log), len(farm.bots)) == ({"start": 5, "retire": 4}, 3)
    assert log[-1][2] == "the project has needed no bot for 1 min"


async def test_no_bot_is_started_for_work_that_another_is_about_to_take(farm, pat, bob):
    await farm.add_box("one")
    await set_target(pat, max_bots=4)
    await stand_by(bob, pool=True, watch=["all"])
    await farm.add_tasks()
    await farm.board.runtime.scaler.look()
    assert await poll(bob)
    await farm.add_tasks()
    farm.dead.add("one")
    for _ in range(3):
        await farm.step()
    assert actions(await farm.log()) == {"start": 1}
    assert (await farm.wait_of("t2"))["text"] == "The board is starting ada for it on one."


@pytest.mark.slow
async def test_a_trickle_of_work_does_not_keep_a_crowd(farm, pat):
    await farm.add_box("one")
    await set_target(pat, max_bots=4, idle_seconds=60)
    await farm.add_tasks(4)
    await farm.step()
    for _ in range(8):
        await farm.finish()
        await farm.add_tasks()
        await farm.step(0)
        await farm.step(10)
    assert (len(farm.up), actions(await farm.log())["start"]) == (1, 4)


async def test_a_request_from_before_any_bot_or_target_is_work_too(farm, pat):
    await farm.add_box("one")
    await pat.say("Paint the hull.", channel="game")
    await set_target(pat, max_bots=3)
    await pat.say("And the mast.", channel="game")
    await pat.say("Bots take nothing in a group with no context.", channel="game.art")
    await farm.step(polls=False)
    assert len(farm.up) == 2


@pytest.mark.parametrize("how", ["run", "checkout", "task"])
async def test_a_bot_is_not_retired_while_it_holds_work(farm, pat, how):
    await farm.add_box("one")
    await set_target(pat, max_bots=1, idle_seconds=10)
    await farm.add_tasks()
    await farm.step()
    ada = farm.bots["ada"]
    if how == "task":
        await ada.post("/api/tasks/t1/claim")
        await finish(ada, farm.turns.pop("ada"))
    elif how == "checkout":
        farm.unpushed["ada"] = "uncommitted changes in /w/game"
        await farm.finish()
        # It has yet to say what the run left.
        await farm.step(20, polls=False)
    await farm.step(60)
    await pat.call("DELETE", f"{P}/target")
    await farm.add_tasks()
    await farm.step(60)
    assert actions(await farm.log()) == {"start": 1, "wind_down": 1}
    assert list(farm.turns) == ["ada"] * (how == "run")

    farm.unpushed.clear()
    await (ada.post("/api/tasks/t1/update", status="done") if how == "task" else farm.finish())
    for _ in range(2):
        await farm.step()
    assert (farm.up, (await farm.log())[-1]) == ({}, ("retire", "ada", "it has finished what it held"))


async def test_a_change_keeps_its_bot_until_it_is_pushed_and_then_gets_another_to_review_it(farm, pat):
    await pat.call("PATCH", P, {"repositories": [{"url": "https://example.com/o/game.git"}]})
    await by_hand.configure(pat, mode="merge")
    await farm.add_box("one")
    await set_target(pat, max_bots=2, idle_seconds=10)
    await farm.add_tasks()
    await farm.step()
    ada = farm.bots["ada"]
    await ada.post("/api/tasks/t1/claim")
    await ada.post("/api/tasks/t1/update", status="blocked", body="The remote is down.")
    await by_hand.report(ada, farm.turns.pop("ada"), is_pushed=False)
    await farm.step(90)
    (project,) = (await pat.get("/api/scaling/projects"))["projects"]
    assert [bot["holding"] for bot in project["bots"]] == ["work on the task t1 that is not pushed"]

    await ada.post("/api/tasks/t1/submit")
    await by_hand.step(ada, "check", "passed")
    await farm.step()
    assert {handle: turn["items"][0]["why"] for handle, turn in farm.turns.items()} == {"alba": "review"}


async def test_a_retired_bot_comes_back_for_what_is_addressed_to_it_even_if_another_must_go(farm, pat):
    await farm.add_box("one")
    await set_target(pat, max_bots=2, idle_seconds=10)
    await farm.add_tasks(2)
    await farm.step()
    await farm.finish()
    await farm.step(60)
    await set_target(pat, max_bots=1, idle_seconds=10)
    await farm.add_tasks(3)
    await farm.step()
    assert list(farm.turns) == ["ada"]
    reply = await pat.post("/api/messages", 201, body="@alba why?", channel="game")
    assert "the board starts it again" in reply["unavailable"][0]["text"]
    await farm.step()
    await farm.finish()
    for _ in range(3):
        await farm.step()
    assert {handle: turn["items"][0]["why"] for handle, turn in farm.turns.items()} == {"alba": "mention"}


@pytest.mark.parametrize("brake", ["fleet", "project", "budget", "empty pool", "archive"])
async def test_a_brake_stops_the_starting_of_bots(farm, pat, bob, brake):
    await farm.add_box("one")
    await set_target(pat, min_bots=1, max_bots=4)
    await farm.add_tasks(2)
    assert await farm.gauge() == 2
    if brake == "budget":
        await pat.call("PUT", "/api/budgets", {"scope": "project", "subject": "game", "turns": 1})
        await finish(bob, await poll(await stand_by(bob, pool=True, watch=["all"])))
    elif brake == "empty pool":
        await dedicate(pat)
    elif brake == "archive":
        await archive(pat)
    else:
        await pat.post("/api/pause", scope=brake, subject="game" * (brake == "project"))
    await farm.step()
    (project,) = (await pat.get("/api/scaling/projects"))["projects"]
    assert (farm.up, await farm.gauge(), project["hindrance"].startswith("No bot is started")) == ({}, 0, True)


@pytest.mark.slow
async def test_a_bot_whose_own_budget_is_spent_is_not_swapped_for_a_fresh_one(farm, pat):
    await farm.add_box("one")
    await pat.call("PUT", "/api/budgets", {"scope": "bot", "subject": "*", "turns": 1})
    await set_target(pat, max_bots=1, idle_seconds=10)
    await farm.add_tasks(2)
    await farm.step()
    await farm.finish()
    await farm.step(120)
    assert (actions(await farm.log()), farm.turns) == ({"start": 1}, {})


async def test_a_bot_is_started_where_its_task_can_run_and_an_idle_one_makes_way(farm, pat):
    await farm.add_box("plain")
    await set_target(pat, min_bots=1, max_bots=1)
    await farm.step()
    await farm.add_tasks(needs=["gpu"])
    await farm.step(60)
    wait = await farm.wait_of("t1")
    assert (wait["kind"], "the label gpu" in wait["text"], await farm.gauge()) == ("no_box", True, 0)
    await farm.add_box("large", resources={"labels": ["gpu"]})
    for _ in range(2):
        await farm.step()
    assert (list(farm.up.values()), len(farm.turns)) == (["large"], 1)
    assert (await farm.log())[1] == ("retire", "ada", "it makes room for work that it cannot do")


@pytest.mark.slow
async def test_no_more_bots_are_started_on_a_box_than_can_run_at_once(farm, pat):
    await farm.add_box("one", resources={"max_runs": 2})
    await farm.add_box("two", resources={"memory_mb": 1500})
    await set_target(pat, max_bots=8)
    await farm.add_tasks(3, memory_mb=1000)
    await farm.step()
    assert list(farm.up.values()) == ["two"]
    farm.reports["one"]["resources"]["memory_mb"] = 10**6
    await farm.add_tasks(3, memory_mb=1000)
    for _ in range(2):
        await farm.step()
    assert Counter(farm.up.values()) == {"one": 2, "two": 1}


@pytest.mark.parametrize(
    ("box", "words"),
    [
        ({"max_bots": None}, "KEEPER_MAX_BOTS"),
        ({"approved": False}, "No box takes bots"),
        ({"new_bots": None}, "No box takes bots"),
        ({"harnesses": ["codex"]}, "has claude on its PATH"),
        ({"operators": ["kim"]}, "only a target that kim has set"),
        ({"new_bots": {"max_bots": 2, "only_from": ["kim"]}}, "BOT_ONLY_FROM"),
        ({"credentials": [{"name": "claude", "kind": "login", "state": "missing"}]}, "claude is not logged in"),
    ],
)
@pytest.mark.slow
async def test_work_says_why_no_box_starts_a_bot_for_it(farm, pat, box, words):
    await farm.add_box("one", **box)
    await set_target(pat, max_bots=2, harness="claude")
    await farm.add_tasks()
    await farm.step()
    wait = await farm.wait_of("t1")
    assert (farm.up, wait["needs_a_person"], words in wait["text"]) == ({}, True, True), wait


@pytest.mark.slow
async def test_a_box_with_operators_gets_orders_in_the_name_of_the_one_who_set_the_target(farm, pat):
    await farm.add_box("one", operators=["pat"])
    for least in (1, 0):
        await set_target(pat, min_bots=least, max_bots=least)
        for _ in range(2):
            await farm.step()
        (order,) = (await farm.keepers["one"].get("/api/fleet/hosts/one/orders"))["want"]
        assert (order["set_by"], order["run"]) == ("pat", bool(least))


@pytest.mark.slow
async def test_a_box_where_bots_die_is_left_alone_for_a_while(farm, pat):
    await farm.add_box("bad")
    farm.broken.add("bad")
    await set_target(pat, max_bots=1)
    await farm.add_tasks()
    await farm.step(300)
    assert actions(await farm.log()) == {"start": 1, "give_up": 1}
    assert "ada could not be started: will not stay up no such flag" in (await farm.wait_of("t1"))["text"]
    farm.broken.clear()
    await farm.step(390)
    assert list(farm.turns) == ["ada"]


@pytest.mark.parametrize("fate", ["draining", "silent", "drained by a person"])
@pytest.mark.slow
async def test_the_share_of_a_box_that_goes_is_started_elsewhere(farm, pat, fate):
    await farm.add_box("one")
    await set_target(pat, min_bots=2, max_bots=2)
    await farm.step()
    await farm.add_box("two", harnesses=["codex"] if fate == "drained by a person" else ["claude"])
    if fate == "draining":
        farm.reports["one"] |= {"phase": "draining", "is_ephemeral": True}
    elif fate == "silent":
        farm.dead.add("one")
        farm.up.clear()
    else:
        await pat.post("/api/fleet/hosts/one/drain")
    await farm.step(240)
    assert list(farm.up.values()) == ["two", "two"]


@pytest.mark.parametrize("most", [1, 2])
async def test_work_does_not_wait_for_a_bot_that_is_stopped_for_an_upgrade(farm, pat, most):
    await farm.add_box("one")
    await set_target(pat, min_bots=1, max_bots=most)
    await farm.step()
    await farm.add_box("two")
    farm.reports["one"] |= {"phase": "upgrading"}
    await farm.step(30)
    assert (await pat.get("/api/scaling/projects"))["projects"][0]["bots"][0]["state"] == "waiting_for_an_upgrade"
    await farm.add_tasks()
    await farm.step(4)
    await farm.step()
    assert [farm.up[handle] for handle in farm.turns] == ["two"]


async def test_a_board_that_was_away_does_not_take_its_boxes_for_lost(farm, pat, clock):
    await farm.add_box("one")
    await set_target(pat, min_bots=1, max_bots=1)
    await farm.step()
    clock.advance(3600)
    await farm.step()
    assert actions(await farm.log()) == {"start": 1}


@pytest.mark.slow
async def test_projects_share_boxes_that_are_too_small_for_both(farm, pat):
    await create_project(pat, "site")
    await farm.add_box("one", max_bots=3)
    for project in ("game", "site"):
        await set_target(pat, project, max_bots=3)
    await farm.add_tasks(12)
    await farm.step()
    await farm.add_tasks(12, "site")
    for _ in range(5):
        await farm.step()
        await farm.finish()
    assert (await farm.serving(), len(farm.bots)) == ({"game": 2, "site": 1}, 3)
    assert actions(await farm.log())["start"] == 4


async def test_a_project_that_requires_a_sandbox_gets_confined_bots_on_boxes_that_can_run_them(farm, pat):
    await farm.add_box("able", max_bots=2)
    await farm.add_box("mac", sandbox_obstacle="it needs Linux")
    await set_target(pat, min_bots=2, max_bots=4)
    await farm.step()
    assert sorted(farm.up.values()) == ["able", "mac"]
    await pat.call("PATCH", P, {"sandbox": {"required": True}})
    await farm.add_tasks(3)
    for _ in range(2):
        await farm.step()
    bots = [bot for bot in (await pat.get("/api/standbys"))["standbys"] if bot["state"] != "stopped"]
    assert [(bot["host"], bot["confined"], bot["state"]) for bot in bots] == [("able", True, "running")] * 2


async def test_peoples_bots_count_and_are_left_alone(farm, pat):
    await farm.add_box("one", max_bots=3)
    await ask(pat, "kim", harness="claude", project="game")
    await ask(pat, "lee", harness="claude")
    await farm.step()
    await set_target(pat, min_bots=2, max_bots=5)
    await farm.add_tasks(5)
    await farm.step()
    assert (sorted(farm.up), await farm.serving()) == (["ada", "kim", "lee"], {"game": 2})
    await pat.call("PUT", "/api/fleet/hosts/one/limit", {"max_bots": 1})
    await farm.step()
    await farm.finish()
    for _ in range(2):
        await farm.step()
    assert sorted(farm.up) == ["kim", "lee"]


async def test_a_bot_that_a_person_stopped_stays_stopped(farm, pat):
    await farm.add_box("one")
    await set_target(pat, min_bots=1, max_bots=1)
    await farm.step()
    await ask(pat, run=False)
    await farm.step(60)
    assert (list(farm.up), (await farm.log())[1]) == (["alba"], ("release", "ada", "pat stopped it"))


async def test_the_gauge_counts_what_further_bots_could_take(farm, pat):
    await farm.add_tasks(3)
    await farm.add_tasks(needs=["gpu"])
    await farm.add_tasks(channel="game.art")
    await farm.add_tasks(model="codex:big")
    assert await farm.gauge() == 3
    await farm.add_box("large", max_bots=1, resources={"labels": ["gpu"]})
    assert await farm.gauge() == 4
    await set_target(pat, max_bots=3)
    await farm.step()
    assert await farm.gauge() == 2


async def test_an_autoscaler_is_asked_for_the_bots_that_the_board_would_start_and_no_others(farm, pat):
    await farm.add_box("one", max_bots=1)
    await farm.add_tasks(2)
    assert await farm.gauge("needed_bots") == 0
    for least, needed in ((0, 2), (5, 5), (1, 2)):
        await set_target(pat, min_bots=least, max_bots=9)
        await farm.step()
        assert (len(farm.turns), await farm.gauge("needed_bots")) == (1, needed)


async def test_who_may_set_a_target_and_what_is_refused(farm, pat, ada):
    await farm.add_box("one")
    await set_target(ada, expect=403, max_bots=1)
    await ada.call("PUT", "/api/fleet/hosts/one/limit", {"max_bots": 1}, expect=403)
    await set_target(pat, "nowhere", 404, max_bots=1)
    await pat.call("DELETE", f"{P}/target", expect=404)
    for wrong in ({"min_bots": 3}, {"harness": "exec"}, {"max_bots": 1001}, {"idle_seconds": 0}):
        assert next(iter(wrong)) in (await set_target(pat, expect=422, **{"max_bots": 2} | wrong))["error"]
    assert await ada.get(f"{P}/target") == {"target": None}


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=pytest.mark.slow) for seed in range(2)])
async def test_whatever_happens_limits_hold_all_work_is_done_and_the_fleet_comes_to_rest(farm, pat, seed):
    chance, most = random.Random(seed), {"game": 3, "site": 2}
    await create_project(pat, "site")
    await farm.add_box("one", max_bots=2, resources={"max_runs": 1})
    await farm.add_box("two", max_bots=2, resources={"labels": ["gpu"]})
    for project in most:
        await set_target(pat, project, min_bots=(project == "game" and 1) or 0, max_bots=most[project], idle_seconds=40)

    async def step(seconds):
        await farm.step(seconds)
        serving = await farm.serving()
        assert all(serving[project] <= most[project] for project in most)
        assert max(Counter(farm.up.values()).values(), default=0) <= 2
        assert [farm.up[handle] for handle in farm.turns].count("one") <= 1
        for name, keeper in farm.keepers.items():
            orders = (await keeper.get(f"/api/fleet/hosts/{name}/orders"))["want"]
            assert not {order["handle"] for order in orders if not order["run"]} & farm.turns.keys()

    for _ in range(80):
        match chance.randrange(8):
            case 0:
                await farm.add_tasks(
                    chance.randint(1, 3), chance.choice(list(most)), needs=chance.choice([[], ["gpu"]])
                )
            case 1 if farm.bots:
                await pat.say(f"@{chance.choice(sorted(farm.bots))} hello")
            case 2 | 3 | 4 if farm.turns:
                await farm.finish(chance.choice(sorted(farm.turns)))
        await step(chance.choice([2, 2, 20]))
    for _ in range(40):
        await farm.finish()
        await step(20)
    assert {task["status"] for task in (await pat.get("/api/tasks", limit=100, max_bytes=10**6))["tasks"]} == {"done"}
    at_rest = await farm.log()
    await farm.step(300)
    assert (await farm.serving(), await farm.log()) == ({"game": 1, "site": 0}, at_rest)
    assert len(farm.bots) <= 8
