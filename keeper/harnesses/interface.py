"""What the launcher needs of a coding CLI: a command line, and a reading of what it printed."""

import json
import re
import shutil
import subprocess
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from botboard.cli.connect import hooks
from botboard.core import private_files
from botboard.core.runs import Reported
from keeper.errors import Problem
from keeper.harnesses.result import OUTAGE, Result

Login = Literal["ok", "missing", "unknown"]
Event = dict[str, Any]

LOGIN_CHECK_SECONDS = 20


@dataclass(frozen=True, slots=True)
class Call:
    # The session to resume, if there is one.
    session: str | None
    # Outside the working directory, and to be written too: git's own folders, and the checkouts beside it.
    writable: list[Path]
    scratch: Path
    model: str | None = None
    effort: str | None = None
    # Outside the working directory, and only to be read.
    readable: Sequence[Path] = ()
    # For a new session, where the CLI lets its id be chosen.
    new_session: str = field(default_factory=lambda: str(uuid.uuid4()))


class Hooking(NamedTuple):
    flags: Sequence[str] = ()
    variables: Mapping[str, str] = {}


class StateFolder(NamedTuple):
    """Where a CLI keeps its settings, its login and its sessions. A confined bot has one of its own."""

    in_home: str
    # That moves it elsewhere.
    variable: str = ""
    # The files in it that are copied from the user's.
    settings: tuple[str, ...] = ()
    login: str = ""


class Harness(ABC):
    name: ClassVar[str]
    # What its bots register as.
    kind: ClassVar[str]
    npm_package: ClassVar[str] = ""
    default_flags: ClassVar[str] = ""
    # In place of those inside a sandbox, if they differ.
    confined_flags: ClassVar[str] = ""
    state: ClassVar[tuple[StateFolder, ...]] = ()
    # A pattern for the names of its settings and its provider's keys.
    variables: ClassVar[str] = ""
    # What it prints on stderr when it gives up before any event.
    early_failures: ClassVar[Mapping[str, Reported]] = {}
    # The spellings of its flags for these, the first being the one that is passed.
    model_flags: ClassVar[tuple[str, ...]] = ("--model", "-m")
    effort_flags: ClassVar[tuple[str, ...]] = ()
    # How long it may take to exit once it has reported its result.
    grace_seconds: ClassVar[float] = 5
    # How long it may print nothing, with no tool running. 0 is for ever.
    stall_seconds: ClassVar[float] = 600

    def __init__(self, flags: list[str]) -> None:
        self.flags = flags

    @property
    def program(self) -> str:
        return self.name

    @abstractmethod
    def command(self, call: Call) -> list[str]: ...

    @abstractmethod
    def read(self, event: Event, result: Result) -> None:
        """Note one line of its output that is a JSON object."""

    def begin(self, call: Call, result: Result) -> None:  # noqa: B027
        """Before each run."""

    def read_line(self, line: str, result: Result) -> None:
        event = None
        if line.lstrip().startswith("{"):
            with suppress(ValueError, RecursionError):
                event = json.loads(line)
        if isinstance(event, dict) and self._is_event(event):
            self.read(event, result)
        elif line.strip():
            self._read_text(line, result)

    def read_error_line(self, line: str, result: Result) -> None:  # noqa: B027
        """A CLI's own stderr is chatter, and only its end is kept, for a failure."""

    def _is_event(self, event: Event) -> bool:
        return True

    def _read_text(self, line: str, result: Result) -> None:
        result.note(line)

    def conclude(self, call: Call, result: Result, exit_code: int, stderr: str) -> None:
        """A result that it reported stands, however it exits."""
        if result.outcome is None or (result.outcome == "ok" and exit_code and not result.is_final):
            early = (outcome for words, outcome in self.early_failures.items() if words in stderr)
            result.outcome = next(early, "failed") if result.outcome is None else "failed"
            ending = f"{self.program} exited with {exit_code}" + ("" if exit_code else " and no result")
            result.detail = f"{ending}: {stderr.strip()[-600:]}".removesuffix(": ")
            if result.outcome == "failed" and self.npm_package and re.search(OUTAGE, result.detail, re.IGNORECASE):
                result.outcome = "unavailable"
        elif result.outcome == "ok" and result.denied_tools and not result.has_had_effect:
            tools = ", ".join(sorted(result.denied_tools))
            result.outcome, result.detail = "denied", f"it was refused {tools}; see BOT_{self.name.upper()}_FLAGS"
        elif result.outcome == "ok" and not result.has_acted:
            # This is how Gemini ends when its context would overflow.
            result.outcome = "context_full" if call.session else "failed"
            result.detail = f"{self.program} ended with nothing said or done"

    def flags_for(self, call: Call) -> list[str]:
        """The user's flags, with a model or an effort that was chosen in place of theirs."""
        flags = self.flags
        for spellings, chosen in ((self.model_flags, call.model), (self.effort_flags, call.effort)):
            if spellings and chosen:
                pairs = zip(["", *flags], flags, strict=False)
                flags = [
                    word for before, word in pairs if before not in spellings and word.split("=")[0] not in spellings
                ]
                flags += [spellings[0], chosen]
        return flags

    def hook_in(self, call: Call, environment: Mapping[str, str]) -> Hooking | None:
        """Have this run call `botboard hook`, with none of the user's files changed. None if that cannot be done."""
        return None

    def _hooks_file(self, call: Call, name: str) -> Path:
        private_files.write(call.scratch / name, hooks.settings(self.name, hooks.program(), None))
        return call.scratch / name

    def escape(self, prompt: str, directory: Path) -> str:
        """Keep the CLI itself from acting on anything in the text."""
        return prompt

    def variable_names(self, environment: Mapping[str, str]) -> str:
        """A pattern for those that it is given inside a sandbox."""
        return self.variables

    def confined_variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        """For what it would read from a file that is not there inside."""
        return {}

    def check_setup(self, environment: Mapping[str, str]) -> None:
        if shutil.which(self.program, path=environment.get("PATH")) is None:
            remedy = f"install it with `npm install -g {self.npm_package}`" if self.npm_package else "check its name"
            raise Problem(f"{self.program} is not on PATH; {remedy}, or add its folder to PATH")

    def login(self, environment: Mapping[str, str]) -> Login:
        """Only a definite "not logged in" is `missing`."""
        return "unknown"


def ask_status(command: list[str], environment: Mapping[str, str]) -> subprocess.CompletedProcess[str] | None:
    try:
        return subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=LOGIN_CHECK_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None


def at(value: Any, *path: str) -> Any:
    """What is at this path in JSON of any shape, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def number(value: Any, *path: str) -> float:
    found = at(value, *path)
    return found if isinstance(found, int | float) and 0 <= found < 10**12 else 0


def each(value: Any, *path: str) -> list[Any]:
    found = at(value, *path)
    return found if isinstance(found, list) else []
