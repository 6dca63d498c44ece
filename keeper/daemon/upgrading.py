"""A keeper's upgrade: the board's build goes into a virtualenv of its own, beside the one that runs."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple, NoReturn

import psutil

from botboard.client import Board, BoardError, Json
from botboard.core import installs, private_files
from keeper.daemon import crew, moving
from keeper.daemon.chores import Chores
from keeper.errors import Problem
from keeper.journal import Journal
from keeper.settings import Settings

INSTALL_SECONDS = 900
_INSTALLING = "upgrade"


class Record(NamedTuple):
    """What the keepers before and after an upgrade both know of it. Other builds read this file."""

    id: str = ""
    step: str = ""
    problem: str = ""
    folder: str = ""
    # Those that were up, and have to come up again.
    bots: tuple[str, ...] = ()

    @classmethod
    def saved(cls) -> "Record":
        try:
            fields = json.loads(private_files.read(crew.folder() / "upgrade.json"))
            return cls(**{name: fields[name] for name in cls._fields})
        except (ValueError, TypeError, KeyError):
            return cls()

    def save(self) -> None:
        private_files.write(crew.folder() / "upgrade.json", json.dumps(self._asdict()))


def link() -> Path:
    """What the service and the commands lead through. The join script makes it."""
    return Path.home() / ".bot_board" / installs.KEEPER_LINK


def _own_folder() -> Path:
    return Path(sys.prefix).resolve()


def why_not(*, is_ephemeral: bool) -> str:
    if is_ephemeral:
        return "It is ephemeral, so give it a new image."
    if _own_folder().parent != link().with_name(installs.KEEPER_BUILDS).resolve():
        return "It was not installed by a command from Add a box, so upgrade it the way that it was installed."
    return ""


class Upgrade:
    def __init__(self, board: Board, given: Settings, name: str, log: Journal, chores: Chores, obstacle: str) -> None:
        self._board, self._settings, self._name, self._log = board, given, name, log
        self._chores, self._obstacle = chores, obstacle
        self._record = record = Record.saved()
        # The id of an upgrade, and the folder that it was installed in.
        self._installed: tuple[str, Path] | None = None
        if record.step == "trying" and link().resolve() == Path(record.folder):
            self._record = record._replace(step="done")
        elif record.step == "trying" and _own_folder() != Path(record.folder):
            self._record = record._replace(step="failed", problem="It was cut off while the new keeper was on trial.")

    @property
    def progress(self) -> Json | None:
        record = self._record
        return {"id": record.id, "step": record.step, "problem": record.problem} if record.id else None

    @property
    def waits_for_runs(self) -> bool:
        return self._record.step == "waiting"

    def follow(self, order: Json | None) -> None:
        record, is_installing = self._record, self._chores.is_running(_INSTALLING)
        if record.step in ("installing", "waiting") and (order is None or order["id"] != record.id):
            self._log.say("the upgrade is called off")
            self._record = Record()
        elif order and order["id"] != record.id and record.step != "trying" and not is_installing:
            self._begin(order)
        elif record.step == "installing" and not is_installing:
            if self._installed and self._installed[0] == record.id:
                self._record = record._replace(step="waiting", folder=str(self._installed[1]))
            else:
                self._fail(f"It could not be installed: {self._chores.failures.get(_INSTALLING)}")

    def go_on_trial(self, bots: list[str], *, is_quiet: bool) -> NoReturn:
        """This process becomes the judge. It keeps its id, so a service manager sees no exit."""
        self._record._replace(step="trying", bots=tuple(bots)).save()
        self._log.say(f"trying the keeper in {self._record.folder}")
        variables = {**self._settings.environment, "BOT_CONFIG": str(self._settings.path)}
        os.chdir("/")
        os.execve(sys.executable, [sys.executable, "-m", "keeper.daemon.trial", *["--quiet"] * is_quiet], variables)

    def _begin(self, order: Json) -> None:
        self._record = Record(order["id"], "installing")
        self._log.say(f"{order['asked_by']} asks for an upgrade")
        operators = [handle.lower() for handle in self._settings.handles("KEEPER_OPERATORS")]
        if operators and order["asked_by"].lower() not in operators:
            self._fail(f"Refused: {order['asked_by']} is not among this box's KEEPER_OPERATORS.")
        elif self._obstacle:
            self._fail(self._obstacle)
        else:
            self._chores.forget(_INSTALLING)
            self._chores.start(_INSTALLING, lambda: self._install(order))

    def _fail(self, problem: str) -> None:
        self._log.say(f"the upgrade failed. {problem}")
        self._record = self._record._replace(step="failed", problem=self._log.masked(problem)[: crew.MAX_PROBLEM])

    def _install(self, order: Json) -> None:
        builds = _own_folder().parent
        _remove_unused(builds)
        folder = Path(tempfile.mkdtemp(prefix="build.", dir=builds))
        wheel = folder / f"botboard-{order['version']}-py3-none-any.whl"
        try:
            path = f"/api/fleet/hosts/{self._name}/package"
            with moving.transfer(self._board, "GET", path) as reply, wheel.open("wb") as file:
                shutil.copyfileobj(reply, file)
            _run("venv", sys.executable, folder)
            _run("pip", folder / "bin/python", "--disable-pip-version-check", "--quiet", "install", wheel)
            wheel.unlink()
        except (Problem, BoardError, OSError):
            shutil.rmtree(folder, ignore_errors=True)
            raise
        self._installed = order["id"], folder


def _run(module: str, python: str | Path, *words: str | Path) -> None:
    try:
        done = subprocess.run(
            [python, "-m", module, *words],
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=INSTALL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Problem(f"{module} took over {INSTALL_SECONDS} seconds") from None
    if done.returncode:
        raise Problem(f"{module} failed\n{(done.stderr or done.stdout).strip()[-2000:]}")


def _remove_unused(builds: Path) -> None:
    """What was started by hand may still run from an earlier one: a bot, `routines run`, or a board."""
    commands = filter(None, (process.info["cmdline"] for process in psutil.process_iter(["cmdline"])))
    pythons = {Path(command[0]) for command in commands}
    used = {_own_folder(), link().resolve(), *(Path(os.path.realpath(own.parent.parent)) for own in pythons)}
    for folder in set(builds.iterdir()) - used:
        shutil.rmtree(folder, ignore_errors=True)
