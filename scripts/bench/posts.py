"""Where a post's time goes, beside the floor of bare aiohttp and one sync, and what uvloop saves."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from botboard.core.database.connection import Connection
from botboard.core.database.served import open_database
from botboard.runtime import signals
from botboard.store.base import agents, idempotency
from botboard.store.messages import drafts, posting
from botboard.store.messages.search import index
from botboard.store.subscribers import SUBSCRIBERS
from scripts.bench import delivery, report
from scripts.bench.delivery import WRITERS, in_turns, posts_per_second, wake
from scripts.bench.servers import Bare, BareWithSync, Board, BoardWithoutUvloop, Server, running

POSTS = 4096
MICROSECONDS = 1e6


async def run(folder: Path) -> None:
    async with open_database(folder / "parts.db", SUBSCRIBERS, signals.announce) as db:
        alone, together = [await db.writing.run(partial(_parts, per_commit=size)) for size in (1, WRITERS // 2)]
    async with (
        running(Board, folder / "board") as board,
        running(BoardWithoutUvloop, folder / "plain") as plain,
        running(Bare, folder / "bare") as bare,
        running(BareWithSync, folder / "floor") as floor,
    ):
        for server in (board, plain):
            await server.enrol(WRITERS)
        whole, http = await in_turns((board, bare), _microseconds_per_post, 3)
        report.heading(f"A post among those of {WRITERS} writers", "its part", "all")
        _share_out(whole, {"bare aiohttp": http, **together})

        woken, floor_woken = await in_turns((board, floor), wake)
        bare_woken, _ = await in_turns((bare, floor), wake)
        report.heading("A lone post, until its reader has it", "its part", "all")
        del alone["search index"]
        _share_out(woken * 1000, {"bare aiohttp": bare_woken * 1000, **alone})
        report.heading("The floor", Board.name, "floor")
        report.row("a wake, against bare aiohttp and one sync", woken, floor_woken, "ms")

        report.heading("uvloop", "with", "without")
        report.row(f"durable posts, {WRITERS} writers", *await in_turns((board, plain), _posts_per_second, 3), "/s")
        report.row("post to woken long-poll", *await in_turns((board, plain), wake), "ms")


def _share_out(whole: float, parts: dict[str, float]) -> None:
    for label, part in {**parts, "the rest: checks, the queue, the reply": whole - sum(parts.values())}.items():
        report.row(label, part, whole, "us")


async def _posts_per_second(server: Server) -> float:
    rate = await posts_per_second(server, 1)
    await delivery.work_left_behind(server)
    return rate


async def _microseconds_per_post(server: Server) -> float:
    """Of the processor, with the indexing."""
    before = server.cpu_seconds()
    posts = await _posts_per_second(server)
    return (server.cpu_seconds() - before) / posts * MICROSECONDS


def _parts(db: Connection, per_commit: int) -> dict[str, float]:
    """The store's microseconds for each post, with no server around it."""
    samples: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timed(part: str, posts: int) -> Iterator[None]:
        started = time.perf_counter()
        yield
        samples[part].append((time.perf_counter() - started) / posts * MICROSECONDS)

    agents.register(db, handle := f"agent-{per_commit}", "", "", 0)
    author = agents.actor_named(db, handle)
    assert author
    for _ in range(POSTS // index.GROUP):
        for _ in range(index.GROUP // per_commit):
            batch = [drafts.prepare(delivery.post_text(), max_body=1000) for _ in range(per_commit)]
            with timed("statements", per_commit):
                db.execute("BEGIN IMMEDIATE")
                for draft in batch:
                    posting.post_once(db, author, draft, idempotency.Key(author.id, "post", os.urandom(16).hex()), 0)
            with timed("commit and sync", per_commit):
                db.commit()
        with timed("search index", index.GROUP):
            db.execute("BEGIN IMMEDIATE")
            index.catch_up(db)
            db.commit()
    return {part: median(times) for part, times in samples.items()}
