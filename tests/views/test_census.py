"""Counting a fleet in one query gives what asking about each bot gives."""

import random

import pytest

from botboard.store.base import Act, agents
from botboard.store.base.agents import LastSeen
from botboard.store.fleet import homes
from botboard.store.views import bot_states, census
from botboard.store.wakes import launchers
from scripts.bench.aged.world import profile

NOW = 1_800_000_000
BOXES = {"up": (NOW, "pat"), "unapproved": (NOW, None), "silent": (NOW - 3600, "pat")}
# Each bot differs from the first choices in a few of these, so that many are alike in all but one.
FACTS = {
    "has_standby": (True, False),
    "launcher": ("one", None),
    "host": ("", *BOXES, "laptop"),
    "trouble": (None, "logged_out", "limited", "no_credit", "unavailable", "denied"),
    "resume_at": (None, NOW + 60, NOW - 60),
    "seen": (NOW, NOW - 240, NOW - 3600, None),
    "is_seen_now": (False, True),
    "hold": (None, ("pause", None, 0), ("day", NOW + 60, 0), ("day", NOW - 60, 0), ("day", NOW + 60, 1)),
    "box": tuple(BOXES),
    "is_reported": (True, False),
    "copy": (None, *BOXES),
    "state": ("waiting", "running", "stopped", "moved"),
    "reported_trouble": (None, "logged_out", "limited"),
    "problem_kind": (None, "held", "down", "stopped_by_hand", "cannot_unpack"),
    "is_wanted": (True, False),
    "run": (1, 0),
    "is_pending": (0, 1),
    "move_to": (None, "up"),
}


def add_boxes(db):
    agents.register(db, "keeper", "keeper", "", NOW)
    for name, (at, approver) in BOXES.items():
        row = (name, agents.actor_named(db, "keeper").id, approver, at, at)
        db.execute("INSERT INTO boxes VALUES (?, ?, ?, ?, ?, 0, '{}')", row)


def add_bot(db, handle, unsaved, **differences):
    own = {name: choices[0] for name, choices in FACTS.items()} | differences
    agents.register(db, handle, "bot", "", NOW)
    bot = agents.actor_named(db, handle)
    if own["has_standby"]:
        launchers.stand_by(Act(db, bot, NOW), profile(0))
        sql = "UPDATE standbys SET launcher = ?, host = ?, trouble = ?, resume_at = ? WHERE agent_id = ?"
        db.execute(sql, (own["launcher"], own["host"] or own["box"], own["trouble"], own["resume_at"], bot.id))
    db.execute("UPDATE agents SET last_seen_at = ? WHERE id = ?", (own["seen"], bot.id))
    if own["is_seen_now"]:
        unsaved[bot.id] = NOW
    if own["hold"]:
        cause, until, is_lifted = own["hold"]
        db.execute("INSERT INTO holds VALUES ('bot', ?, ?, 'held', 0, ?, ?)", (handle, cause, until, is_lifted))
    report = {"status": "", "harness": "claude", "serves": "", "pool": 1, "health": "", "is_stopping": 0}
    report |= {"handle": handle.lower(), "trouble": own["reported_trouble"], "problem_kind": own["problem_kind"]}
    if own["is_reported"]:
        db.insert("reported_bots", **report, box=own["box"], state=own["state"], problem=own["problem_kind"])
    if own["copy"] not in (None, own["box"]):
        db.insert("reported_bots", **report, box=own["copy"], state="stopped")
    if own["is_wanted"]:
        order = {"harness": "claude", "verb": "start", "number": "1", "set_by": "pat", "set_at": NOW}
        db.insert(
            "wants", handle=handle.lower(), **order, **{n: own[n] for n in ("box", "run", "is_pending", "move_to")}
        )


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))])
def test_each_bot_has_the_state_and_the_box_that_it_has_when_asked_about_alone(db, seed):
    dice, seen, handles = random.Random(seed), LastSeen(NOW, {}), [f"Bot-{number:03}" for number in range(600)]
    db.execute("BEGIN")
    add_boxes(db)
    for handle in handles:
        differences = {name: dice.choice(FACTS[name][1:]) for name in dice.sample(list(FACTS), dice.randint(0, 5))}
        add_bot(db, handle, seen.unsaved, **differences)
    alone = filter(None, (bot_states.of_bot(db, handle, seen) for handle in handles))
    expected = [(bot["handle"].lower(), bot["state"], homes.box_of(db, bot["handle"], seen)) for bot in alone]
    assert [(bot.handle.lower(), bot.state, bot.box) for bot in census.take(db, seen)] == expected
    assert len({state for _, state, _ in expected}) >= 11


def test_ten_times_the_bots_take_no_more_queries(db):
    seen, counts = LastSeen(NOW, {}), []
    db.execute("BEGIN")
    add_boxes(db)
    for numbers in (range(10), range(10, 100)):
        for number in numbers:
            add_bot(db, f"bot-{number}", seen.unsaved, launcher="one" if number % 2 else None)
        queries = []
        db.set_trace_callback(queries.append)
        assert len(census.take(db, seen)) == numbers.stop
        db.set_trace_callback(None)
        counts.append(len(queries))
    assert counts[0] == counts[1]
