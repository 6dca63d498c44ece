import asyncio

import pytest

from botboard.core import bus as bus_module
from botboard.core.bus import Bus


async def parked(bus, *arguments, **options):
    task = asyncio.create_task(bus.wait(*arguments, **options))
    await asyncio.sleep(0)
    assert not task.done()
    return task


async def test_a_waiter_gets_each_item_of_its_topics_once_in_order():
    bus = Bus()
    waiter, bystander = await parked(bus, ["a", "b"], 0, 60), await parked(bus, ["z"], 0, 60)
    bus.publish(1, ["a", "b"], "both")
    bus.publish(2, ["c"], "neither")
    bus.publish(3, ["b"], "one")
    assert await waiter == ["both", "one"]
    assert not bystander.done()
    bus.close()
    assert await bystander == await bus.wait(["z"], 3, 60) == []


async def test_a_topic_that_is_already_beyond_the_id_does_not_wait():
    bus = Bus(head=10)
    assert await bus.wait(["anything"], 9, 60) == []
    bus.publish(11, ["a"], "missed")
    assert await bus.wait(["a"], 10, 60) == []
    (await parked(bus, ["b"], 10, 60)).cancel()


async def test_forgetting_topics_never_hides_a_message(monkeypatch):
    monkeypatch.setattr(bus_module, "TOPICS_PER_GENERATION", 3)
    bus, newest = Bus(), {}
    for item_id in range(1, 200):
        topic = f"t{item_id * item_id % 17}"
        bus.publish(item_id, [topic], None)
        newest[topic] = item_id
        assert all(bus.head >= bus.latest(name) >= at for name, at in newest.items())
        assert len(bus._recent) + len(bus._older) < 6


async def test_what_comes_between_the_callback_and_the_waiters_return_is_left_for_its_next_wait():
    bus, sent = Bus(), []

    def first(items):
        sent.extend(items)
        asyncio.get_running_loop().call_soon(bus.publish, 2, ["a"], "two")

    waiter = await parked(bus, ["a"], 0, 60, first=first)
    bus.publish(1, ["a"], "one")
    assert await waiter == sent == ["one"]
    assert bus.latest("a") == 2


async def test_a_failing_callback_is_its_own_waiters_error():
    bus = Bus()
    failing = await parked(bus, ["a"], 0, 60, first=lambda items: 1 / 0)
    other = await parked(bus, ["a"], 0, 60)
    bus.publish(1, ["a"], "item")
    assert await other == ["item"]
    with pytest.raises(ZeroDivisionError):
        await failing
