import argparse
import os
import platform
import resource
import sqlite3
import tempfile
from pathlib import Path

import uvloop

from scripts.bench import (
    attachments,
    bots,
    changes,
    crowd,
    delivery,
    fleet,
    growth,
    hooks,
    inputs,
    posts,
    pull_requests,
    release,
    routines,
    runs,
    sandbox,
    scaling,
    tabs,
    tasks,
)
from scripts.bench.aged import boards, costs

PARTS = {
    "delivery": delivery.run,
    "posts": posts.run,
    "release": release.run,
    "growth": growth.run,
    "aged": costs.run,
    "crowd": crowd.run,
    "tabs": tabs.run,
    "attachments": attachments.run,
    "tasks": tasks.run,
    "inputs": inputs.run,
    "hooks": hooks.run,
    "bots": bots.run,
    "runs": runs.run,
    "sandbox": sandbox.run,
    "changes": changes.run,
    "fleet": fleet.run,
    "scaling": scaling.run,
    "routines": routines.run,
    "pull_requests": pull_requests.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description="ntfy is looked for in $NTFY, then on PATH.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)} (default: all)")
    parser.add_argument("--dir", default="build", type=Path, help="on the disk to measure; /tmp may be memory")
    parser.add_argument("--boards", type=Path, help="keep the aged boards in this folder, and use those that it has")
    options = parser.parse_args()
    boards.kept_in = options.boards
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = delivery.PARKED + crowd.LAUNCHERS + 200
    if hard != resource.RLIM_INFINITY and hard < needed:
        parser.error(f"the hard limit on open files is {hard}, and the parked readers need {needed}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores,"
        f" Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    )
    options.dir.mkdir(exist_ok=True)
    for name in options.parts or PARTS:
        with tempfile.TemporaryDirectory(prefix="bench-", dir=options.dir) as folder:
            uvloop.run(PARTS[name](Path(folder).absolute()))


main()
