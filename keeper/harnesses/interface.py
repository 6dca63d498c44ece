"""What the launcher needs of a coding CLI: a command line, and a reading of what it printed."""

import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from botboard.cli.connect import hooks
from botboard.core import private_files
from keeper.errors import Problem

Outcome = Literal["ok", "logged_out", "limited", "session_lost", "context_full", "timed_out", "failed", "killed"]
Login = Literal["ok", "missing", "unknown"]
Event = dict[str, Any]

LOGIN_CHECK_SECONDS = 20

# For the words of an error that the CLI itself reports. What the model wrote is never matched against these.
_CAUSES: tuple[tuple[Outcome, str], ...] = (
    ("context_full", r"prompt is too long|context.(window|length)|maximum (context|number of tokens)|too many tokens"),
    (
        "logged_out",
        r"status:? 401|not logged in|unauthori[sz]ed|failed to authenticate|api key (is )?(not valid|missing)",
    ),
    ("limited", r"status:? (429|503|529)|(usage|rate|session|weekly|hour).limit|quota|too many requests|overloaded"),
)
_STATUSES: dict[object, Outcome] = {401: "logged_out", 429: "limited", 503: "limited", 529: "limited"}


@dataclass(frozen=True, slots=True)
class Call:
    # The session to resume, if there is one.
    session: str | None
    # Outside the working directory, and to be written too: git's own folders, and the checkouts beside it.
    writable: list[Path]
    scratch: Path


class Hooking(NamedTuple):
    flags: Sequence[str] = ()
    variables: Mapping[str, str] = {}


@dataclass(slots=True)
class Result:
    # None until the CLI has said how the run ended.
    outcome: Outcome | None = None
    detail: str = ""
    session: str | None = None
    resets_at: float | None = None
    last_words: str = ""
    # Figures of this run, and figures that the CLI only gives for the whole session.
    usage: dict[str, float] = field(default_factory=dict)
    totals: dict[str, float] = field(default_factory=dict)
    # The CLI is still trying, and will not succeed.
    is_hopeless: bool = False

    def fail(self, message: object, status: object = None) -> None:
        self.detail = str(message or "")
        by_words = (outcome for outcome, pattern in _CAUSES if re.search(pattern, self.detail, re.IGNORECASE))
        self.outcome = _STATUSES.get(str(status).isdigit() and int(str(status))) or next(by_words, "failed")

    def add(self, **figures: float) -> None:
        for name, value in figures.items():
            self.usage[name] = self.usage.get(name, 0) + value


class Harness(ABC):
    name: ClassVar[str]
    # What its bots register as.
    kind: ClassVar[str]
    npm_package: ClassVar[str] = ""
    default_flags: ClassVar[str] = ""
    # What it prints on stderr when it gives up before any event.
    early_failures: ClassVar[Mapping[str, Outcome]] = {}

    def __init__(self, flags: list[str]) -> None:
        self.flags = flags

    @property
    def program(self) -> str:
        return self.name

    @abstractmethod
    def command(self, call: Call) -> list[str]: ...

    @abstractmethod
    def read(self, event: Event, result: Result) -> None:
        """Note one line of its output."""

    def conclude(self, call: Call, result: Result, exit_code: int, stderr: str) -> None:
        if result.outcome is None or (result.outcome == "ok" and exit_code):
            early = (outcome for words, outcome in self.early_failures.items() if words in stderr)
            result.outcome = next(early, "failed") if result.outcome is None else "failed"
            ending = f"{self.program} exited with {exit_code}" + ("" if exit_code else " and no result")
            result.detail = f"{ending}: {stderr.strip()[-600:]}".removesuffix(": ")

    def hook_in(self, call: Call, environment: Mapping[str, str]) -> Hooking | None:
        """Have this run call `botboard hook`, with none of the user's files changed. None if that cannot be done."""
        return None

    def _hooks_file(self, call: Call, name: str) -> Path:
        private_files.write(call.scratch / name, hooks.settings(self.name, hooks.program(), None))
        return call.scratch / name

    def escape(self, prompt: str, directory: Path) -> str:
        """Keep the CLI itself from acting on anything in the text."""
        return prompt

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
