"""Carrying out what is wanted of this box's bots. They are processes of their own, and outlive the keeper."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from botboard.client import Board, Json
from botboard.core import private_files
from keeper import harnesses, journal, settings
from keeper.bots import Bot
from keeper.daemon import moving
from keeper.daemon.chores import Chores
from keeper.daemon.logins import Logins
from keeper.daemon.supervision import Order, Seen, Supervision
from keeper.errors import Problem
from keeper.journal import Journal
from keeper.launcher import control
from keeper.settings import Settings

LOG_LINES_SHOWN = 8
MAX_PROBLEM = 3000


class Obstacle(NamedTuple):
    """Why a bot is not as it was asked to be. The board acts on the kind, and shows the text."""

    kind: Literal["held", "stopped_by_hand", "cannot_unpack", "down"]
    text: str


def folder() -> Path:
    return settings.home() / "keeper"


def state_file() -> Path:
    return folder() / "state.json"


class Crew:
    def __init__(self, board: Board, given: Settings, name: str, log: Journal, chores: Chores, logins: Logins) -> None:
        self._board, self._settings, self._name, self._log = board, given, name, log
        self._chores, self._logins = chores, logins
        self._operators = [handle.lower() for handle in given.handles("KEEPER_OPERATORS")]
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._supervisions = remembered()
        self._saved = ""
        self._announced: dict[str, str] = {}
        self._done_transfers: set[tuple[str, str | None]] = set()
        self.obstacles: dict[str, Obstacle] = {}
        # The harness of each bot that waits for a login.
        self.held: list[str] = []

    def tend(self, desired_states: list[Json], *, may_start: bool) -> None:
        self._children = {handle: child for handle, child in self._children.items() if child.poll() is None}
        self.obstacles, self.held = {}, []
        for desired in desired_states:
            try:
                obstacle = self._tend(Bot(desired["handle"]), desired, may_start)
            except (Problem, OSError) as error:
                obstacle = Obstacle("down", f"cannot be run: {error}")
            if obstacle:
                self.obstacles[desired["handle"]] = obstacle._replace(
                    text=self._log.masked(obstacle.text)[:MAX_PROBLEM]
                )
        wanted = {desired["handle"] for desired in desired_states}
        self._supervisions = {handle: own for handle, own in self._supervisions.items() if handle in wanted}
        self._remember()

    def _tend(self, bot: Bot, desired: Json, may_start: bool) -> Obstacle | None:
        if self._operators and desired["set_by"].lower() not in self._operators:
            return Obstacle("down", f"refused: {desired['set_by']} is not among this box's KEEPER_OPERATORS")
        if desired["harness"] not in harnesses.BY_NAME:
            raise Problem(f"this keeper does not know the harness {desired['harness']!r}")
        transfer, supervision = f"move {bot.handle}", self._supervisions.setdefault(bot.handle, Supervision())
        if desired["order"] not in (supervision.order, self._announced.get(bot.handle)):
            self._announced[bot.handle] = desired["order"]
            self._log.say(f"{desired['set_by']} asks for {bot.handle} to {_in_words(desired)}")
            self._chores.forget(transfer)
            self._logins.doubt()
        if desired["fetch"]:
            supervision.order, supervision.phase = desired["order"], "starting" if desired["run"] else "stopped"
            return self._transfer(transfer, bot, desired)
        if self._chores.is_running(transfer):
            return None
        if not desired["move_to"]:
            moving.stay(bot)
        is_running = bot.handle in self._children or bot.pid is not None
        if desired.get("needs_token") and desired["run"] and not (is_running or self._has_transferred(desired)):
            return self._transfer(transfer, bot, desired)
        is_due = supervision.phase == "starting" and not is_running and time.monotonic() >= supervision.time
        seen = Seen(is_running, bot.has("stop"), is_due and may_start and self._logins.allows_start(desired["harness"]))
        order, phase = (
            Order(desired["order"], desired["run"], bool(desired["kill"]), desired["restart"]),
            supervision.phase,
        )
        match supervision.step(order, seen, time.monotonic()):
            case "start":
                self._start(bot, desired)
            case "stop" | "kill" as action:
                self._end(bot, action)
        if phase == "up" != supervision.phase and desired["run"] and not is_running:
            self._log.say(f"{bot.handle} has exited; it is now {supervision.phase.replace('_', ' ')}")
        if desired["move_to"] and not is_running:
            return self._transfer(transfer, bot, desired)
        if desired["move_to"] and supervision.phase == "stopped":
            supervision.phase = "stopping"
        return self._obstacle(bot, desired, supervision)

    def stop_for_now(self) -> list[str]:
        """Each bot that is up stops after its run, to be started again by this keeper or the next. Returns those."""
        up = [own for own in self._supervisions if own in self._children or Bot(own).pid is not None]
        resting = []
        for bot in map(Bot, up):
            supervision = self._supervisions[bot.handle]
            # One that a person has told to stop stays stopped.
            if supervision.phase == "starting" or (supervision.phase == "up" and not bot.has("stop")):
                supervision.phase = "starting"
                self._remember()
                self._end(bot, "stop")
                resting.append(bot.handle)
        return resting

    def is_settling(self) -> bool:
        """Whether a step is due that nothing from outside will announce."""
        return not self.held and any(own.phase in ("starting", "stopping") for own in self._supervisions.values())

    def _obstacle(self, bot: Bot, desired: Json, supervision: Supervision) -> Obstacle | None:
        if supervision.phase == "starting" and self._logins.states.get(desired["harness"]) == "missing":
            self.held.append(desired["harness"])
            return Obstacle("held", f"held: {desired['harness']} not logged in")
        if supervision.phase == "given_up":
            own = journal.last_lines(output_of(bot), LOG_LINES_SHOWN)
            lines = own or journal.last_lines(bot.folder / "log", LOG_LINES_SHOWN)
            return Obstacle("down", "\n".join(["will not stay up", *lines]))
        return (
            Obstacle("stopped_by_hand", "stopped by hand on its box")
            if supervision.phase == "stopped_by_hand"
            else None
        )

    def _start(self, bot: Bot, desired: Json) -> None:
        harness = desired["harness"]
        chosen = [f"--{name}={desired[name]}" for name in ("model", "effort") if desired.get(name) is not None]
        chosen += [] if desired.get("sandbox") is None else ["--sandbox" if desired["sandbox"] else "--no-sandbox"]
        self._log.say(f"starting {bot.handle} with {harness}")
        bot.set("stop", None)
        private_files.write(output_of(bot), b"")
        with output_of(bot).open("ab") as output:
            self._children[bot.handle] = subprocess.Popen(
                [sys.executable, "-m", "keeper.launcher", harness, "--name", bot.handle, "--quiet", *chosen],
                cwd="/",
                env={**self._settings.environment, "BOARD": self._board.url, "KEEPER_HOST": self._name},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def _end(self, bot: Bot, action: str) -> None:
        if bot.pid is None:
            # It has only just been started, and does not listen yet.
            if child := self._children.get(bot.handle):
                child.terminate()
        elif action == "kill":
            self._chores.start(f"kill {bot.handle}", lambda: control.kill(bot))
        elif not bot.has("stop"):
            control.ask_to_stop(bot)

    def _transfer(self, name: str, bot: Bot, desired: Json) -> Obstacle | None:
        is_leaving = bool(desired["move_to"])

        def work() -> None:
            if desired["fetch"] or is_leaving:
                (moving.send if is_leaving else moving.receive)(self._board, bot, self._settings)
            else:
                moving.fetch_token(self._board, bot)
            # The orders that say so may not have come yet.
            self._done_transfers.add((desired["order"], desired["fetch"]))
            self._log.say(f"{bot.handle} has {'left' if is_leaving else 'arrived'}")

        if not (self._chores.is_running(name) or self._has_transferred(desired)):
            self._chores.start(name, work)
        failure = self._chores.failures.get(name)
        if failure and desired["fetch"]:
            return Obstacle("cannot_unpack", f"cannot be unpacked: {failure}")
        return (
            Obstacle("down", f"cannot be {'sent' if is_leaving else 'given a token'}: {failure}") if failure else None
        )

    def _has_transferred(self, desired: Json) -> bool:
        return (desired["order"], desired["fetch"]) in self._done_transfers

    def _remember(self) -> None:
        """Which orders were carried out, so that the next keeper does not repeat them."""
        state = json.dumps({handle: [own.order, own.phase] for handle, own in self._supervisions.items()})
        if state != self._saved:
            with suppress(OSError):
                private_files.write(state_file(), state)
                self._saved = state


def remembered() -> dict[str, Supervision]:
    try:
        saved = json.loads(private_files.read(state_file()))
        return {handle: Supervision(order, phase) for handle, (order, phase) in saved.items()}
    except (ValueError, TypeError, AttributeError):
        return {}


def output_of(bot: Bot) -> Path:
    """What a launcher printed before it had a log, or as it crashed."""
    return folder() / f"{bot.handle}.out"


def _in_words(desired: Json) -> str:
    if desired["move_to"] or desired["fetch"]:
        return f"move to {desired['move_to'] or desired['host']}"
    return "be killed" if desired["kill"] else "restart" if desired["restart"] else "run" if desired["run"] else "stop"
