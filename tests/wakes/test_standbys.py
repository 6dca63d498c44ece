from botboard.store.wakes import standbys
from tests.support.costs import steps_of
from tests.wakes.fleet import Fleet


def test_a_standby_is_found_by_its_handle_without_reading_the_others(db):
    fleet, costs = Fleet(db, 20), []
    for bots in (fleet.bots[:2], fleet.bots[2:]):
        for bot in bots:
            fleet.stand_by(bot)
        costs.append(steps_of(db, lambda: standbys.named(db, "bot-1")))
    assert costs[0] == costs[1]
    assert (standbys.named(db, "bot-1").handle, standbys.named(db, "pat")) == ("Bot-1", None)
