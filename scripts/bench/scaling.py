"""A burst of tasks at a project with no bots: real keepers start real launchers, whose coding CLI is a script."""

import asyncio
import os
import signal
import sysconfig
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from botboard import client
from keeper import locks
from scripts.bench import bots, report
from scripts.bench.report import Goal, Limit
from scripts.bench.servers import Board, running

TASKS = 100
BOXES = 3
BOTS_PER_BOX = 4
LEAST = 0
MOST = 10
RUN_SECONDS = 2
IDLE_SECONDS = 10
LOOK_SECONDS = 0.1
ADMIN_KEY = "the-benchmarks-admin-key"

CLAUDE = rf"""#!/bin/sh
[ "$1" = auth ] && exit
cat > /dev/null
call() {{ curl -sf -o /dev/null -H "Authorization: Bearer $BOT_BOARD_TOKEN" "$BOARD/api/tasks/$BOT_TASK/$1" -d "$2"; }}
call claim '{{}}' && sleep {RUN_SECONDS} && echo "$BOT_TASK" >> "$HOME/../done" && call update '{{"status":"done"}}'
echo '{{"type":"result","subtype":"success","is_error":false,"result":"Done.","session_id":"one"}}'
"""


class BoardWithKey(Board):
    def environment(self) -> dict[str, str]:
        return super().environment() | {"BOT_BOARD_PROJECT_ADMIN_KEY": ADMIN_KEY}


@dataclass
class Watch:
    """Launchers are counted on the boxes, by the locks that they hold, and not by what the board says of them."""

    homes: list[Path]
    most: int = 0
    most_on_a_box: int = 0
    longest_idle: float = 0
    full_at: float = 0
    names: set[str] = field(default_factory=set)
    _idle_since: dict[str, float] = field(default_factory=dict)

    def launchers(self) -> dict[Path, int]:
        found = (lock for home in self.homes for lock in home.glob(".config/bot_board/bots/*/lock"))
        return {lock.parent: pid for lock in found if (pid := locks.holder(lock))}

    def look(self, is_work_waiting: bool) -> int:
        up, now = self.launchers(), time.monotonic()
        self.most = max(self.most, len(up))
        self.most_on_a_box = max([self.most_on_a_box, *Counter(folder.parent for folder in up).values()])
        self.full_at = self.full_at or (now if len(up) == MOST else 0)
        self.names |= {folder.name for folder in up}
        idle = [folder.name for folder in up if is_work_waiting and not (folder / "busy").exists()]
        self._idle_since = {name: self._idle_since.get(name, now) for name in idle}
        self.longest_idle = max([self.longest_idle, *(now - since for since in self._idle_since.values())])
        return len(up)


async def run(folder: Path) -> None:
    report.heading(f"Scaling: {TASKS} tasks of {RUN_SECONDS} s, {BOXES} keepers", "measured", "against")
    watch = Watch([folder / f"box-{number}" for number in range(BOXES)])
    async with running(BoardWithKey, folder / "board") as board:
        admin = client.Board(f"http://127.0.0.1:{board.port}", None, None, None)
        admin.token = admin.request("POST", "/api/agents", body={"handle": "pat", "kind": "human"})["token"]
        admin.request("POST", "/api/projects/access", body={"key": ADMIN_KEY})
        admin.request("POST", "/api/projects", body={"slug": "game", "name": "Game", "purpose": "A game."})
        target = {"min_bots": LEAST, "max_bots": MOST, "idle_seconds": IDLE_SECONDS}
        admin.request("PUT", "/api/projects/game/target", body=target)
        async with _keepers(admin, watch, folder):
            started = time.monotonic()
            done_at, shrunk_at = await _burst(admin, watch)
            events = admin.request("GET", "/api/scaling/events", {"limit": 200, "max_bytes": 100_000})["events"]
    done = Counter((folder / "done").read_text().split())
    if len(done) != TASKS or max(done.values()) > 1:
        raise RuntimeError(f"{len(done)} tasks were done, in {sum(done.values())} runs")
    report.row("Most launchers at once, against the target", watch.most, MOST, "bots", Goal(1))
    report.row("Most on one box, against its limit", watch.most_on_a_box, BOTS_PER_BOX, "bots", Goal(1))
    report.row("Starts, against the target", sum(own["action"] == "start" for own in events), MOST, "bots", Goal(1))
    report.row("Longest that a bot was idle while work waited", watch.longest_idle, 5, "s", Limit(5))
    report.row(f"First task to {MOST} launchers", (watch.full_at or done_at) - started, 5, "s", Limit(5))
    report.row("All done, against their runs alone", done_at - started, TASKS * RUN_SECONDS / MOST, "s")
    report.row(f"Then back to {LEAST} bots, against the idle time", shrunk_at - done_at, IDLE_SECONDS, "s", Goal(1.5))


async def _burst(admin: client.Board, watch: Watch) -> tuple[float, float]:
    """When the last task was done, and when the fleet was back at its least."""

    def create() -> None:
        writer = client.Board(admin.url, None, None, None)
        writer.token = admin.token
        for number in range(TASKS):
            writer.request("POST", "/api/tasks", body={"id": f"t{number}", "title": "Paint", "channel": "game"})

    def has(status: str) -> bool:
        return bool(admin.request("GET", "/api/tasks", {"status": status, "limit": 1})["tasks"])

    creating, done_at, deadline = asyncio.create_task(asyncio.to_thread(create)), 0.0, time.monotonic() + 600
    while time.monotonic() < deadline:
        were_all_made, is_work_waiting = creating.done(), has("open")
        up = watch.look(is_work_waiting)
        if not done_at and were_all_made and not (is_work_waiting or has("in_progress")):
            creating.result()
            done_at = time.monotonic()
        if done_at and up <= LEAST:
            return done_at, time.monotonic()
        await asyncio.sleep(LOOK_SECONDS)
    raise RuntimeError("the fleet did not get through its tasks and shrink again")


@asynccontextmanager
async def _keepers(admin: client.Board, watch: Watch, folder: Path) -> AsyncIterator[None]:
    (folder / "bin").mkdir()
    (folder / "bin/claude").write_text(CLAUDE)
    (folder / "bin/claude").chmod(0o755)
    path = os.pathsep.join([str(folder / "bin"), sysconfig.get_path("scripts"), os.defpath])
    shared = {"PATH": path, "BOARD": admin.url, "KEEPER_MAX_BOTS": str(BOTS_PER_BOX), "IS_SANDBOX": "1"}
    keepers = []
    try:
        for home in watch.homes:
            home.mkdir()
            variables = shared | {"HOME": str(home), "KEEPER_HOST": home.name}
            keepers.append(await asyncio.create_subprocess_exec("keeper", "run", "--quiet", env=variables))
        await bots.until(lambda: len(admin.request("GET", "/api/fleet")["hosts"]) == BOXES)
        for home in watch.homes:
            admin.request("POST", f"/api/fleet/hosts/{home.name}/approve")
        yield
    finally:
        for keeper in keepers:
            with suppress(ProcessLookupError):
                keeper.terminate()
            await keeper.wait()
        for pid in watch.launchers().values():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
