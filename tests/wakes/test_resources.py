"""Tasks that need something of a box, and boxes that limit their runs."""

import asyncio

import pytest

from botboard.core import box_labels
from botboard.store.wakes.resources import Resources
from keeper import resources
from keeper.errors import Problem
from keeper.settings import Settings
from tests.api.test_mcp import use
from tests.delivery import by_hand
from tests.fleet.support import report
from tests.projects.support import create_project, finish, poll, run, stand_by
from tests.support.api import eventually
from tests.wakes.fleet import Fleet


def start(bot, host, **has):
    return stand_by(bot, host=host, pool=True, watch=["all"], steps=True, session_scope="work", resources=has)


def make(person, task_id, expect=201, **fields):
    return person.post("/api/tasks", expect, id=task_id, title=task_id, **{"channel": "game"} | fields)


async def wait_of(person, task_id):
    return (await person.get(f"/api/tasks/{task_id}"))["wait"]


@pytest.mark.parametrize(
    ("needs", "words"),
    [
        ({"needs": ["GPU, macos"]}, "the labels gpu, macos"),
        ({"memory_mb": 16_000}, "16,000 MB of memory"),
    ],
)
async def test_a_task_goes_only_to_a_box_that_has_what_it_needs(game, pat, ada, bob, needs, words):
    await start(ada, "small", labels=["gpu"], memory_mb=8000)
    await make(pat, "train", **needs)
    assert await poll(ada) is None
    wait = await wait_of(pat, "train")
    assert (wait["kind"], wait["needs_a_person"], words in wait["text"]) == ("needs", True, True)
    assert words in (await ada.post("/api/tasks/train/claim", 409))["error"]
    assert (await ada.post("/api/tasks/next"))["task"] is None

    await start(bob, "large", labels=["macos", "Gpu"], memory_mb=16_000)
    assert await poll(bob)
    await bob.post("/api/tasks/train/claim")


async def test_a_bot_is_not_run_for_an_assignment_that_it_could_not_claim(game, pat, ada):
    await start(ada, "small")
    await make(pat, "train", needs=["gpu"])
    await pat.post("/api/tasks/train/assign", to="ada")
    assert await poll(ada) is None
    assert "since the task needs a box with the label gpu" in (await wait_of(pat, "train"))["text"]


async def test_a_keepers_word_on_its_box_wins_and_reaches_a_bot_that_is_waiting(board, game, pat, ada):
    keeper = await board.join("keeper-one", kind="keeper")
    await report(keeper, resources={})
    await start(ada, "one", labels=["gpu"])
    await make(pat, "train", needs=["gpu"])
    waiting = asyncio.create_task(poll(ada, wait=30))
    await eventually(lambda: board.runtime.scheduler.parked)
    assert (await wait_of(pat, "train"))["kind"] == "needs"
    await report(keeper, resources={"labels": ["gpu"]})
    assert await waiting


async def test_what_a_task_needs_is_edited_inherited_and_checked(game, pat, ada):
    await use(ada, "task", action="create", id="train", title="Train", needs=["gpu"], memory_mb=500)
    assert "gpu" in await use(ada, "tasks", id="train")
    await pat.post(
        "/api/tasks/train/plan", 201, tasks=[{"id": "a", "title": "A"}, {"id": "b", "title": "B", "needs": []}]
    )
    await pat.post("/api/tasks/a/edit", memory_mb=0)
    found = {task["id"]: (task["needs"], task["memory_mb"]) for task in (await pat.get("/api/tasks"))["tasks"]}
    assert found == {"train": (["gpu"], 500), "a": (["gpu"], None), "b": ([], 500)}
    for wrong in (["<b>"], ["x" * 65], [f"l{number}" for number in range(box_labels.MAX_LABELS + 1)]):
        assert "`needs`" in (await make(pat, "bad", 422, needs=wrong))["error"]


async def test_a_box_has_no_more_runs_at_once_than_it_allows(game, pat, ada, bob):
    for bot in (ada, bob):
        await start(bot, "one", max_runs=1)
    await make(pat, "first")
    await make(pat, "second")
    await pat.say("@bob hello")
    turn = await poll(ada)
    assert await poll(bob) is None
    wait = await wait_of(pat, "second")
    assert (wait["kind"], wait["needs_a_person"]) == ("box_full", False)
    await finish(ada, turn)
    assert await run(bob) == [("mention", "@bob hello")]


async def test_runs_share_the_memory_of_their_box(game, pat, ada, bob):
    for bot in (ada, bob):
        await start(bot, "one", memory_mb=10_000)
    for task_id, memory_mb in (("first", 6000), ("second", 6000), ("small", 4000)):
        await make(pat, task_id, memory_mb=memory_mb)
    turn = await poll(ada)
    assert "too little memory" in (await wait_of(pat, "second"))["text"]
    assert "small" in (await run(bob))[0][1]
    assert await poll(bob) is None
    await finish(ada, turn)
    assert "second" in (await run(bob))[0][1]


@pytest.mark.parametrize("limit", [Resources(memory_mb=10**6, max_runs=2), Resources(memory_mb=2500)])
def test_one_pass_fills_each_box_and_no_more(db, limit):
    fleet = Fleet(db, bots=8)
    for number, bot in enumerate(fleet.bots):
        fleet.stand_by(bot, host=f"box-{number // 4}", resources=limit)
        fleet.task("site", memory_mb=1000)
    while fleet.tick([bot.id for bot in fleet.bots]).has_more:
        pass
    hosts = db.column("SELECT host FROM turns JOIN standbys USING (agent_id) ORDER BY 1")
    assert hosts == ["box-0", "box-0", "box-1", "box-1"]


async def test_a_check_needs_what_its_task_needs_and_a_review_does_not(pat, ada, bob):
    await create_project(pat, repositories=[{"url": "https://example.com/o/game.git"}])
    await by_hand.configure(pat, mode="merge", check="true")
    await start(ada, "large", labels=["gpu"])
    await start(bob, "small")
    await make(pat, "t", needs=["gpu"])
    turn = await poll(ada)
    await ada.post("/api/tasks/t/submit")
    await by_hand.report(ada, turn)
    assert await poll(bob) is None
    await by_hand.step(ada, "check", "passed")
    assert [why for why, _ in await run(bob)] == ["review"]


def test_a_box_reads_what_it_has_from_its_settings():
    found = resources.of_the_box(Settings({"KEEPER_LABELS": "GPU, big disk", "KEEPER_MAX_RUNS": "2"}))
    assert ({"gpu", "big", "disk"} < set(found["labels"]), found["max_runs"]) == (True, 2)
    assert {"linux", "macos"} & set(found["labels"])
    assert found["memory_mb"] > resources.of_the_box(Settings({"KEEPER_MEMORY_MB": "64"}))["memory_mb"] == 64
    for name, wrong in (("KEEPER_LABELS", "a;b"), ("KEEPER_MAX_RUNS", "1.5"), ("KEEPER_MEMORY_MB", "8G")):
        with pytest.raises(Problem, match=name):
            resources.of_the_box(Settings({name: wrong}))
