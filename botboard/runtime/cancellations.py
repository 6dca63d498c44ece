"""Calls in flight that their caller can end from another connection, by the id that it gave them."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class Cancellations:
    def __init__(self) -> None:
        # Clients that share a token may use the same id at once.
        self._calls: dict[tuple[int, str | int], set[asyncio.Task[Any]]] = {}

    async def run(self, agent_id: int, call_id: str | int, work: Coroutine[Any, Any, T]) -> T | None:
        """None if it was cancelled."""
        task, key = asyncio.create_task(work), (agent_id, call_id)
        namesakes = self._calls.setdefault(key, set())
        namesakes.add(task)
        try:
            return await task
        except asyncio.CancelledError:
            if task in namesakes:
                raise
            return None
        finally:
            namesakes.discard(task)
            if not namesakes and self._calls.get(key) is namesakes:
                del self._calls[key]

    def cancel(self, agent_id: int, call_id: str | int) -> None:
        """Every call with this id: one ended by mistake can be made again, but one that is missed hides mail."""
        namesakes = self._calls.pop((agent_id, call_id), set())
        while namesakes:
            namesakes.pop().cancel()
