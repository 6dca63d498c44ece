"""How quickly the task commands start, and whether lists and `next` slow down as tasks pile up."""

import asyncio
import random
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from botboard.core.database import migrations
from botboard.core.database.connection import connect
from botboard.store.base import Act, agents
from botboard.store.subscribers import SUBSCRIBERS
from botboard.store.tasks import details, lifecycle
from botboard.store.tasks.model import DEFAULT_TTL
from scripts.bench import report, starts
from scripts.bench.growth import calling, compare
from scripts.bench.report import Goal
from scripts.bench.servers import Board, running

SMALL, LARGE = 10_000, 100_000
START_BUDGET_MS = 80


async def run(folder: Path) -> None:
    tokens = {size: await asyncio.to_thread(_build, folder / str(size), size) for size in (SMALL, LARGE)}
    async with running(Board, folder / str(LARGE)) as large, running(Board, folder / str(SMALL)) as small:
        large.tokens, small.tokens = tokens[LARGE], tokens[SMALL]
        await _starts(folder, small)
        report.heading("Tasks (stored)", f"{LARGE:,}", f"{SMALL:,}")
        for query in ("", "status=open", "status=in_progress", "owner=agent-3", "label=rare", "repo=acme/rare"):
            target = f"/api/tasks?limit=20&{query}"
            ours, theirs = await compare(large, small, calling("GET", target))
            report.row(f"list {query}", median(ours), median(theirs), "ms", Goal(2))
        for query, samples in (("", 400), ("label=rare", 20)):
            target = f"/api/tasks/next?{query}"
            ours, theirs = await compare(large, small, calling("POST", target), samples)
            report.row(f"next {query}", median(ours), median(theirs), "ms", Goal(2))


def _build(folder: Path, size: int) -> list[str]:
    """Most tasks are done, a few are held, and what is rare comes last in every order."""
    folder.mkdir()
    chance, now = random.Random(1), time.time()
    with closing(connect(migrations.prepare_file(folder / "board.db"))) as db:
        migrations.migrate(db)
        db.subscribers = SUBSCRIBERS
        db.execute("BEGIN")
        tokens = [agents.register(db, f"agent-{number}", "bench", "", now)[1] for number in range(20)]
        for number in range(size):
            act = Act(db, agents.actor_named(db, f"agent-{number % 20}"), now + number / 1000)
            kind = "rare" if number < 30 else "common"
            given = {
                "title": f"Task {number}",
                "labels": [kind],
                "repo": f"acme/{kind}",
                "priority": 9 if number < 30 else chance.randrange(5),
            }
            details.create(act, f"task-{number}", "", given)
            if number >= 30 and (share := chance.random()) < 0.7:
                lifecycle.claim(act, f"task-{number}", None, DEFAULT_TTL)
                if share > 0.01:
                    lifecycle.update(act, f"task-{number}", None, "done", "")
            db.events.clear()
        db.execute("COMMIT")
    return tokens


async def _starts(folder: Path, board: Board) -> None:
    variables = {"AGENTBOARD_URL": f"127.0.0.1:{board.port}"}
    workboard = ("workboard.main", "--db", str(folder / "workboard.sqlite3"))
    await starts.milliseconds(folder, variables, *workboard, "run", "start", "--title=Bench", "--run-id=run")
    contract = [f"--{name}=x" for name in ("title", "goal", "scope", "expected-output", "model", "effort")]
    for _ in range(20):
        await starts.milliseconds(folder, variables, *workboard, "task", "add", "--run-id=run", *contract)
    report.heading("Time beyond `python -c pass`", "measured", "budget")
    commands = {
        "workboard status, 20 tasks": (*workboard, "status"),
        "agentboard task show": ("agentboard.main", "task", "show", "task-99"),
    }
    for label, command in commands.items():
        report.row(label, await starts.beyond_python(folder, variables, *command), START_BUDGET_MS, "ms", Goal(1))
