import argparse
import itertools
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading

from botboard.cli import login
from botboard.client import BoardError
from scripts.demo import fleet, scenes
from scripts.demo.cast import Cast, Stopped, answer_people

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
        db = f"{home}/demo.db"
        command = [sys.executable, "-m", "botboard", "serve", "--db", db, "--port", options.port]
        environment = {
            "HOME": home,
            "PATH": os.defpath,
            "BOT_BOARD_NAME": "botboard demo",
            "BOT_BOARD_PROJECT_ADMIN_KEY": ADMIN_KEY,
        }
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                serving = re.search(r"http://\S+", server.stdout.readline() if server.stdout else "")
                if not serving:
                    return 1
                _play(serving[0], db, options.pause, stop)
            except (Stopped, BoardError):
                if not stop.is_set():
                    raise
            finally:
                server.terminate()
    return 0


def _play(url: str, db: str, pause: float, stop: threading.Event) -> None:
    cast = Cast.join(url, stop)
    thread = scenes.opening(cast)
    fleet.opening(cast, ADMIN_KEY)
    for member in cast.agents.items():
        threading.Thread(target=answer_people, args=member, daemon=True).start()
    print(f"Scripted agents are at work on {url}/t/{thread}\nCtrl-C ends the demo and deletes its board.")
    login.run(argparse.Namespace(db=db))
    sys.stdout.flush()
    cast.pause = pause
    for number in itertools.count(41):
        scenes.build(cast, number)
        fleet.report(cast, number)


sys.exit(main())
