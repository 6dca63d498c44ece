"""The fleet's pages: each bot once, and orders that show until they are carried out."""

import re
from html import unescape

import pytest

from botboard.core.clock import MINUTE
from botboard.store.views import fleet_page
from tests.fleet.support import ask, on_box, report
from tests.pages.support import Visitor, signed_in, words
from tests.projects.support import finish, poll, stand_by
from tests.routines.support import R, approved_runner, find, store

TABS = ("/fleet", "/scaling", "/turns", "/routines", "/usage", "/quota", "/agents", "/onboard")


async def row(visitor, path="/fleet"):
    return words(re.search(r'<li id="bot-ada">.*?</li>', await visitor.page(path), re.DOTALL)[0])


async def test_the_tabs_lead_to_each_other_and_the_old_address_to_them(board):
    visitor = Visitor(board.http)
    for path in TABS:
        page = await visitor.page(path)
        assert f'<a href="{path}" aria-current="page">' in page and 'data-here="/fleet"' in page
        assert all(f'<a href="{other}"' in page for other in TABS)
    assert '<a href="/fleet" aria-current="page">' in await visitor.page("/status")


async def test_each_bot_is_listed_once_with_buttons_only_for_who_may(board, pat, keepers, ada, bob):
    await stand_by(ada, host="two")
    await stand_by(bob, host="laptop")
    await report(keepers[0], bots=[on_box("stopped"), on_box("stopped", "bob")])
    await report(keepers[1], "two", bots=[on_box()])
    await ask(pat, "milo", harness="claude")
    visitor = await signed_in(pat)
    page = await visitor.page("/fleet")
    places = re.findall(r'id="(box-\w+|by-hand|bot-\w+)"', page)
    assert places == ["box-one", "bot-milo", "box-two", "bot-ada", "by-hand", "bot-bob"]
    assert "3 bots, 2 boxes" in page
    for link in set(re.findall(r'href="(/(?:a|turns|fleet)\b[^"#]*)', page)):
        await visitor.page(link)
    for other in (Visitor(board.http), await Visitor(board.http).sign_up("sam")):
        assert not re.search("<button|<summary|/remove", (await other.page("/fleet")).partition('id="boxes"')[2])
    await other.page("/fleet/bots/bob/remove", 403)


async def test_a_bot_that_has_just_stopped_stays_under_its_box(board, keeper, ada):
    await stand_by(ada, host="one", launcher="l")
    await ada.call("DELETE", "/api/me/standby", {"launcher": "l"})
    await report(keeper, bots=[on_box("stopped")])
    page = await Visitor(board.http).page("/fleet")
    assert re.findall(r'id="(box-\w+|by-hand|bot-\w+)"', page) == ["box-one", "bot-ada", "box-two"]


@pytest.mark.parametrize(
    ("verb", "chip", "before", "after"),
    [
        ("kill", "being killed", "waiting", "stopped"),
        ("stop", "stopping", "waiting", "stopped"),
        ("start", "starting", "stopped", "waiting"),
        ("restart", "restarting", "waiting", "waiting"),
    ],
)
async def test_an_order_shows_until_it_is_carried_out(board, pat, keeper, ada, clock, verb, chip, before, after):
    await report(keeper, bots=[on_box(before)])
    visitor = await signed_in(pat)
    await visitor.submit("/fleet", 303, verb=verb, host="one", handle="ada")
    await report(keeper, bots=[on_box(before)])
    for path in ("/fleet", "/a/ada"):
        shown = await row(visitor, path)
        assert shown.startswith(f"ada {chip}") and "asked for by pat" in shown and "Waiting for one to confirm" in shown
    clock.advance(MINUTE)
    assert "The box one has been silent since" in await row(visitor)
    if verb == "restart":
        await stand_by(ada, host="one")
    await report(keeper, bots=[on_box(after)])
    assert (shown := await row(visitor)).startswith(f"ada {after}") and "confirm" not in shown
    # What happens to it later is not that order's.
    await report(keeper, bots=[on_box(before)])
    assert (await board.get("/api/fleet"))["hosts"][0]["bots"][0]["state"]["pending"] is None


async def test_an_order_that_fails_says_why_and_no_longer_waits(pat, keeper):
    await ask(pat, harness="claude")
    await report(keeper, problems={"ada": "held: claude not logged in"})
    shown = await row(await signed_in(pat))
    assert shown.startswith("ada held") and "confirm" not in shown


async def test_a_drain_shows_each_move_and_what_it_waits_for(pat, keeper, ada, clock):
    await report(keeper, bots=[on_box()])
    visitor = await signed_in(pat)
    await visitor.submit("/fleet", 303, verb="drain", host="one")
    assert "1 bot moving away" in await visitor.page("/fleet")
    assert "Waiting for one to pack it" in await row(visitor)
    await keeper.call("PUT", "/api/fleet/bots/ada/archive", data=b"packed", headers={"X-Bot-Token": ada.token})
    assert "Waiting for two to unpack it" in await row(visitor)
    clock.advance(MINUTE)
    assert "The box two has been silent since" in await row(visitor)


async def test_the_stop_of_a_run_shows_until_its_launcher_confirms(pat, ada):
    await stand_by(ada)
    await pat.say("@ada go")
    turn, visitor = await poll(ada), await signed_in(pat)
    assert "Stop the run" in await row(visitor)
    await visitor.submit("/turns/1/stop", 303)
    paths = ("/fleet", "/a/ada", "/turns/1")
    assert all(["launcher has yet to confirm" in await visitor.page(path) for path in paths])
    await finish(ada, turn, "killed")
    assert not any(["launcher has yet to confirm" in await visitor.page(path) for path in paths])


@pytest.mark.parametrize(("verb", "sign"), [("test", "A test was asked for"), ("run", "Its check is due")])
async def test_a_routines_test_or_run_shows_until_the_runner_reports(board, pat, clock, verb, sign):
    await store(pat, cron="0 0 1 1 *")
    await pat.post(f"{R}/enable")
    visitor = await signed_in(pat)
    assert sign not in await visitor.page("/routines/1")
    await visitor.submit("/routines/1", 303, verb=verb, version=1)
    assert f"{sign}. No runner is at work" in words(await visitor.page("/routines/1"))
    runner = await approved_runner(board, pat)
    await runner.post("/api/routine-runners/next", instance="i")
    assert f"{sign}. Waiting for the runner on box" in words(await visitor.page("/routines/1"))
    clock.advance(2 * MINUTE)
    assert "The runner on box has been silent" in words(await visitor.page("/routines/1"))
    await find(runner, work=False)
    assert sign not in await visitor.page("/routines/1")


def bots_on(page):
    return re.findall(r'<li id="bot-([\w-]+)"', page)


async def test_a_large_fleet_shows_its_trouble_and_its_boxes_and_every_bot_is_a_link_away(board, pat, keepers, ada):
    crew = [f"bot-{number:02}" for number in range(fleet_page.BOTS_SHOWN + 6)]
    await report(keepers[0], bots=[on_box(handle=handle) for handle in crew])
    await report(keepers[1], "two", bots=[on_box("stopped", "zed")], problems={"zed": "keeps crashing"})
    await stand_by(ada, host="laptop")
    visitor = await signed_in(pat)
    page = await visitor.page("/fleet")
    assert "32 bots, 2 boxes" in page and "1 bot in trouble" in page and bots_on(page) == ["zed"]
    assert re.findall(r'<li id="(box-\w+|by-hand)"', page) == ["box-two", "by-hand", "box-one"]
    first = await visitor.page("/fleet?box=one")
    more = unescape(re.search(r'rel="next" href="([^"]+)"', first)[1])
    assert bots_on(first) + bots_on(last := await visitor.page(more)) == crew and 'rel="next"' not in last
    for query, found in {"by_hand=1": ["ada"], "q=@ZE": ["zed"], "state=down": ["zed"], "state=no": []}.items():
        assert bots_on(await visitor.page(f"/fleet?{query}")) == found, query
    await visitor.page("/fleet?box=none", 404)
    home = words(await visitor.page("/"))
    assert "0 of 32 bots at work" in home and "and 11 more" in home
    assert (await board.get("/api/status"))["fleet"]["bots"] == {"waiting": 31, "down": 1}
