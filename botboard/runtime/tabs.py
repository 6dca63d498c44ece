"""What open tabs may cost: they look in rounds, as often as their share of a core allows, and share each answer."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from botboard.core.bus import Changes

T = TypeVar("T")

SHARE_OF_A_CORE = 0.05
# Of CPU time, saved up while the board is quiet, so that a few changes in a row all show at once.
BURST_SECONDS = 0.5
SHORTEST_GAP_SECONDS = 0.15
LONGEST_GAP_SECONDS = 10
# A few tabs cost little, whatever else keeps the board busy, so they are never kept waiting for long.
LONGEST_GAP_SECONDS_A_TAB = 1
# Some things change with time alone, so an answer is only for the tabs of one round.
SHARED_SECONDS = 2


class Allowance:
    """The CPU time that tabs have left. What else the process does meanwhile counts too, so they give way to it."""

    def __init__(self, now: Callable[[], float] = time.monotonic, cpu: Callable[[], float] = time.process_time) -> None:
        self._now, self._cpu = now, cpu
        self._left, self._counted_at, self._spent = BURST_SECONDS, now(), cpu()
        self._at_work = 0

    @contextmanager
    def spending(self) -> Iterator[None]:
        self._count()
        self._at_work += 1
        try:
            yield
        finally:
            self._count()
            self._at_work -= 1

    def seconds_to_wait(self) -> float:
        self._count()
        return max(-self._left / SHARE_OF_A_CORE, 0)

    def _count(self) -> None:
        now, spent = self._now(), self._cpu()
        left = self._left + (now - self._counted_at) * SHARE_OF_A_CORE
        left = min(left, BURST_SECONDS) - (spent - self._spent if self._at_work else 0)
        self._left, self._counted_at, self._spent = max(left, -LONGEST_GAP_SECONDS * SHARE_OF_A_CORE), now, spent


class Tabs:
    def __init__(self, changes: Changes) -> None:
        self.allowance = Allowance()
        self.shown = 0
        self._changes = changes
        self._round: asyncio.Future[int] | None = None
        self._answers: dict[Hashable, tuple[int, asyncio.Future[Any]]] = {}

    async def next_round(self) -> int:
        """Waits for it, and gives the count of changes that it covers."""
        if self._round is None or self._round.done():
            self._round = asyncio.ensure_future(self._pause())
        return await asyncio.shield(self._round)

    async def _pause(self) -> int:
        began, wait = time.monotonic(), SHORTEST_GAP_SECONDS
        while wait > 0 and not self._changes.closed:
            await asyncio.sleep(min(wait, 1))
            wait = self.seconds_to_wait(time.monotonic() - began)
        return self._changes.head

    def seconds_to_wait(self, waited: float) -> float:
        longest = min(self.shown * LONGEST_GAP_SECONDS_A_TAB, LONGEST_GAP_SECONDS)
        return min(self.allowance.seconds_to_wait(), longest - waited)

    async def shared(self, key: Hashable, as_of: int | None, work_out: Callable[[], Awaitable[T]]) -> T:
        """An answer that has every change up to that count. With none, it is worked out now and for the caller alone.

        A tab is told of each later change in a later round, so it is no further behind than if it had been quickest.
        """
        if as_of is None or as_of > self._changes.head:
            return await work_out()
        known = self._answers.get(key)
        if known is None or known[0] < as_of:
            known = self._answers[key] = (as_of, asyncio.ensure_future(work_out()))
            known[1].add_done_callback(lambda answer: self._expire(key, answer))
        result: T = await asyncio.shield(known[1])
        return result

    def _expire(self, key: Hashable, answer: asyncio.Future[Any]) -> None:
        def forget() -> None:
            if key in self._answers and self._answers[key][1] is answer:
                del self._answers[key]

        if answer.cancelled() or answer.exception():
            forget()
        else:
            asyncio.get_running_loop().call_later(SHARED_SECONDS, forget)
