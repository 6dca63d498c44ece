"""The dispatcher remembers who may take what. It is held against the plain rule, which reads everything each time."""

import random
from unittest.mock import patch

import pytest

from botboard.core import models
from botboard.core.clock import DAY
from botboard.core.errors import Refusal
from botboard.store.base.agents import LastSeen
from botboard.store.messages import reading
from botboard.store.projects import archiving, areas, pools
from botboard.store.tasks import details, lifecycle, records
from botboard.store.views.waits.reasons import Waits
from botboard.store.wakes import (
    batches,
    briefing,
    launchers,
    offers,
    outcomes,
    places,
    resources,
    roster,
    scheduler,
    standbys,
    turns,
)
from botboard.store.wakes.batches import Batch, BatchItem
from botboard.store.wakes.brakes import holds, loops, pauses
from tests.projects.support import run, stand_by
from tests.support.costs import steps_of
from tests.wakes.fleet import Fleet

CHANNELS = ("help", "plain", "game", "game.art", "site")
EDITS = ({"model": None}, {"model": "codex:big"}, {"needs": ()}, {"needs": ("gpu", "macos")}, {"memory_mb": 8000})


def unfitness(bot, offer, place, skills):
    """Sorts the best bot for an offer first, and among equals the one that has waited longest."""
    return (
        bot.agent_id == offer.offered_to,
        bot.trouble is not None,
        skills.isdisjoint(map(str.lower, bot.skills)),
        bot.pool_project not in (None, place.key),
        not (place.key and (place.key in bot.sessions or (not bot.is_pool and place.key in bot.watches))),
        bot.last_turn_at or 0,
    )


def plainly(db, idle, parked, now):
    """Each offer in turn against each bot, for a board on which nothing is addressed to anyone."""
    running = db.column("SELECT agent_id FROM turns WHERE ended_at IS NULL")
    at_work = [
        bot
        for bot in standbys.among(db, sorted({*parked, *running}))
        if bot.launcher and not bot.is_resting(now) and not holds.on(db, now, bot=bot.handle)
    ]
    given = [Batch(bot) for bot in at_work if bot.agent_id in idle and bot.agent_id not in running]
    for offer in offers.select(db, "state = 'waiting' ORDER BY opened_at, thread_id"):
        root, task = reading.get(db, offer.thread_id), records.of_thread(db, offer.thread_id)
        place, harness = places.of(db, offer.channel, root.id), models.split(task and task.model)[0]
        able = [
            bot for bot in at_work if not batches.bar(bot, offer, root.author, place, harness, resources.needs_of(task))
        ]
        open_to_it = [batch for batch in given if batch.bot in able]
        if not open_to_it or (offer.retry_at or 0) > now or holds.on(db, now, project=place.key):
            continue
        skills, free = batches._skills_asked_for(root, task), [batch for batch in open_to_it if not batch.items]
        batch = min(free, key=lambda own: unfitness(own.bot, offer, place, skills), default=open_to_it[0])
        why = "backlog" if root.id <= batch.bot.started_through else "offer"
        item = BatchItem(why, root, place, loops.cause_of(db, root), root, task)
        is_old = not task and all(own.why == "backlog" for own in (*batch.items, item))
        has_failed_it = offer.moves and offer.offered_to == batch.bot.agent_id
        if not ((has_failed_it or (batch.items and not is_old)) and len(able) > 1) and batch.fits(db, item):
            batch.items.append(item)
            batch.is_full = offer.moves == offers.MAX_MOVES and len(batch.items) == 1
    return [batch for batch in given if batch.items]


def summary(found):
    return [(batch.bot, [(item.why, item.message.id) for item in batch.items]) for batch in found]


def first_items_in_pieces(fleet, idle, parked):
    """Of passes that may open only one turn each."""
    firsts = {}
    fleet.db.execute("SAVEPOINT pieces")
    with patch.object(batches, "MAX_BATCHES_IN_A_PASS", 1):
        while True:
            assigned = batches.assign(fleet.db, fleet.roster, idle, parked, 0, fleet.now)
            for batch in assigned.batches:
                firsts[batch.bot.agent_id] = batch.items[0].message.id
                briefing.open_turn(fleet.db, batch, 90, fleet.now)
            if not (assigned.has_more and assigned.batches):
                break
    fleet.db.execute("ROLLBACK TO pieces")
    return firsts


def check_endings(db, now):
    """An offer that no bot has dealt with waits exactly as long as one could yet be given it."""
    for offer in offers.select(db, "state IN ('waiting', 'expired', 'archived', 'withdrawn', 'claimed')"):
        task = records.of_thread(db, offer.thread_id)
        is_wanted = task.is_ready if task else offer.opened_at > now - 7 * DAY
        assert (offer.state == "waiting") == (is_wanted and not places.of(db, offer.channel).is_archived), offer


def check_reasons(fleet):
    """Asking one bot for all that are alike gives the reasons that asking each gives."""
    seen = LastSeen(fleet.now, {bot.id: int(fleet.now) for bot in fleet.bots[1:]})
    grouped, singly = Waits(fleet.db, seen), Waits(fleet.db, seen)
    singly.fleet._groups = lambda *_: (frozenset([position]) for position in range(len(singly.fleet.bots)))
    for offer in offers.select(fleet.db, "state = 'waiting'"):
        assert grouped.of_thread(offer.thread_id) == singly.of_thread(offer.thread_id)


def upset(fleet, chance):
    """One of the things that bear on who may take what."""
    db, pick, boss = fleet.db, chance.choice, fleet.act(fleet.admin)
    bot, channel, project = pick(fleet.bots), pick(CHANNELS), areas.get(db, pick(["game", "site"]))
    turn, task = turns.running(db, bot.id), pick(records.select(db, "status = 'open'") or [None])
    match chance.randrange(19):
        case 0 | 1 | 2:
            fleet.post(channel, author=pick([fleet.admin, *fleet.bots]), tags=[pick(["go", "py"])])
        case 3:
            fleet.task(channel, model=pick([None, "codex:big", "claude:small"]), needs=pick([[], [], ["gpu"]]))
        case 4 | 5:
            fleet.stand_by(
                bot,
                harness=pick(["claude", "codex"]),
                is_pool=pick([True, False]),
                watch=chance.sample(["all", "all", *CHANNELS], 2),
                skills=[pick(["go", "py"])],
                only_from=pick([[], [], [], ["pat"], [pick(fleet.bots).handle]]),
                session_scope=pick(["work", "project", None]),
                resources=resources.Resources(pick([(), ("gpu",), ("gpu", "macos")]), pick([None, 10**6])),
            )
        case 6:
            pools.save(boss, project, *pick([(True, [bot.handle]), (False, [])]), project.project.pool_revision)
        case 7:
            launchers.ask_for_work(fleet.act(bot), "l", pick([[], ["game"]]), pick([[], ["plain"]]))
        case 8:
            db.update("channels", "slug = ?", ("plain",), topic=pick(["", "https://example.com/a/b.git"]))
        case 9 if project.project.archived:
            archiving.unarchive(boss, project.channel)
        case 9:
            archiving.archive(boss, project, True, "admin")
        case 10 if holds.select(db, fleet.now):
            pauses.resume(boss, *holds.select(db, fleet.now)[0][:2])
        case 10:
            pauses.pause(boss, *pick([("bot", bot.handle), ("project", project.channel)]), False)
        case 11 if task:
            records.change(boss, task, "edit", **pick(EDITS))
        case 12 if db.value("SELECT 1 FROM loops"):
            loops.resume(db, fleet.admin, db.value("SELECT id FROM loops"), drop_held=False)
        case 12:
            loop_id = db.insert("loops", first_turn=1, message_id=1, turns=1, tripped_at=fleet.now)
            for member in chance.sample(fleet.bots, 2):
                db.insert("loop_members", agent_id=member.id, loop_id=loop_id)
        case 13:
            fleet.set_context("game.art")
        case 14:
            fleet.now += pick([1, 20, DAY, 3 * DAY])
        case 15 if turn:
            outcomes.pass_on(fleet.act(bot), turn.message_id)
        case 16 if standbys.find(db, bot.id):
            db.update("standbys", "agent_id = ?", (bot.id,), is_broadcast=pick([True, False]))
        case 17 if task:
            lifecycle.cancel(boss, task.id, None, "No longer needed.", with_children=False)
        case 18 if task:
            details.edit(boss, task.id, None, {"depends_on": pick([[], [fleet.task("").id]])})
    for turn in turns.select(db, "ended_at IS NULL AND id % 3 = ?", chance.randrange(3)):
        owner = next(own for own in fleet.bots if own.id == turn.agent_id)
        outcomes.finish(fleet.act(owner), turn.id, turns.Report(pick(["ok", "failed", "killed", "unavailable"])))


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))])
def test_each_pass_gives_what_the_plain_rule_gives(db, seed):
    chance, fleet, given = random.Random(seed), Fleet(db, bots=5), 0
    for bot in fleet.bots:
        fleet.stand_by(bot)
    for _ in range(200):
        db.execute("SAVEPOINT step")
        try:
            upset(fleet, chance)
        except Refusal:
            db.execute("ROLLBACK TO step")
        db.execute("UPDATE deliveries SET wake = NULL")
        fleet.tick([])
        check_endings(db, fleet.now)
        check_reasons(fleet)
        parked = [bot.id for bot in chance.sample(fleet.bots, chance.randrange(6))]
        idle = parked[: chance.choice([1, 5])]
        found = batches.assign(db, fleet.roster, idle, parked, 0, fleet.now).batches
        assert summary(found) == summary(plainly(db, idle, parked, fleet.now))
        given += len(found)
        if len(found) > 1:
            firsts = {batch.bot.agent_id: batch.items[0].message.id for batch in found}
            assert first_items_in_pieces(fleet, idle, parked) == firsts
        if chance.random() < 0.2:
            fleet.tick(idle)
        if chance.random() < 0.1:
            db.execute("ROLLBACK TO step")
        db.execute("RELEASE step")
    assert given > 20


def test_a_pass_reads_nothing_of_the_bots_and_offers_that_have_not_changed(db):
    fleet, costs = Fleet(db, bots=40), []
    for bots in (fleet.bots[:4], fleet.bots):
        for bot in bots:
            fleet.stand_by(bot)
            fleet.task("site", model="gemini:big")
            fleet.post("game.art")
        idle = [bot.id for bot in bots]
        assert fleet.tick(idle).briefings == {}
        fleet.task("site", model="gemini:big")
        costs.append(steps_of(db, lambda idle=idle: fleet.tick(idle)))
    assert costs[1] <= costs[0] * 1.1


def test_a_fleet_that_is_resumed_starts_in_pieces_and_every_bot_gets_work(db):
    fleet = Fleet(db, bots=2 * batches.MAX_BATCHES_IN_A_PASS + 3)
    for bot in fleet.bots:
        fleet.stand_by(bot)
    for number, bot in enumerate(fleet.bots):
        fleet.post("help", f"@{bot.handle} hello" if number % 2 else "for anyone")
    ticks = [fleet.tick([bot.id for bot in fleet.bots]) for _ in range(3)]
    assert [(len(tick.briefings), tick.has_more) for tick in ticks] == [(5, True), (5, True), (3, False)]


def test_a_fleet_that_falls_silent_is_given_up_in_pieces_and_no_task_is_lost(db, monkeypatch):
    monkeypatch.setattr(scheduler, "MAX_ENDINGS", 2)
    fleet = Fleet(db, bots=5)
    for bot in fleet.bots:
        fleet.stand_by(bot)
        task = fleet.task("site")
        assert list(fleet.tick([bot.id]).briefings) == [bot.id]
        lifecycle.claim(fleet.act(bot), task.id, None, 600)
    fleet.now += DAY
    sql = """SELECT (SELECT count(*) FROM turns WHERE ended_at IS NULL),
                    (SELECT count(*) FROM offers WHERE state = 'waiting')"""
    steps = [(fleet.tick([]).has_more, *db.execute(sql).fetchone()) for _ in range(5)]
    assert steps == [(True, 3, 0), (True, 1, 0), (True, 0, 2), (True, 0, 4), (False, 0, 5)]


async def test_a_poll_gets_the_oldest_offer_however_many_passes_it_takes_to_read_them(board, pat, ada, monkeypatch):
    monkeypatch.setattr(roster, "PIECE", 1)
    await stand_by(ada, session_scope="work")
    for body in "abcde":
        await pat.say(body, channel="help")
    await board.runtime.scheduler.settle()
    await board.runtime.db.write(lambda db: db.execute("DELETE FROM roster_changes").rowcount)
    assert await run(ada) == [("offer", "a")]
