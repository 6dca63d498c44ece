"""Ephemeral boxes, with keepers that are driven by hand. tests/keeper/test_draining.py has real ones."""

import re

import pytest

from botboard.core import first_names
from botboard.core.clock import HOUR, MINUTE
from botboard.store.fleet import desired_states
from tests.delivery.by_hand import configure, queue
from tests.fleet.support import ask, on_box, report
from tests.pages.support import signed_in, words
from tests.projects.support import create_project, finish, poll, stand_by
from tests.support.api import Caller

KEY = "a-join-key-that-is-long-enough"
STOPPED = [on_box("stopped")]


@pytest.fixture
async def board(start_board):
    return await start_board(join_key=KEY)


async def join(board, name="pod", expect=200, code=KEY):
    joined = await board.post("/api/fleet/join", expect, code=code, host=name)
    return Caller(board.http, joined["token"], joined["keeper"]) if expect == 200 else joined


def tell(pod, **fields):
    return report(pod, "pod", **{"is_ephemeral": True, "bots": [on_box()]} | fields)


async def listen(board, clock, seconds):
    for _ in range(seconds // 30):
        clock.advance(30)
        await board.runtime.absences.look()


async def names(board):
    return [host["name"] for host in (await board.get("/api/fleet"))["hosts"]]


async def status(board):
    return (await board.get("/api/tasks/t"))["task"]["status"]


@pytest.fixture
async def pod(board, pat, ada):
    """With the bot `ada`."""
    await create_project(pat, repositories=[{"url": "https://example.invalid/o/game"}])
    await configure(pat, mode="merge", check="true")
    keeper = await join(board)
    await stand_by(ada, host="pod", pool=True, watch=["all"], steps=True, session_scope="work")
    await tell(keeper)
    await ask(pat, host="pod")
    return keeper


@pytest.fixture
async def turn(pod, pat, ada):
    """In which it has claimed the task `t`."""
    await pat.post("/api/tasks", 201, id="t", title="Mend it", channel="game")
    begun = await poll(ada)
    await ada.post("/api/tasks/t/claim")
    return begun


async def test_the_key_admits_many_and_takes_no_name_from_a_box_that_is_there(board, pat, keeper, bob):
    await report(bob, "pod-1", bots=[on_box(handle="bob")])
    for name in ("pod-0", "pod-1"):
        assert (await report(await join(board, name), name, is_ephemeral=True))["approved"]
    await bob.get("/api/me")
    assert "has just reported" in (await join(board, "pod-0", 409))["error"]
    assert "lasting box" in (await join(board, "one", 409))["error"]
    await join(board, "pod-2", 404, code=KEY[:-1])
    assert (await pat.say(f"It is {KEY}"))["body"] == "It is [secret]"


async def test_without_a_key_an_empty_one_admits_nobody(start_board):
    await join(await start_board(), expect=404, code="")


async def test_a_box_that_shuts_down_is_given_no_bots(pod, pat, keeper):
    await report(keeper, bots=[on_box(handle="milo")])
    await tell(pod, phase="draining")
    for refused in (
        ask(pat, "new", 409, host="pod", harness="claude"),
        ask(pat, expect=409, host="pod", restart=True),
        pat.post("/api/fleet/bots", 409, host="pod", harness="claude"),
        pat.post("/api/fleet/bots/milo/move", 409, to="pod"),
    ):
        assert "is shutting down" in (await refused)["error"]
    assert (await pat.post("/api/fleet/hosts/one/drain"))["moved"] == {"milo": "two"}


async def test_a_run_that_outlasts_the_grace_period_costs_no_try_and_its_task_goes_on(board, pod, turn, pat, ada):
    await tell(pod, phase="ending_runs")
    await finish(ada, turn, "killed")
    ended = (await board.get(f"/api/turns/{turn['id']}"))["turn"]
    assert (ended["outcome"], ended["detail"]) == ("stopped", "its box pod is shutting down")
    # Its work is not saved yet.
    assert await status(board) == "in_progress"
    await tell(pod, phase="left", bots=STOPPED)
    assert (await status(board), await queue(pat)) == ("open", [])
    page = words(await (await signed_in(pat)).page("/fleet"))
    assert "its box has shut down" in page and "silent" not in page


async def test_a_box_that_is_back_in_time_keeps_its_bots(board, pod, ada, clock):
    await tell(pod, phase="left", bots=STOPPED)
    await listen(board, clock, 9 * MINUTE)
    assert [own["run"] for own in (await tell(pod, bots=STOPPED))["want"]] == [True]
    await listen(board, clock, 9 * MINUTE)
    await ada.get("/api/me")


async def test_a_box_that_is_gone_leaves_with_its_bots_and_no_others(board, pod, turn, pat, ada, bob, keeper, clock):
    await stand_by(bob, host="laptop")
    await tell(pod, bots=[on_box(), on_box(handle="bob"), on_box(handle="pat")])
    await ada.post("/api/tasks/t/submit", body="Done, and not pushed.")
    await listen(board, clock, 11 * MINUTE)
    assert (await names(board), await status(board)) == (["one", "two"], "open")
    for caller, code in ((ada, 401), (bob, 200), (pat, 200)):
        await caller.get("/api/me", code)
    assert "keeper-pod" not in await (await signed_in(pat)).page("/agents")

    # It comes back after all, with its files.
    assert not (await tell(pod, bots=STOPPED))["approved"]
    await pod.post("/api/fleet/join", code=KEY, host="pod")
    assert not any(own["run"] for own in (await tell(pod, bots=STOPPED))["want"])
    assert (await board.get("/api/fleet"))["hosts"][1]["bots"] == []


async def test_time_in_which_the_board_was_away_does_not_count(board, pod, clock):
    clock.advance(HOUR)
    await listen(board, clock, 9 * MINUTE)
    assert await names(board) == ["pod"]
    await listen(board, clock, 2 * MINUTE)
    assert await names(board) == []


async def test_a_box_that_comes_back_without_its_files_starts_afresh(board, pod, turn, ada, clock):
    clock.advance(MINUTE)
    again = await join(board)
    assert (again.handle, await status(board)) == ("keeper-pod", "open")
    for former in (pod, ada):
        await former.get("/api/me", 401)
    assert not any(own["run"] for own in (await tell(again, bots=[]))["want"])


async def test_a_box_that_could_not_save_its_work_stays_until_a_person_says(board, pod, turn, pat, ada, clock):
    await finish(ada, turn, "killed")
    await tell(pod, phase="left", bots=STOPPED, unsaved=["/w/1: git push <failed>"])
    assert (await status(board), "silent" in await queue(pat)) == ("in_progress", True)
    await listen(board, clock, 11 * MINUTE)
    assert await status(board) == "open"
    assert "git push &lt;failed&gt;" in await (await signed_in(pat)).page("/fleet")
    await pat.call("DELETE", "/api/fleet/hosts/pod")
    assert "silent" not in await queue(pat)


async def test_a_strangers_box_cannot_end_a_bots_work(board, ada, bob, clock):
    await stand_by(ada, host="pod")
    await bob.say("@ada go")
    begun = await poll(ada)
    await tell(bob, phase="ending_runs")
    await ada.post(f"/api/turns/{begun['id']}/heartbeat")
    await listen(board, clock, 11 * MINUTE)
    assert await names(board) == []
    await ada.get("/api/me")


def test_names_do_not_run_out_however_many_bots_have_gone(db):
    gone = [(name,) for name in first_names.in_turn()]
    db.executemany("INSERT INTO agents (handle, kind, description, created_at) VALUES (?, 'agent', '', 0)", gone)
    assert re.fullmatch("ada-[0-9a-f]{6}", desired_states.free_name(db))
