"""A change that reaches many tasks goes in pieces, and ends as it would have in one."""

import signal
import sqlite3
from contextlib import closing
from http.client import HTTPConnection

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botboard.core.errors import Conflict
from botboard.runtime import signals
from botboard.store.base import Act, admins, agents
from botboard.store.messages import channels
from botboard.store.tasks import details, fan_outs, follow_ups, lifecycle, moving, records, subtasks
from botboard.store.tasks.model import Transition
from tests.support.api import eventually
from tests.support.costs import calls
from tests.support.process import wait_until

MANY = 2 * fan_outs.AT_ONCE + 5
READY = "SELECT count(*) FROM ready_tasks WHERE queue = 'any'"
MADE_READY = "SELECT task_id, actor FROM task_events WHERE kind = 'ready' ORDER BY id"


def acting(db, handle="ada"):
    return Act(db, agents.named_or_placeholder(db, handle, 1.8e9), 1.8e9)


def depend(db, count, first="first", **fields):
    """Makes a task that ada has claimed, and so many that wait for it."""
    act, ids = acting(db), [f"{first}-{number}" for number in range(count)]
    details.create(act, first, "", {"title": "First"})
    lifecycle.claim(act, first, None, 3600)
    for task_id in ids:
        details.create(act, task_id, "", {"title": "Next", **(fields or {"depends_on": [first]})})
    return ids


@pytest.fixture
def served(db):
    """As a server's writer has it."""
    db.execute("BEGIN")
    db.is_served = True
    return db


async def test_the_answer_comes_once_all_dependents_have_followed(board, ada, pat):
    db = board.runtime.db
    ids = await db.write(depend, MANY)
    await ada.post("/api/tasks/first/update", status="done")
    assert await db.read(lambda db: db.execute(MADE_READY).fetchall()) == [(own, "ada") for own in ids]
    await pat.post("/api/tasks/first/reopen")
    assert await db.read(lambda db: db.column("SELECT id FROM tasks WHERE unmet = 1 ORDER BY number")) == ids
    assert await db.read(lambda db: db.value(READY)) == 1


async def test_all_pieces_are_cancelled_with_their_parent(board, ada):
    await board.runtime.db.write(lambda db: depend(db, MANY, parent="first"))
    assert (await ada.post("/api/tasks/first/cancel", children=True))["unfinished"] == []
    assert await board.runtime.db.read(lambda db: db.column("SELECT status FROM tasks")) == ["cancelled"] * (MANY + 1)


async def test_each_owner_that_waited_for_a_cancelled_task_is_told_once(board, ada, bob):
    def wait_for_it(db):
        for task_id in depend(db, MANY, priority=3):
            task = lifecycle.claim(acting(db, "bob"), task_id, None, 3600).task
            records.change(acting(db, "bob"), task, "edit", depends_on=("first",), unmet=1)

    await board.runtime.db.write(wait_for_it)
    await ada.post("/api/tasks/first/cancel")
    told = (await bob.get("/api/inbox", limit=500, max_bytes=200_000))["messages"]
    assert len(told) == len({own["meta"]["task"] for own in told}) == MANY


async def test_the_board_goes_on_when_no_request_waits_for_it(board, ada):
    db = board.runtime.db
    await db.write(depend, MANY)
    await db.write(lambda db: lifecycle.update(acting(db), "first", None, "done", ""))
    with closing(sqlite3.connect(db.path)) as file:
        await eventually(lambda: file.execute(READY).fetchone() == (MANY,))


def test_no_write_costs_more_for_more_dependents(served):
    def dearest_write(count):
        depend(served, count, first := f"of-{count}")
        costs = [calls(lifecycle.update, acting(served), first, None, "done", "")]
        while fan_outs.are_left(served):
            costs.append(calls(follow_ups.do_some, served, 1.8e9))
        return max(costs)

    assert 1.1 * dearest_write(MANY) > dearest_write(3 * MANY)
    assert served.value(READY) == 4 * MANY


def test_one_that_has_yet_to_follow_says_so(served):
    last = depend(served, MANY)[-1]
    lifecycle.update(acting(served), "first", None, "done", "")
    with pytest.raises(Conflict, match="has just been done"):
        lifecycle.claim(acting(served), last, None, 60)


def test_with_no_server_all_follow_at_once(db):
    depend(db, MANY)
    lifecycle.update(acting(db), "first", None, "done", "")
    assert (db.value(READY), fan_outs.are_left(db)) == (MANY, False)


def test_whatever_comes_between_the_pieces_each_task_ends_up_waiting_for_what_is_undone(served, monkeypatch):
    monkeypatch.setattr(fan_outs, "AT_ONCE", 1)
    act = acting(served)._replace(actor=acting(served).actor._replace(kind="human", is_admin=True))
    admins.grant(served, act.actor, act.now)
    needs = {"a": [], "b": [], "x": ["a"], "y": ["a", "b"], "z": ["a", "b"], "w": ["b"]}
    for task_id, prerequisites in needs.items():
        details.create(act, task_id, "", {"title": "Work", "depends_on": prerequisites})

    @settings(max_examples=60)
    @given(st.lists(st.sampled_from(["a", "b", "piece"]), min_size=3, max_size=12))
    def check(steps):
        served.execute("SAVEPOINT example")
        try:
            for step in steps:
                if step == "piece":
                    follow_ups.do_some(served, act.now)
                elif (task := records.get(served, step)).status == "done":
                    lifecycle.reopen(act, step, None, "")
                else:
                    records.apply(act, task, Transition.FINISH_UNCLAIMED)
            while follow_ups.do_some(served, act.now):
                pass
            for task_id in "xyzw":
                undone = sum(records.get(served, own).status != "done" for own in needs[task_id])
                task = records.get(served, task_id)
                is_queued = bool(served.value("SELECT 1 FROM ready_tasks WHERE number = ?", (task.number,)))
                assert (task.unmet, is_queued) == (undone, not undone)
        finally:
            served.execute("ROLLBACK TO example")

    check()


@pytest.mark.slow
def test_a_kill_between_pieces_loses_nothing(start_server, db, tmp_path):
    db.execute("BEGIN")
    token = agents.register(db, "ada", "codex", "", 1.8e9)[1]
    ids = depend(db, 1500)
    db.execute("UPDATE tasks SET claim_expires_at = 1e10 WHERE id = 'first'")
    db.commit()
    server = start_server(db=tmp_path / "store.db")
    with closing(HTTPConnection("127.0.0.1", server.port)) as caller:
        caller.request("POST", "/api/tasks/first/update", '{"status":"done"}', {"Authorization": f"Bearer {token}"})
        wait_until(lambda: fan_outs.are_left(db), pause=0.001)
        server.stop(signal.SIGKILL)
    assert 0 < len(db.execute(MADE_READY).fetchall()) < len(ids)
    server.start()
    wait_until(lambda: not fan_outs.are_left(db), 60)
    assert db.execute(MADE_READY).fetchall() == [(own, "ada") for own in ids]


def tree(db, branches, channel=""):
    """Makes `root`, whose pieces have two each. The first has ended, and its own go on."""
    act = acting(db)
    details.create(act, "root", channel, {"title": "All"})
    for branch in (f"branch-{number}" for number in range(branches)):
        for task_id, parent in ((branch, "root"), (f"{branch}-a", branch), (f"{branch}-b", branch)):
            details.create(act, task_id, "", {"title": "Piece", "parent": parent})
    lifecycle.cancel(act, "branch-0", None, "", with_children=False)


async def test_a_tree_larger_than_a_page_shows_is_moved_and_cancelled_whole(board, ada, monkeypatch):
    monkeypatch.setattr(subtasks, "MAX_DESCENDANTS", 5)
    monkeypatch.setattr(fan_outs, "AT_ONCE", 2)
    db, unfinished = board.runtime.db, "SELECT channel FROM tasks WHERE status != 'cancelled'"
    await db.write(tree, 4)
    await ada.post("/api/tasks/root/move", channel="lobby")
    assert await db.read(lambda db: db.column(unfinished)) == ["lobby"] * 12
    assert len((await ada.post("/api/tasks/root/cancel"))["unfinished"]) == 11
    assert (await ada.post("/api/tasks/root/cancel", children=True))["unfinished"] == []
    assert await db.read(lambda db: db.column(unfinished)) == []


def test_pieces_move_a_few_to_a_write_and_end_up_where_their_parent_went_last(served, monkeypatch):
    monkeypatch.setattr(fan_outs, "AT_ONCE", 2)
    act, places = acting(served), "SELECT channel, count(*) FROM tasks WHERE status = 'open' GROUP BY 1"
    for slug in ("here", "there"):
        channels.open_channel(served, act.actor, slug, "", act.now)
    tree(served, 3)
    moving.move(act, "root", None, "here")
    assert dict(served.execute(places)) == {None: 6, "here": 3}
    moving.move(act, "root", None, "there")
    while follow_ups.do_some(served, act.now):
        pass
    assert dict(served.execute(places)) == {"there": 9}


async def test_a_request_that_is_sent_again_also_waits_for_all_to_follow(board, ada, monkeypatch):
    db, key = board.runtime.db, {"Idempotency-Key": "once"}
    await db.write(depend, MANY)
    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(follow_ups, "do_some", lambda db, now: False)
        await ada.send("POST", "/api/tasks/first/update", {"status": "done"}, headers=key)
        await eventually(lambda: db.changes.waiting_on(signals.FOLLOW_UPS))
    assert await db.read(fan_outs.are_left)
    assert (await ada.send("POST", "/api/tasks/first/update", {"status": "done"}, headers=key)).status == 200
    assert await db.read(lambda db: db.value(READY)) == MANY
