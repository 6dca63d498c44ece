"""A condition variable on an id that only grows, with waiters indexed by topic."""

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

# Each thread and tag is a topic, so only the topics of late can be remembered: this many, and as many before them.
TOPICS_PER_GENERATION = 20_000


@dataclass(slots=True, eq=False)
class _Waiter(Generic[T]):
    future: asyncio.Future[None]
    accepts: Callable[[T], bool] | None
    first: Callable[[list[T]], None] | None
    items: list[T]

    def hand_over(self) -> None:
        if self.future.done():
            return
        try:
            if self.first:
                self.first(self.items)
        except Exception as error:
            self.future.set_exception(error)
        self.wake()

    def wake(self) -> None:
        if not self.future.done():
            self.future.set_result(None)


class Bus(Generic[T]):
    def __init__(self, head: int = 0) -> None:
        self.head = head
        self.closed = False
        # How often an older item has joined a topic.
        self.late_arrivals = 0
        self._waiters: dict[str, set[_Waiter[T]]] = {}
        self._woken: list[_Waiter[T]] = []
        self._recent: dict[str, int] = {}
        self._older: dict[str, int] = {}
        self._older_through = head
        self._forgotten_through = head

    @property
    def waiting(self) -> int:
        return len(set().union(*self._waiters.values()))

    def waiting_on(self, topic: str) -> int:
        return len(self._waiters.get(topic, ()))

    def latest(self, topic: str) -> int:
        """An id that nothing on the topic exceeds: its newest, unless that was long ago."""
        return self._recent.get(topic) or self._older.get(topic) or self._forgotten_through

    async def wait(
        self,
        topics: Sequence[str],
        after_id: int,
        timeout: float,
        accepts: Callable[[T], bool] | None = None,
        first: Callable[[list[T]], None] | None = None,
    ) -> list[T]:
        """Return once an accepted item beyond `after_id` is published on one of the topics.

        The items are all that were accepted from then on, in order. None come back after a timeout, from a closed
        bus, or when a topic may already be beyond `after_id`: the bus keeps no items, so the caller looks them up.

        `first` is called with the items before any waiting task resumes. Resuming a task costs more than answering
        its reader, so with this the last of a thousand readers does not wait for the other tasks.
        """
        if self.closed or max(map(self.latest, topics)) > after_id:
            return []
        loop = asyncio.get_running_loop()
        waiter = _Waiter(loop.create_future(), accepts, first, [])
        for topic in topics:
            self._waiters.setdefault(topic, set()).add(waiter)
        timer = loop.call_later(timeout, waiter.wake)
        try:
            await waiter.future
        finally:
            timer.cancel()
            for topic in topics:
                parked = self._waiters[topic]
                parked.remove(waiter)
                if not parked:
                    del self._waiters[topic]
        return waiter.items

    def publish(self, item_id: int, topics: Sequence[str], item: T) -> None:
        self.head = item_id
        for topic in topics:
            self._recent[topic] = item_id
            for waiter in self._waiters.get(topic, ()):
                has_it = waiter.items and waiter.items[-1] is item
                # One that has been answered keeps just what it was given, until its task resumes and waits again.
                if not has_it and not waiter.future.done() and (waiter.accepts is None or waiter.accepts(item)):
                    waiter.items.append(item)
                    if not self._woken:
                        asyncio.get_running_loop().call_soon(self._hand_over)
                    self._woken.append(waiter)
        if len(self._recent) >= TOPICS_PER_GENERATION:
            self._forgotten_through, self._older_through = self._older_through, item_id
            self._older, self._recent = self._recent, {}

    def add_late(self, topic: str) -> None:
        """An older item has joined the topic. Those who wait on it get nothing, and have to look it up."""
        self.late_arrivals += 1
        self._recent[topic] = self.head
        for waiter in self._waiters.get(topic, ()):
            if not waiter.items:
                waiter.wake()

    def _hand_over(self) -> None:
        woken, self._woken = self._woken, []
        for waiter in woken:
            waiter.hand_over()

    def close(self) -> None:
        """Answer everyone who waits, now and from now on."""
        self.closed = True
        for parked in self._waiters.values():
            for waiter in parked:
                waiter.wake()


class Changes(Bus[int]):
    """Changes, counted on their own. Each is also one on ANY."""

    ANY = "any"
    # Any but talk, which most pages do not show.
    WORK = "work"

    def __init__(self) -> None:
        super().__init__()
        # The count starts again with each process, so a client's version needs this too.
        self.epoch = os.urandom(4).hex()

    def signal(self, *topics: str, is_talk: bool = False) -> None:
        change = self.head + 1
        self.publish(change, (self.ANY, *topics) if is_talk else (self.ANY, self.WORK, *topics), change)

    def signal_quietly(self, *topics: str) -> None:
        """For what comes too often to be a change on ANY."""
        self.publish(self.head + 1, topics, self.head + 1)
