"""What a launcher's start finds, and what that costs."""

from botboard.core.clock import DAY
from botboard.store.messages import editing
from botboard.store.wakes import backlog, launchers
from tests.support.costs import steps_of
from tests.wakes.fleet import Fleet


def waiting(db):
    return db.column("SELECT thread_id FROM offers WHERE state = 'waiting' ORDER BY 1")


def test_a_first_start_costs_no_more_for_old_messages_and_loses_no_mention(db, monkeypatch):
    monkeypatch.setattr(launchers, "OLD_CALLS_PASSED", 2)
    fleet, costs = Fleet(db, bots=2), []
    for bot, count in zip(fleet.bots, (10, 100), strict=True):
        for _ in range(count):
            fleet.post("plain", f"@{bot.handle} long ago")
        fleet.now += 8 * DAY
        calls = [fleet.post("plain", f"@{bot.handle} of late").id for _ in range(3)]
        costs.append(steps_of(db, lambda bot=bot: fleet.stand_by(bot, watch=["plain"])))
        assert db.column("SELECT message_id FROM deliveries WHERE agent_id = ? AND wake = 'due'", (bot.id,)) == calls
    assert costs[1] <= costs[0] * 1.1


def test_what_one_start_has_searched_the_next_does_not(db):
    fleet, costs = Fleet(db, bots=1), []
    for count in (5, 50):
        for _ in range(count):
            fleet.post("plain", "@pat a note to myself")
        fleet.stand_by(fleet.bots[0])
        costs.append(steps_of(db, lambda: fleet.stand_by(fleet.bots[0])))
    assert costs[1] <= costs[0] * 1.1


def test_what_is_beyond_the_limit_or_unwatched_is_left_for_a_later_start(db, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_THREADS", 2)
    fleet = Fleet(db, bots=1)
    elsewhere, *asked = (fleet.post(channel).id for channel in ("plain", "help", "help", "help"))
    for watch, expected in ((["help"], asked[1:]), (["help"], asked), (["plain"], [elsewhere, *asked])):
        fleet.stand_by(fleet.bots[0], watch=watch)
        assert waiting(db) == expected


def test_what_happens_between_the_search_and_its_offers_counts(db):
    fleet = Fleet(db, bots=2)
    bot, other = fleet.bots
    fleet.stand_by(bot, watch=[])
    answered, named = fleet.post("plain"), fleet.post("plain", f"@{other.handle} yours")
    db.execute("UPDATE standbys SET watches = '[\"plain\"]'")
    found = backlog.search(db, bot, fleet.now)
    assert list(found.threads) == [answered.id]
    fleet.post(None, "Done.", other, reply_to=answered.id)
    editing.edit(fleet.act(fleet.admin), named.id, "Anyone's", None, 1000, {})
    backlog.offer(db, found, fleet.now)
    assert waiting(db) == []
    fleet.stand_by(bot, watch=["plain"])
    assert waiting(db) == [named.id]


def test_a_thread_that_no_longer_names_anyone_is_found_where_the_search_has_been(db):
    fleet = Fleet(db, bots=2)
    bot, other = fleet.bots
    named = fleet.post("plain", f"@{other.handle} yours")
    fleet.stand_by(bot, watch=["plain"])
    fleet.stand_by(bot, watch=[])
    editing.edit(fleet.act(fleet.admin), named.id, "Anyone's", None, 1000, {})
    assert waiting(db) == []
    fleet.stand_by(bot, watch=["plain"])
    assert waiting(db) == [named.id]
