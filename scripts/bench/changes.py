"""What delivery itself takes for each stage of a change, with real launchers, beside bare git."""

import asyncio
import shlex
import sqlite3
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from statistics import median

from botboard import client
from scripts.bench import bare_git, bots, report
from scripts.bench.bare_git import CHECK, MERGE, PUSH, READY, REVIEW, BareGit
from scripts.bench.report import Limit
from scripts.bench.servers import Board, running

NEW_ROUNDS, REUSED_ROUNDS = 5, 9
KEY = "the-key-of-the-bench"
STAGE, WORKSPACE = Limit(1000), Limit(2000)
# It notes when it begins and ends, so that its own time can be left out.
MODEL = """
touch "$HOME/began-$BOT_TURN"
if git symbolic-ref -q HEAD; then
  botboard task claim "$BOT_TASK"; echo "$BOT_TASK" > "$BOT_TASK"; git add "$BOT_TASK"; git commit -qm "$BOT_TASK"
  botboard task submit "$BOT_TASK" --body Made.
else
  botboard task approve "$BOT_TASK" --body Read.
fi
touch "$HOME/ended-$BOT_TURN"
"""
LABELS = {
    READY: "From a task to its model's start, in a workspace",
    PUSH: "From the model's end to its branch being pushed",
    CHECK: "Check",
    REVIEW: "From the check to the reviewer's start",
    MERGE: "From the approval to done",
}
_TURNS = """SELECT turns.id, cause, outcome, started_at, ended_at FROM turns JOIN messages m ON m.id = message_id
            JOIN tasks USING (thread_id) WHERE tasks.id = ? ORDER BY turns.id"""

Seconds = dict[str, float]


class ManagedBoard(Board):
    def environment(self) -> dict[str, str]:
        return super().environment() | {"BOT_BOARD_PROJECT_ADMIN_KEY": KEY}


async def run(folder: Path) -> None:
    for name in ("ours.git", "bare.git"):
        bare_git.make_remote(folder / name)
    bare = BareGit(folder / "bare", folder / "bare.git")
    async with running(ManagedBoard, folder / "board") as board:
        manager = _manager(board, folder / "ours.git")
        lines = [f"bot exec --name {name} -- sh -ec {shlex.quote(MODEL)}" for name in ("ada", "bea")]
        async with bots.commands(board, lines):
            await bots.until(lambda: len(manager.request("GET", "/api/standbys")["standbys"]) == len(lines))

            async def pair(name: str, *, is_new: bool) -> tuple[Seconds, Seconds]:
                if is_new:
                    bare.remove_worktrees()
                    async with bots.commands(board, ["bot gc"]):
                        await bots.until(lambda: not list(board.folder.glob(".bot_board/workspaces/*/*.json")))
                return await _deliver(board, manager, name), bare.deliver(name)

            first = [await pair("first", is_new=False)]
            new = [await pair(f"new{number}", is_new=True) for number in range(NEW_ROUNDS)]
            reused = [await pair(f"reused{number}", is_new=False) for number in range(REUSED_ROUNDS)]
    _report("reused workspaces", reused, dict.fromkeys(LABELS, STAGE))
    _report("new workspaces", new, {READY: WORKSPACE, CHECK: WORKSPACE})
    _report("the first, with the clone", first, {READY: None})


def _manager(board: Board, remote: Path) -> client.Board:
    manager = client.Board(f"http://127.0.0.1:{board.port}", None, None, None)
    manager.token = None
    manager.join("manager", "human")
    manager.request("POST", "/api/projects/access", body={"key": KEY})
    project = {"slug": "shop", "name": "Shop", "purpose": "Sells.", "repositories": [{"url": str(remote)}]}
    manager.request("POST", "/api/projects", body=project)
    manager.request("PATCH", "/api/projects/shop", body={"delivery": {"mode": "merge", "check": "true"}})
    return manager


async def _deliver(board: Board, manager: client.Board, name: str) -> Seconds:
    asked = time.time()
    await asyncio.to_thread(manager.request, "POST", "/api/tasks", body={"id": name, "title": name, "channel": "shop"})
    await bots.until(lambda: manager.request("GET", f"/api/tasks/{name}")["task"]["status"] == "done")
    with closing(sqlite3.connect(board.folder / "board.db")) as db:
        turns = db.execute(_TURNS, (name,)).fetchall()
    if [turn[1:3] for turn in turns] != [(cause, "ok") for cause in ("offer", "check", "review", "merge")]:
        raise RuntimeError(f"{name} took these turns: {turns}")
    (build, *_, pushed), (*_, checked), (review, *_), (*_, merge_began, merged) = turns

    def noted(what: str, turn: int) -> float:
        return (board.folder / f"{what}-{turn}").stat().st_mtime

    return {
        READY: noted("began", build) - asked,
        PUSH: pushed - noted("ended", build),
        CHECK: checked - pushed,
        REVIEW: noted("began", review) - checked,
        MERGE: merged - min(merge_began, noted("ended", review)),
    }


def _report(title: str, pairs: list[tuple[Seconds, Seconds]], limits: Mapping[str, Limit | None]) -> None:
    report.heading(f"{bare_git.FILES:,} files, {title}", "botboard", "bare git")
    for stage, limit in limits.items():
        ours, theirs = (median(pair[side][stage] for pair in pairs) * 1000 for side in (0, 1))
        report.row(LABELS[stage], ours, theirs, "ms", limit)
