"""What the sandbox adds to the start of a run. Two real launchers take turns, of which one is confined."""

import asyncio
import os
import shlex
import statistics
import subprocess
import time
from pathlib import Path

from botboard import client
from botboard.core.database import lock
from keeper.sandbox import bubblewrap
from keeper.settings import Settings
from scripts.bench import bots, report
from scripts.bench.report import Limit
from scripts.bench.servers import Board, running

RUNS = 15
FILES = 200
FLAGS = {"ada": "--sandbox", "bob": "--no-sandbox"}
HARNESS = 'botboard say --reply-to "$BOT_TURN_MESSAGE" "$(date +%s.%N)"'


def _repository(folder: Path) -> Path:
    folder.mkdir()
    for number in range(FILES):
        (folder / f"{number}.txt").write_text(f"{number}\n" * 100)
    identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Begin"]):
        subprocess.run(["git", "-C", folder, *words], env={"PATH": os.environ["PATH"]}, check=True)
    return folder


async def _starts(person: client.Board, channel: str, *, is_new_work: bool) -> list[float]:
    """The medians from a post to the harness's first instruction, in milliseconds. Each bot's first run clones."""

    def are_idle() -> bool:
        return [bot["state"] for bot in person.request("GET", "/api/standbys")["standbys"]] == ["waiting"] * len(FLAGS)

    delays: dict[str, list[float]] = {handle: [] for handle in FLAGS}
    threads: dict[str, int] = {}
    for handle in list(FLAGS) * (RUNS + 1):
        await bots.until(are_idle)
        where = {"channel": channel} if is_new_work or handle not in threads else {"reply_to": threads[handle]}
        posted_at = time.time()
        post = person.request("POST", "/api/messages", body={"body": f"@{handle} now", **where})["message"]
        threads[handle] = post["thread_id"]
        # Looking for the answer sooner would take time from the launcher.
        await asyncio.sleep(1)
        await bots.until(lambda: person.thread(post["thread_id"])[-1]["author"] == handle)  # noqa: B023
        delays[handle].append(float(person.thread(post["thread_id"])[-1]["body"]) - posted_at)
    return [statistics.median(own[1:]) * 1000 for own in delays.values()]


async def run(folder: Path) -> None:
    if obstacle := bubblewrap.obstacle(Settings({"PATH": os.environ["PATH"], "BOT_CONFIG": os.devnull})):
        print(f"\nThe sandbox is not measured: {obstacle}.")
        return
    async with running(Board, folder / "home") as board:
        person = client.Board(f"http://127.0.0.1:{board.port}", None, None, None)
        person.join("pat", "human")
        note = lock.read_note(next(board.folder.glob("*.db"))) or {}
        person.request("POST", "/api/projects/access", body={"key": note["key"]})
        repositories = [{"url": str(_repository(folder / "shop"))}]
        project = {"slug": "shop", "name": "Shop", "purpose": "Sells.", "repositories": repositories}
        person.request("POST", "/api/projects", body=project)
        person.request("PATCH", "/api/projects/shop", body={"delivery": {"mode": "merge"}})
        lines = [f"bot exec --name {name} {flag} -- sh -c {shlex.quote(HARNESS)}" for name, flag in FLAGS.items()]
        async with bots.commands(board, lines):
            report.heading("Post to the start of a run, median", "confined", "not confined")
            for label, channel, is_new_work in (
                ("With no repository", "help", True),
                ("In its workspace", "shop", False),
                (f"In a workspace for new work, {FILES} files", "shop", True),
            ):
                confined, plain = await _starts(person, channel, is_new_work=is_new_work)
                report.row(label, confined, plain, "ms")
                report.row("  added by the sandbox", confined - plain, 0, "ms", Limit(50))
