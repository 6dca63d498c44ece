"""Long work in the writer, as many short jobs."""

import asyncio
import time
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from botboard.core.database.served import Database
from botboard.store.base import Connection

P = ParamSpec("P")
T = TypeVar("T")


async def write(db: Database, job: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
    """While others are writing too, it leaves them at least half of the writer's time."""
    started, jobs = time.monotonic(), db.writer.jobs
    result = await db.write(job, *args, **kwargs)
    if db.writer.jobs > jobs + 1 or db.writer.waiting:
        await asyncio.sleep(time.monotonic() - started)
    return result


async def repeat(
    db: Database, job: Callable[Concatenate[Connection, P], bool], *args: P.args, **kwargs: P.kwargs
) -> None:
    """Until it says that there is no more to do."""
    while await write(db, job, *args, **kwargs):
        pass
