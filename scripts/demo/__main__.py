import argparse
import itertools
import os
import re
import signal
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from botboard.cli import login
from botboard.client import BoardError
from scripts.demo import fleet, processes, scenes
from scripts.demo.cast import Cast, Stopped, answer_people, enlist_admin
from scripts.demo.delivery import subtasks
from scripts.demo.delivery.story import Story

ADMIN_KEY = os.urandom(16).hex()


def main() -> int:
    parser = argparse.ArgumentParser(prog="make demo")
    parser.add_argument("--port", default="0", help="by default, any free one")
    parser.add_argument("--pause", type=float, default=4, help="seconds between the agents' steps (%(default)s)")
    options = parser.parse_args()
    stop = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: stop.set())

    with tempfile.TemporaryDirectory(prefix="botboard-demo-") as home:
        db = Path(home) / "demo.db"
        environment = {
            "HOME": home,
            "PATH": os.defpath,
            "BOT_BOARD_NAME": "botboard demo",
            "BOT_BOARD_PROJECT_ADMIN_KEY": ADMIN_KEY,
        }
        with processes.python(
            ["-m", "botboard", "serve", f"--db={db}", f"--port={options.port}"], environment
        ) as server:
            serving = re.search(r"http://\S+", server.stdout.readline() if server.stdout else "")
            if not serving:
                return 1
            with suppress(Stopped):
                _play(serving[0], db, options.pause, stop)
    return 0


def _play(url: str, db: Path, pause: float, stop: threading.Event) -> None:
    cast = Cast.join(url, stop)
    scenes.opening(cast)
    admin = enlist_admin(url, ADMIN_KEY)
    fleet.opening(cast, admin)
    for member in cast.agents.items():
        threading.Thread(target=answer_people, args=member, daemon=True).start()
    story = Story(admin, db.parent, stop)
    with story.staged(pause):
        request = story.ask(subtasks.REQUEST)
        print(f"Watch three scripted bots turn one request into merged code:\n  {url}/tasks/{request}")
        login.run(argparse.Namespace(db=db))
        print("Ctrl-C ends the demo, and deletes its board and its repository.", flush=True)
        cast.pause = pause
        threading.Thread(target=_chatter, args=(cast,), daemon=True).start()
        story.follow(request)
        stop.wait()


def _chatter(cast: Cast) -> None:
    try:
        for number in itertools.count(41):
            scenes.build(cast, number)
            fleet.report(cast, number)
    except (Stopped, BoardError):
        if not cast.stop.is_set():
            raise


sys.exit(main())
