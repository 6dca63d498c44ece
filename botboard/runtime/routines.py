"""The long-poll for due checks, and the runner that the board itself may have."""

import asyncio
import concurrent.futures
import logging
import time
from collections.abc import AsyncIterator, Collection, Coroutine, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from botboard.core.clock import Clock
from botboard.core.database.served import Database
from botboard.core.errors import NotFound, Refusal
from botboard.routines.runner import Away, Runner
from botboard.runtime import signals
from botboard.runtime.vault import Vault
from botboard.store.base import Act, Actor
from botboard.store.routines import runners

T = TypeVar("T")

log = logging.getLogger(__name__)


async def next_checks(
    db: Database, clock: Clock, runner: Actor, instance: str, running: Collection[str], room: int, wait: float
) -> list[runners.Check]:
    """While checks are running it returns on any change, so that the runner can count its room anew."""
    ends_at = time.monotonic() + wait
    while True:
        seen, now = db.changes.head, clock.now()
        due, next_at = await db.write(
            lambda own: runners.take_due(Act(own, runner, clock.now()), instance, running, room)
        )
        remaining = ends_at - time.monotonic()
        if due or remaining < 0.002 or db.changes.closed:
            return due
        await db.changes.wait(
            [signals.ROUTINES], seen, remaining if next_at is None else min(remaining, next_at - now + 0.002)
        )
        if running:
            return []


class _InsideTheBoard:
    """The runner's link, from its threads to the board's event loop."""

    def __init__(self, db: Database, clock: Clock, vault: Vault, runner: Actor, wait: float) -> None:
        self._db, self._clock, self._vault, self._runner, self._wait = db, clock, vault, runner, wait
        self._loop = asyncio.get_running_loop()

    def next_checks(self, instance: str, running: list[str], room: int) -> tuple[list[Any], Mapping[str, str]]:
        due = self._call(next_checks(self._db, self._clock, self._runner, instance, running, room, self._wait))
        if self._db.changes.closed:
            raise Away("the board is stopping")
        return due, self._call(self._vault.current())[0]

    def report(self, routine_id: int, report: dict[str, Any]) -> None:
        async def take_in() -> None:
            act = (self._runner, self._clock.now())
            result = runners.Result(
                **self._vault.mask({name: value for name, value in report.items() if name != "run"})
            )
            await self._db.write(lambda db: runners.take_in(Act(db, *act), routine_id, report["run"], result))

        with suppress(NotFound):
            self._call(take_in())

    def _call(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except NotFound:
            raise
        except (Refusal, concurrent.futures.CancelledError) as error:
            raise Away(str(error)) from None
        except Exception as error:
            log.exception("the board's runner hit a bug")
            raise Away(repr(error)) from None


@asynccontextmanager
async def own_runner(db: Database, clock: Clock, vault: Vault, is_on: bool, wait: float) -> AsyncIterator[None]:
    actor = None
    with suppress(Refusal):
        actor = await db.write(runners.seat_the_boards_own, is_on, clock.now())
    if actor is None:
        yield
        return
    runner = Runner(_InsideTheBoard(db, clock, vault, actor, wait))
    with concurrent.futures.ThreadPoolExecutor(1, "routines") as thread:
        serving = asyncio.get_running_loop().run_in_executor(thread, runner.serve)
        try:
            yield
        finally:
            runner.stopping.set()
            db.wake_everyone()
            await serving
