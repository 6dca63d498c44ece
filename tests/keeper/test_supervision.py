from keeper.daemon.supervision import Order, Seen, Supervision

RUN, UP, DOWN = Order("1", run=True), Seen(is_running=True), Seen(is_running=False)


def starts(supervision, seconds, order=RUN, start=0):
    """When a bot that dies at once is started, over half-second ticks."""
    ticks = (start + tick / 2 for tick in range(seconds * 2))
    return [now for now in ticks if supervision.step(order, DOWN, now) == "start"]


def test_it_backs_off_gives_up_and_tries_again_when_asked():
    supervision = Supervision()
    assert (starts(supervision, 600), supervision.phase) == ([0, 1, 2.5, 5, 9.5], "given_up")
    assert starts(supervision, 1, Order("2", run=True), 600) == [600]


def test_a_bot_that_was_up_for_a_while_is_restarted_for_ever():
    supervision = Supervision()
    for hour in range(20):
        assert len(starts(supervision, 2, start=hour * 3600)) >= 1
        supervision.step(RUN, UP, hour * 3600 + 10)


def test_a_held_bot_starts_once_it_may():
    supervision = Supervision()
    assert {supervision.step(RUN, DOWN._replace(may_start=False), now) for now in range(100)} == {None}
    assert supervision.step(RUN, DOWN, 100) == "start"


def test_a_stop_is_carried_out_once():
    supervision, stop = Supervision(), Order("1", run=False)
    assert [supervision.step(stop, seen, 0) for seen in (UP, UP, DOWN, UP, DOWN)] == ["stop", "stop", None, None, None]
    assert supervision.step(Order("2", run=False, kill=True), UP, 0) == "kill"


def test_a_restart_and_a_start_wait_for_a_bot_that_is_leaving():
    leaving, left = UP._replace(was_told_to_stop=True), DOWN._replace(was_told_to_stop=True)
    for order, first in ((Order("1", run=True, restart=True), "stop"), (RUN, None)):
        supervision = Supervision()
        assert [supervision.step(order, seen, 0) for seen in (leaving, left, UP)] == [first, "start", None]


def test_a_bot_that_was_stopped_by_hand_stays_down_until_it_is_started():
    supervision = Supervision()
    supervision.step(RUN, UP, 0)
    assert {supervision.step(RUN, DOWN._replace(was_told_to_stop=True), now) for now in range(100)} == {None}
    supervision.step(RUN, UP, 100)
    assert starts(supervision, 2, start=101) == [101.5]
