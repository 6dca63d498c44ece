"""The system under test, and what its admin does: set it up, and afterwards see to what needs a person."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType

import psutil

from botboard.client import Board, BoardError, Json
from scripts.release.targets import free_port
from scripts.soak import harness, processes
from scripts.soak.ledger import Ledger, Life, Post, Shown, TaskWrite, Word
from scripts.soak.processes import Service
from scripts.soak.proxy import Proxy

BOTS = {"ada": "box-1", "bea": "box-1", "cal": "box-2", "dov": "box-2"}
ROUTINES = 2
PATIENCE_SECONDS = 120
LEASE_SECONDS = 4
# Every bot may be resting after an outage, for 10 s and then 20.
LONG_RUN_PATIENCE_SECONDS = 25
# Always finds work, and counts, so that a job that is fired twice or forgotten shows.
CHECK = """n=$((${ROUTINE_WATERMARK:-0} + 1)); echo "{\\"work\\": true, \\"found\\": \\"$n\\", \\"watermark\\": $n}\""""


class Fleet:
    def __init__(self, folder: Path, seed: int, ledger: Ledger, model: ModuleType) -> None:
        """`model` is what its bots run in place of a coding CLI."""
        self.folder, self.database, self._ledger = folder, folder / "board" / "botboard.db", ledger
        port, self._key = free_port(), os.urandom(16).hex()
        self.proxy = Proxy(port, seed, set(BOTS.values()))
        self.admin = Board(f"127.0.0.1:{port}", None, None, None, patience=PATIENCE_SECONDS)
        self.admin.token = None
        serve = [sys.executable, "-m", "botboard", "serve", f"--db={self.database}", f"--port={port}"]
        settings = {"BOT_BOARD_ROUTINES": "1", "BOT_BOARD_PROJECT_ADMIN_KEY": self._key}
        settings["BOT_BOARD_TURN_LEASE"] = str(LEASE_SECONDS)
        self.board = Service(folder / "board", serve, settings)
        # IS_SANDBOX lets the soak run as root, where Claude Code's default flags are refused.
        self.keepers = {
            box: Service(folder / box, ["keeper", "run"], {"BOARD": url, "IS_SANDBOX": "1", "KEEPER_HOST": box})
            for box, url in self.proxy.urls.items()
            if box in BOTS.values()
        }
        processes.install_harness(folder, model)

    def start(self) -> None:
        self.board.start()
        self.admin.join("admin", "human")
        self.ask("POST", "/api/projects/access", key=self._key)
        # These bots take more turns in a minute than that allows in an hour.
        self.ask("PUT", "/api/budgets", scope="bot", subject="*", period="hour")
        for keeper in self.keepers.values():
            keeper.start()
        self.until("the keepers reported", lambda: len(self.ask("GET", "/api/fleet")["hosts"]) == len(self.keepers))
        for box in self.keepers:
            self.ask("POST", f"/api/fleet/hosts/{box}/approve")
        for handle in BOTS:
            self.order(handle, run=True)
        self.until("the bots stood by", lambda: self._states() == dict.fromkeys(BOTS, "waiting"))

    def start_routines(self) -> None:
        for number in range(ROUTINES):
            definition = {"name": f"count-{number}", "channel": "help", "check": CHECK, "prompt": "Finish this."}
            routine = self.ask("POST", "/api/routines", every=2, **definition)
            self.ask("POST", f"/api/routines/{routine['id']}/enable")

    def launcher(self, handle: str) -> psutil.Process | None:
        return processes.launcher(self.folder / BOTS[handle], handle)

    def long_lived(self) -> dict[str, psutil.Process]:
        found: dict[str, psutil.Process] = {"the board": self.board.process}
        found |= {f"the keeper of {box}": keeper.process for box, keeper in sorted(self.keepers.items())}
        return found | {f"{handle}'s launcher": process for handle in BOTS if (process := self.launcher(handle))}

    @contextmanager
    def long_run(self) -> Iterator[Callable[[], list[str]]]:
        """Asks for work whose every run lasts until this ends. What it gives names the bots of those runs so far."""
        hold = self.folder / f"{harness.HOLD}{os.urandom(8).hex()}"
        hold.touch()
        try:
            self.admin.say(f"somebody take {hold.name}", "help")
            with suppress(TimeoutError):
                self.until("a long run began", lambda: bool(hold.read_text()), LONG_RUN_PATIENCE_SECONDS)
            yield lambda: hold.read_text().split()
        finally:
            hold.unlink()

    def recover(self) -> None:
        """A keeper gives a bot up after five quick deaths, and says so."""

        def are_all_up() -> bool:
            states = self._states()
            for handle in (handle for handle, state in states.items() if state == "down"):
                self._ledger.tally["bots that were given up, and that the admin started again"] += 1
                self.order(handle, run=True)
            return all(states[handle] in ("waiting", "running") and self.launcher(handle) for handle in BOTS)

        self.until("the bots came back", are_all_up)

    def finish_work(self) -> None:
        """What is still undone when this gives up is for the checker to name."""

        def is_all_done() -> bool:
            for item in self.ask("GET", "/api/attention")["items"]:
                if item["kind"] == "request" and "retry" in item["actions"]:
                    self._ledger.tally["messages that were set aside, and that the admin sent again"] += 1
                    self.ask("POST", item["actions"]["retry"].split()[-1])
            turn = self.ask("GET", "/api/turns")["turns"][:1]
            is_idle = {bot["state"] for bot in self.ask("GET", "/api/standbys")["standbys"]} == {"waiting"}
            time.sleep(1)
            return is_idle and self.ask("GET", "/api/turns")["turns"][:1] == turn and self._are_calls_handled()

        for routine in self.ask("GET", "/api/routines")["routines"]:
            if routine["state"] != "enabled":
                self._ledger.surprises.append(f"the routine {routine['name']} is {routine['state']}")
            self.ask("POST", f"/api/routines/{routine['id']}/pause")
        with suppress(TimeoutError):
            self.until("the work was done", is_all_done)

    def stop(self) -> None:
        for handle in BOTS:
            self.order(handle, run=False)
        with suppress(TimeoutError):
            self.until("the bots stopped", lambda: not any(map(self.launcher, BOTS)))
        for service in (*self.keepers.values(), self.board):
            service.process.terminate()
            with suppress(psutil.TimeoutExpired):
                service.process.wait(10)

    def read_notes(self) -> None:
        ledger = self._ledger
        lives: dict[int, Life] = {}
        for path in self.folder.glob(f"*/{harness.NOTES}"):
            for kind, *fields in map(json.loads, path.read_text().splitlines()):
                match kind:
                    case "post":
                        ledger.posts.append(Post(*fields))
                    case "task_write":
                        ledger.task_writes.append(TaskWrite(*fields))
                    case "shown":
                        ledger.shown.append(Shown(*fields))
                    case "submitted" | "approved":
                        (ledger.submitted if kind == "submitted" else ledger.approved).append(Word(*fields))
                    case "alive":
                        at, turn, threads = fields
                        lives[turn] = lives.get(turn, Life(at, at, turn, threads))._replace(ended=at)
                    case _:
                        ledger.surprises.extend(fields)
        ledger.lives = sorted(lives.values())
        for log in self.folder.glob("**/log"):
            if "Traceback" in log.read_text(errors="replace"):
                ledger.surprises.append(f"a traceback is in {log}")

    def _are_calls_handled(self) -> bool:
        newest = [post for post in self._ledger.posts if post.to in BOTS][-50:]
        return all(
            delivery["state"] == "handled"
            for post in newest
            for delivery in self.ask("GET", f"/api/messages/{post.id}/deliveries")["deliveries"]
        )

    def ask(self, method: str, path: str, **body: object) -> Json:
        return self.admin.request(method, path, body=None if method == "GET" else body)

    def order(self, handle: str, *, run: bool) -> None:
        self.ask("PUT", f"/api/fleet/bots/{handle}", host=BOTS[handle], run=run, harness="claude")

    def _states(self) -> dict[str, str]:
        hosts = self.ask("GET", "/api/fleet")["hosts"]
        return {bot["handle"]: bot["state"]["state"] for host in hosts for bot in host["bots"]}

    def until(self, what: str, condition: Callable[[], bool], seconds: float = PATIENCE_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(BoardError):
                if condition():
                    return
            time.sleep(0.2)
        raise TimeoutError(f"{seconds} s went by before {what}")
