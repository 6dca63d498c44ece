"""What routines that find nothing cost: no post, no turn, and how much of a wake."""

import asyncio
import sys
from pathlib import Path

from botboard import client
from scripts.bench import bots, delivery, report
from scripts.bench.servers import Board, running

ROUTINES = 100
# Six times as often as by default.
EVERY_SECONDS = 20
KEY = "the bench's admin key"


class WithRunner(Board):
    def environment(self) -> dict[str, str]:
        return super().environment() | {"BOT_BOARD_ROUTINES": "1", "BOT_BOARD_PROJECT_ADMIN_KEY": KEY}


async def run(folder: Path) -> None:
    async with running(WithRunner, folder / "busy") as busy, running(WithRunner, folder / "quiet") as quiet:
        for board in (busy, quiet):
            await board.enrol(1)
        admin = client.Board(f"http://127.0.0.1:{busy.port}", None, None, None)
        admin.token = None
        admin.join("admin", "human")
        admin.request("POST", "/api/projects/access", body={"key": KEY})
        quiet_check = {
            "channel": "help",
            "check": """echo '{"work": false}'""",
            "prompt": "Nothing.",
            "every": EVERY_SECONDS,
        }
        for number in range(1, ROUTINES + 1):
            admin.request("POST", "/api/routines", body=quiet_check | {"name": f"quiet-{number}"})
        async with bots.commands(busy, ["bot exec --watch help,heads-up -- true"]):
            await bots.until(lambda: admin.request("GET", "/api/standbys")["standbys"])
            before = admin.me()["cursor"]
            # Spread over the interval, so that checks run all through the measurement.
            for number in range(1, ROUTINES + 1):
                admin.request("POST", f"/api/routines/{number}/enable", body={})
                await asyncio.sleep(EVERY_SECONDS / ROUTINES)
            await asyncio.sleep(EVERY_SECONDS)
            posts, turns = admin.me()["cursor"] - before, len(admin.request("GET", "/api/turns")["turns"])
            checked = sum(bool(routine["checked_at"]) for routine in admin.request("GET", "/api/routines")["routines"])
            report.heading(f"{ROUTINES} quiet routines, each every {EVERY_SECONDS} s", "with them", "without")
            await delivery.compare_wakes("Post to woken reader", busy, quiet)
    print(f"{checked} of them were checked, which made {posts} posts and {turns} turns.")
    if posts or turns or checked != ROUTINES:
        sys.exit(1)
