"""The order of upgrades, with keepers that are driven by hand. tests/keeper/test_upgrading.py has a real one."""

import pytest

from botboard.runtime import package
from tests.fleet.support import report
from tests.pages.support import signed_in, words

UPGRADES = "/api/fleet/upgrades"


@pytest.fixture
def tell(keepers):
    """Returns the upgrade that the box is given."""

    async def send(name, order=None, step="", problem="", **fields):
        progress = order and {"id": order["id"], "step": step, "problem": problem}
        fields = {"version": "0.1.0", "build": package.build() if step == "done" else "earlier"} | fields
        return (await report(keepers[name == "two"], name, upgrade=progress, **fields))["upgrade"]

    return send


@pytest.fixture
async def first(tell, pat):
    for name in ("one", "two"):
        assert await tell(name) is None
    assert (await pat.post(UPGRADES))["queued"] == ["one", "two"]
    return await tell("one")


async def states(board):
    return [host["upgrade"]["state"] for host in (await board.get("/api/fleet"))["hosts"]]


async def test_boxes_take_turns(board, pat, tell, first):
    assert (await pat.post(UPGRADES))["queued"] == (await pat.post(UPGRADES, hosts=["one"]))["queued"] == []
    for step in ("installing", "waiting", "trying"):
        assert (await tell("one", first, step), await tell("two")) == (first, None)
    visitor = await signed_in(pat)
    assert "one is trying the new keeper, and 1 more to go" in words(await visitor.page("/fleet"))
    assert await tell("one", first, "done") is None
    await tell("two", await tell("two"), "done")
    assert await states(board) == ["done", "done"] and 'value="upgrade"' not in await visitor.page("/fleet")


async def test_a_failure_holds_the_others_back_and_can_be_tried_again(board, pat, tell, first):
    await tell("one", first, "failed", "It <broke>.")
    assert (await states(board), await tell("two")) == (["failed", "called_off"], None)
    visitor = await signed_in(pat)
    assert "It &lt;broke&gt;." in await visitor.page("/fleet")
    await visitor.submit("/fleet/upgrades", 303, verb="upgrade", host="one")
    assert (await tell("one", first, "failed"))["id"] != first["id"]


async def test_a_box_that_falls_silent_has_failed_until_it_says_otherwise(board, tell, first, clock):
    for _ in range(4):
        clock.advance(50)
        await tell("two")
        await board.runtime.absences.look()
    assert await states(board) == ["failed", "called_off"]
    await tell("one", first, "done")
    assert await states(board) == ["done", "called_off"]


@pytest.mark.parametrize(("step", "called_off"), [("waiting", ["one", "two"]), ("trying", ["two"])])
async def test_calling_off(pat, ada, tell, first, step, called_off):
    await tell("one", first, step)
    for method in ("POST", "DELETE"):
        await ada.call(method, UPGRADES, {}, expect=403)
    assert (await pat.call("DELETE", UPGRADES))["called_off"] == called_off
    assert bool(await tell("one", first, step)) == (step == "trying")


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"build": ""}, "too old to upgrade itself"),
        ({"cannot_upgrade": "Give it a new image."}, "Give it a new image."),
        ({"operators": ["sam"]}, "sam"),
    ],
)
async def test_a_box_that_cannot_be_upgraded_says_why(pat, tell, fields, why):
    await tell("one", **fields)
    assert why in (await pat.post(UPGRADES, 409, hosts=["one"]))["error"]
    assert (await pat.post(UPGRADES))["queued"] == []
    page = await (await signed_in(pat)).page("/fleet")
    assert why in page and 'value="upgrade"' not in page


async def test_only_an_approved_boxs_keeper_gets_the_package(keeper, ada):
    await report(ada, "three")
    for caller, name, status in ((keeper, "one", 200), (keeper, "two", 403), (ada, "three", 403)):
        assert (await caller.send("GET", f"/api/fleet/hosts/{name}/package")).status == status
