"""What the board does about confinement, with launchers and keepers that are driven by hand."""

import re

import pytest

from botboard.core.clock import DAY
from tests.delivery.by_hand import configure, report, step
from tests.fleet import support as fleet
from tests.pages.support import signed_in, words
from tests.projects.support import P, batch, create_project, finish, poll, run, stand_by


@pytest.fixture(autouse=True)
async def project(pat):
    await create_project(pat, repositories=[{"url": "https://example.invalid/o/game"}])


async def settle(manager, expect=200, **sandbox):
    reply = await manager.call("PATCH", P, {"sandbox": sandbox}, expect=expect)
    return reply["project"]["sandbox"] if expect == 200 else reply


def start(bot, **profile):
    return stand_by(bot, **{"pool": True, "watch": ["all"], "steps": True, "session_scope": "work"} | profile)


async def waits_for(caller):
    return (await caller.get("/api/tasks/t"))["wait"]


async def test_work_waits_for_a_confined_bot_and_says_so(pat, ada, bob):
    await start(ada)
    await settle(pat, required=True)
    await pat.post("/api/tasks", 201, id="t", title="Mend it", channel="game")
    assert await poll(ada) is None
    assert (await waits_for(pat))["text"] == (
        "The project game requires confined bots, and none that could work there runs in a sandbox: ada."
    )
    assert "requires confined bots" in str(await ada.post("/api/tasks/t/claim", 409))
    await start(bob, confined=True)
    assert [why for why, _ in await run(bob)] == ["backlog"]


@pytest.mark.parametrize("remedy", ["confine", "lift"])
async def test_a_call_to_a_bot_that_is_not_confined_is_kept_for_it(pat, ada, remedy):
    await start(ada)
    await settle(pat, required=True)
    await pat.post("/api/messages", 201, channel="game", body="@ada there")
    await pat.post("/api/tasks", 201, id="t", title="Mend it", channel="game")
    await pat.post("/api/tasks/t/claim")
    await pat.post("/api/tasks/t/handoff", to="ada", body="Yours.")
    await pat.post("/api/messages", 201, channel="help", body="@ada elsewhere")
    assert [await run(ada), await run(ada)] == [[("mention", "@ada elsewhere")], []]
    assert (await waits_for(pat))["text"] == "The project game requires confined bots, and ada runs in no sandbox."
    await (start(ada, confined=True) if remedy == "confine" else settle(pat, required=False))
    assert await run(ada) == [("mention", "@ada there")]
    assert [why for why, _ in await run(ada)] == ["assignment"]


async def test_a_bot_that_is_not_confined_pushes_what_it_holds_and_runs_no_check(pat, ada, bob):
    await configure(pat, mode="merge", check="make test")
    await start(ada)
    await pat.post("/api/tasks", 201, id="t", title="Mend it", channel="game")
    turn = await poll(ada)
    await ada.post("/api/tasks/t/submit", body="Mended.")
    await settle(pat, required=True)
    await finish(ada, turn)
    turn = await poll(ada)
    assert turn["workspace"]["step"] == "push"
    await report(ada, turn, result="pushed")
    assert await poll(ada) is None
    assert (await poll(await start(bob, confined=True)))["workspace"]["step"] == "check"


async def test_what_a_confined_bot_wrote_is_run_by_no_other_kind(pat, ada, bob, wait):
    await configure(pat, mode="merge", check="make test")
    await start(ada, confined=True)
    await pat.post("/api/tasks", 201, id="t", title="Mend it", channel="game")
    turn = await poll(ada)
    await ada.post("/api/tasks/t/submit", body="Mended.")
    await report(ada, turn)
    await ada.call("DELETE", "/api/me/standby", {"launcher": ada.launcher})
    await start(bob)
    await wait(DAY)
    assert await poll(bob) is None
    assert "only a confined bot may run it" in str(await pat.get("/api/attention"))
    await step(await start(ada, confined=True), "check", "passed")
    assert await poll(bob) is None
    review = await poll(ada)
    await ada.post("/api/tasks/t/approve", body="Read it.")
    await finish(ada, review)
    assert (await poll(bob), (await poll(ada))["workspace"]["step"]) == (None, "merge")


async def test_passing_through_the_hands_of_a_bot_that_is_not_confined_does_not_free_a_change(board, pat, ada, bob):
    await configure(pat, mode="merge", check="make test")
    await start(ada, confined=True)
    await pat.post("/api/tasks", 201, id="t", title="Mend it", channel="game")
    turn = await poll(ada)
    await ada.post("/api/tasks/t/claim")
    await report(ada, turn)
    await start(bob)
    for giver, taker in ((ada, "bob"), (bob, "pat")):
        await giver.post("/api/tasks/t/handoff", to=taker, body="Yours.")
        await {"bob": bob, "pat": pat}[taker].post("/api/tasks/t/claim")
    await pat.post("/api/tasks/t/submit", body="It looks finished.")
    assert [why for why, _ in await run(bob)] == ["assignment"]
    assert (await poll(ada))["workspace"]["step"] == "check"


async def test_a_run_for_several_places_gets_only_the_secrets_that_all_list(pat, ada):
    await settle(pat, secrets=["NPM_TOKEN"])
    await stand_by(ada, confined=True)
    for channels, secrets in ((["game"], ["NPM_TOKEN"]), (["game", "help"], [])):
        for channel in channels:
            await pat.post("/api/messages", 201, channel=channel, body="@ada hello")
        turn = await poll(ada)
        assert (len(batch(turn)), turn["secrets"]) == (len(channels), secrets)
        await finish(ada, turn)


async def test_only_an_admin_adds_a_secret(board, pat, ada):
    sam = await board.join("sam", kind="human")
    await pat.call("PATCH", P, {"operators": ["sam"]})
    await settle(pat, secrets=["B_KEY", " A_KEY", "B_KEY"])
    await settle(ada, 403, required=False)
    await settle(sam, 403, secrets=["A_KEY", "C_KEY"])
    assert await settle(sam, required=True, secrets=["A_KEY"]) == {"required": True, "secrets": ["A_KEY"]}
    assert "pasted-value" not in str(await settle(pat, 422, secrets=["pasted-value"]))
    await settle(pat, 422, secrets=[f"K{number}_KEY" for number in range(101)])


@pytest.mark.parametrize(
    ("obstacle", "why"), [({}, "too old"), ({"sandbox_obstacle": "it needs Linux"}, "needs Linux")]
)
async def test_a_box_that_cannot_confine_is_given_no_confined_bot(board, pat, ada, obstacle, why):
    one, two = [await board.join(f"keeper-{name}", kind="keeper") for name in ("one", "two")]
    await start(ada, host="one", confined=True)
    await fleet.report(one, sandbox_obstacle="", bots=[fleet.on_box()])
    await fleet.report(two, "two", **obstacle)
    await pat.post("/api/fleet/hosts/two/approve")
    assert why in str(await pat.post("/api/fleet/bots", 409, host="two", harness="claude", sandbox=True))
    assert why in str(await pat.post("/api/fleet/bots/ada/move", 409, to="two"))
    assert (await fleet.report(two, "two", **obstacle))["want"] == []


async def test_the_pages_mark_confined_bots_and_change_what_is_asked(board, pat, ada, bob):
    keeper, visitor = await board.join("keeper-one", kind="keeper"), await signed_in(pat)
    await start(ada, host="one", confined=True)
    await start(bob, host="one")
    news = {"sandbox_obstacle": "", "bots": [fleet.on_box(), fleet.on_box(handle="bob")]}
    await fleet.report(keeper, **news)
    for path, marks in (("/fleet", 1), ("/projects/game", 1), ("/a/ada", 1), ("/a/bob", 0)):
        assert len(re.findall(">confined</span>", await visitor.page(path))) == marks, path
    await visitor.submit("/fleet", 303, verb="confine", host="one", handle="bob")
    await visitor.submit("/fleet", 303, verb="unconfine", host="one", handle="ada")
    await visitor.submit("/fleet", 303, verb="new", host="one", handle="cal", harness="claude", sandbox="true")
    await visitor.submit("/fleet", 303, verb="restart", host="one", handle="cal")
    orders = (await fleet.report(keeper, **news))["want"]
    assert {own["handle"]: own["sandbox"] for own in orders} == {"ada": False, "bob": True, "cal": True}
    await visitor.submit("/projects/game/sandbox", 303, required="true", secrets="NPM_TOKEN")
    assert "Only confined bots work here. A confined bot gets NPM_TOKEN" in words(await visitor.page("/projects/game"))


async def test_an_order_to_unconfine_is_not_repeated_once_it_is_carried_out(board, pat, ada):
    """Else a keeper's next start would undo a `--sandbox` that was typed on the box since."""
    keeper, news = await board.join("keeper-one", kind="keeper"), {"sandbox_obstacle": "", "bots": [fleet.on_box()]}
    await fleet.report(keeper, **news)

    async def ordered_after_a_start(*, confined):
        await start(ada, host="one", confined=confined)
        return (await fleet.report(keeper, **news))["want"][0]["sandbox"]

    await pat.call("PUT", "/api/fleet/bots/ada", {"host": "one", "run": True, "sandbox": False})
    assert [await ordered_after_a_start(confined=own) for own in (True, False, True)] == [False, None, None]
    await pat.call("PUT", "/api/fleet/bots/ada", {"host": "one", "run": True, "sandbox": True})
    assert [await ordered_after_a_start(confined=own) for own in (False, True)] == [True, True]
