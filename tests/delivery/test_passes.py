"""Many changes that are due at once are handed out over several passes."""

import time

import pytest

from botboard.store.delivery import results
from botboard.store.tasks import lifecycle
from botboard.store.wakes import batches, scheduler
from botboard.store.wakes.roster import Roster
from scripts.bench.aged import runs, sizes, work
from scripts.bench.aged.world import World


def submit_unchecked(world, bot, project):
    task = work.create(world, project)
    turn = work.start_by_bot(world, bot, task)
    lifecycle.submit(world.act(bot), task.id, None, "Done.")
    results.record(world.act(bot), turn.id, results.Found(turn.message_id, "a" * 40, True), is_ok=True)
    runs.end(world, bot, turn)


@pytest.mark.parametrize(("cause", "submit"), [("check", submit_unchecked), ("review", work.submit_change)])
def test_each_change_gets_one_turn(db, monkeypatch, cause, submit):
    monkeypatch.setattr(batches, "MAX_BATCHES_IN_A_PASS", 2)
    world, roster = World(db, sizes.TINY, 1, time.time()), Roster()
    for bot in world.bots[:5]:
        submit(world, bot, world.delivering[0])
    idle = [bot.id for bot in world.bots]
    ticks = [scheduler.tick(db, roster, idle, idle, scheduler.Limits(0, 90), world.now) for _ in range(3)]
    assert [(len(tick.briefings), tick.has_more) for tick in ticks] == [(2, True), (2, True), (1, False)]
    sql = """SELECT cause, count(DISTINCT message_id), count(DISTINCT agent_id) FROM turns
             WHERE ended_at IS NULL GROUP BY 1"""
    assert db.execute(sql).fetchall() == [(cause, 5, 5)]
