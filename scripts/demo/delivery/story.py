"""The project, its three launchers, and the two requests."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from botboard.client import Board, Json
from scripts.demo import processes
from scripts.demo.cast import Stopped, describe
from scripts.demo.delivery import library, subtasks

SLUG = "durations"
BOTS = ("script-a", "script-b", "script-c")
PURPOSE = "A small Python library. Its repository, checks and merges are real. Its bots and their costs are scripted."
GIT_CONFIG = "[gc]\nauto = 0\n[maintenance]\nauto = false\n"
ROOT = Path(__file__).resolve().parents[3]


class Story:
    def __init__(self, admin: Board, home: Path, stop: threading.Event) -> None:
        self._admin, self._home, self._stop = admin, home, stop
        self._environment = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.defpath, "PYTHONPATH": str(ROOT)}
        self._environment |= {"BOARD": admin.url, "BOT_BOARD_URL": admin.url, "KEEPER_HOST": "demo-box"}

    @contextmanager
    def staged(self, pause: float) -> Iterator[None]:
        project = {"slug": SLUG, "name": "Durations", "purpose": PURPOSE, "repositories": [{"url": self._repository()}]}
        self._admin.request("POST", "/api/projects", body=project)
        self._configure(mode="merge", check=library.CHECK)
        model = [sys.executable, "-m", "scripts.demo.delivery.model", str(pause)]
        with ExitStack() as stack:
            commands = (["-m", "keeper.launcher", "exec", "--name", name, "--watch", SLUG, "--quiet"] for name in BOTS)
            launchers = [
                stack.enter_context(processes.python([*command, "--", *model], self._environment))
                for command in commands
            ]
            self._wait_for(lambda: self._are_standing_by(launchers))
            for name in BOTS:
                self._label(name)
            yield

    def ask(self, request: str) -> str:
        """Its task, once a bot has claimed it."""
        thread = self._admin.say(request, channel=SLUG)["id"]
        self._wait_for(lambda: bool(self._tasks(thread=thread)))
        return f"thread-{thread}"

    def follow(self, task_id: str) -> None:
        """Once that is done, ask for the change that a person reviews."""
        self._wait_for(lambda: self._task(task_id)["status"] == "done")
        self._configure(review="human")
        further = self.ask(subtasks.FURTHER_REQUEST)
        self._wait_for(lambda: (self._task(further)["change"] or {}).get("stage") == "reviewing")
        print(
            f"That is merged. One more change waits for your review:\n  {self._admin.url}/tasks/{further}", flush=True
        )

    def _repository(self) -> str:
        checkout, remote = self._home / SLUG, self._home / f"{SLUG}.git"
        (self._home / ".gitconfig").write_text(GIT_CONFIG)
        for name, text in library.FILES.items():
            (checkout / name).parent.mkdir(parents=True, exist_ok=True)
            (checkout / name).write_text(text)
        git = ["git", "-C", str(checkout), "-c", "user.name=demo-script", "-c", "user.email=demo@botboard.invalid"]
        self._run(*git, "init", "--quiet", "--initial-branch=main")
        self._run(*git, "add", "--all")
        self._run(*git, "commit", "--quiet", "--message=Read a duration of one unit")
        self._run(*git, "clone", "--quiet", "--bare", ".", str(remote))
        return str(remote)

    def _are_standing_by(self, launchers: list[subprocess.Popen[str]]) -> bool:
        if any(launcher.poll() is not None for launcher in launchers):
            raise SystemExit("A launcher of the demo did not start.")
        return {bot["handle"] for bot in self._admin.request("GET", "/api/standbys")["standbys"]} >= set(BOTS)

    def _label(self, name: str) -> None:
        body = json.dumps({"description": describe("plans, builds and reviews under a real launcher")})
        self._run(sys.executable, "-m", "botboard", "api", "PATCH", "/api/me", body, BOT_BOARD_HANDLE=name)

    def _run(self, *command: str, **variables: str) -> None:
        environment = self._environment | variables
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, start_new_session=True, check=True)

    def _configure(self, **delivery: str) -> None:
        self._admin.request("PATCH", f"/api/projects/{SLUG}", body={"delivery": delivery})

    def _tasks(self, **query: int) -> list[Json]:
        return list(self._admin.request("GET", "/api/tasks", query)["tasks"])

    def _task(self, task_id: str) -> Json:
        return dict(self._admin.request("GET", f"/api/tasks/{task_id}")["task"])

    def _wait_for(self, has_happened: Callable[[], bool]) -> None:
        while not has_happened():
            if self._stop.wait(0.2):
                raise Stopped
