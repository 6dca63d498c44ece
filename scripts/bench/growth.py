"""Whether anything gets slower as a board grows."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import mean, median
from urllib.parse import quote

import orjson

from botboard.core.database.connection import Connection, connect
from botboard.store.messages.search import index
from botboard.web import static
from scripts.bench import corpus, report, wire
from scripts.bench.report import Goal
from scripts.bench.servers import Board, running

TINY, SMALL, LARGE = 1_000, 100_000, 1_000_000
ASSET_BUDGET_KB = 100
SAMPLES = 400

SEARCHES = {
    "a common word": "deploy",
    "a rare word": "xylophone",
    "a common and a rare word": "the xylophone",
    "a prefix": "depl",
    "two letters": "de",
    "a common phrase": '"the deploy"',
    "a rare phrase of common words": '"the retry retry"',
    "POL-358": "POL-358",
    "c++": "c++",
    "two CJK characters": "数据",
    "inside a name, common": "CONNREFUSED",
    "inside thousands of names": "error",
    "inside a name, rare": "RollbackError",
    "inside a name, rare, with a common word": "the rollback",
    "inside a name, short": "IO",
    "inside a name, digits": "256",
}
ABSENT = {
    "absent": "QuotaExceeded",
    "absent, of common parts": "PendingTimeoutError",
    "absent, short and inside a common word": "ploy",
}


async def run(folder: Path) -> None:
    built = await asyncio.to_thread(
        corpus.build, {TINY: folder / "tiny", SMALL: folder / "small", LARGE: folder / "large"}
    )
    await asyncio.to_thread(os.sync)
    reads = {
        "inbox": "/api/inbox",
        "inbox, unread": "/api/inbox?unread=true",
        "me": "/api/me",
        "a rare tag": "/api/messages?tag=rare&order=desc",
        "a channel's newest roots": "/api/messages?channel=channel-3&roots=true&order=desc",
        "an author's newest": "/api/messages?author=agent-7&order=desc",
        "conversations only": "/api/messages?kind=conversation&order=desc",
        "unread counts since 0": "/api/channels?since=0",
        "unread counts since 50,000": "/api/channels?since=50000",
        "roster": "/api/agents",
        "stats": "/api/stats",
        "a 5,000-reply thread, start": f"/api/threads/{built.long_thread}",
        "a 5,000-reply thread, end": f"/api/threads/{built.long_thread}?since=49800",
        "search: a common word in a quiet channel": f"/api/search?q=the&channel={built.quiet_channel}",
        **{f"search: {label}": f"/api/search?q={quote(query)}" for label, query in SEARCHES.items()},
    }
    await _pages(folder, built)
    report.heading("Growth (messages stored)", f"{LARGE:,}", f"{SMALL:,}")
    async with running(Board, folder / "large") as large, running(Board, folder / "small") as small:
        large.tokens = small.tokens = built.tokens
        for label, target in reads.items():
            ours, theirs = await compare(large, small, calling("GET", target))
            report.row(label, median(ours), median(theirs), "ms", Goal(2))
        for label, query in ABSENT.items():
            ours, theirs = await compare(large, small, calling("GET", f"/api/search?q={query}"), may_be_empty=True)
            report.row(f"search: {label}", median(ours), median(theirs), "ms", Goal(2))
        reply = {"reply_to": built.long_thread, "body": "Seen again on box 7, @agent-9.", "tags": ["common"]}
        posts: dict[str, Callable[[Board], bytes]] = {
            "post": lambda board: board.post(3, "channel-5", "Build 41 of the upload service is green."),
            "reply in the 5,000-reply thread": lambda board: board.call(3, "POST", "/api/messages", reply),
        }
        for label, request in posts.items():
            ours, theirs = await compare(large, small, request, samples=2000)
            # The mean, so that the posts that also write the search index or checkpoint count.
            report.row(f"{label} (mean)", mean(ours), mean(theirs), "ms", Goal(2))

    await asyncio.to_thread(_index, folder / "large" / "board.db")


def _index(path: Path) -> None:
    """What the parts of words cost: the index is built anew as an older release would, and then completed."""
    with closing(connect(path)) as db:
        db.execute("PRAGMA synchronous = OFF")
        db.execute("INSERT INTO search_index (search_index) VALUES ('delete-all')")
        db.execute("UPDATE search_progress SET indexed_through = 0, parts_through = -1")
        seconds, megabytes = [], []
        for step in (index.catch_up, _add_parts):
            started = time.process_time()
            db.execute("BEGIN")
            step(db)
            db.execute("COMMIT")
            seconds.append(time.process_time() - started)
            db.execute("INSERT INTO search_index (search_index) VALUES ('optimize')")
            megabytes.append(db.value("SELECT sum(length(block)) FROM search_index_data") / 1e6)
    report.heading(f"The search index at {LARGE:,}", "with parts", "words alone")
    report.row("size", megabytes[1], megabytes[0], "MB")
    report.row("processor time to build", sum(seconds), seconds[0], "s")


def _add_parts(db: Connection) -> None:
    while index.add_missing_parts(db):
        db.execute("COMMIT")
        db.execute("BEGIN")


async def _pages(folder: Path, built: corpus.Corpus) -> None:
    report.heading("Pages (messages stored)", f"{LARGE:,}", f"{TINY:,}")
    async with running(Board, folder / "large") as large, running(Board, folder / "tiny") as tiny:
        large.tokens = tiny.tokens = built.tokens
        ours, theirs = await compare(large, tiny, lambda board: board.call(0, "GET", "/c/lobby"))
        report.row("a channel page of 50 messages", median(ours), median(theirs), "ms", Goal(2))
    report.heading("Size", "measured", "budget")
    code = [file for name, file in static.files().items() if name.endswith((".js", ".css"))]
    report.row("scripts and styles", sum(len(file.plain) for file in code) / 1000, ASSET_BUDGET_KB, "KB", Goal(1))
    report.row("the same, gzipped as served", sum(len(file.gzipped) for file in code) / 1000, ASSET_BUDGET_KB, "KB")


def calling(method: str, target: str) -> Callable[[Board], bytes]:
    return lambda board: board.call(0, method, target)


async def compare(
    first: Board, second: Board, request: Callable[[Board], bytes], samples: int = SAMPLES, may_be_empty: bool = False
) -> tuple[list[float], list[float]]:
    """Milliseconds for the same request on each board, taking turns."""
    timings: dict[Board, list[float]] = {first: [], second: []}
    connections = {board: await wire.connect(board.port) for board in timings}
    for _ in range(samples):
        for board, connection in connections.items():
            raw = request(board)
            started = time.perf_counter()
            body = await connection.send(raw)
            timings[board].append((connection.done_at - started) * 1000)
            if (
                not may_be_empty
                and body.startswith(b"{")
                and any(orjson.loads(body).get(name, 1) in ([], None) for name in ("messages", "tasks", "task"))
            ):
                raise RuntimeError(f"an empty page measures nothing: {raw[:80]!r}")
    for connection in connections.values():
        connection.close()
    return timings[first], timings[second]
