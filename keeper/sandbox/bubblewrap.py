"""A box's sandbox: whether it can be had, what it always shows and hides, and the command that enters it."""

import os
import pwd
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from keeper import settings
from keeper.bots import Bot
from keeper.errors import Problem
from keeper.sandbox import mounts, programs, sockets
from keeper.sandbox.mounts import Mount
from keeper.settings import Settings

# It exists only inside.
INSIDE = Path("/run/botboard")
PROBE_SECONDS = 20

_APART = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-cgroup-try", "--die-with-parent")


def obstacle(given: Settings) -> str | None:
    """Why this user on this box cannot have a sandbox, found by starting one."""
    if sys.platform != "linux":
        return "it needs Linux; on macOS there is only each CLI's own sandbox"
    if os.geteuid() == 0:
        return "it cannot confine root; run the bot as an ordinary user"
    try:
        sandbox = Sandbox(given)
        command = sandbox.for_work(["true"], Path("/"), sandbox.surroundings([]))
        tried = sockets.without_abstract_sockets(
            lambda: subprocess.run(
                command, env={"PATH": os.defpath}, capture_output=True, errors="replace", timeout=PROBE_SECONDS
            )
        )
    except (Problem, OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if not tried.returncode:
        return None
    return (
        f"bubblewrap cannot start here ({' '.join(tried.stderr.split())[:200]}). It needs unprivileged user"
        " namespaces, which a container, AppArmor or a sysctl may forbid"
    )


def complaints(given: Settings) -> list[str]:
    """A path that is missing is no obstacle, since one config file may serve boxes with different tools."""
    missing = [typed for typed in given.words("BOT_SANDBOX_READ") if not settings.absolute(typed).exists()]
    return [f"BOT_SANDBOX_READ lists {typed}, which does not exist; put spaces between paths" for typed in missing]


class Sandbox:
    """One is made for each turn, so that it knows of the bots that have come since."""

    def __init__(self, given: Settings) -> None:
        self._given = given
        self.search_path = given.in_file.get("PATH") or given.environment.get("PATH", os.defpath)

    def for_work(self, command: Sequence[str], directory: Path, seen: Iterable[Mount], *options: str) -> list[str]:
        """bubblewrap is deaf to SIGTERM, or its end would kill the command before that could tidy up."""
        env = str(self.program("env", "install coreutils"))
        entering = self._entering(
            directory, ["--proc", "/proc", "--dev", "/dev", *options], [Mount(Path("/var/tmp")), *seen]
        )
        return [env, "--ignore-signal=TERM", *entering, "--", env, "--default-signal=TERM", *command]

    def for_git(self, seen: Iterable[Mount]) -> list[str]:
        """What goes before `git`. As process 1, its end comes only after that of all that it started."""
        devices = [mounts.readable(Path("/dev", name)) for name in ("null", "urandom")]
        entering = self._entering(Path("/"), [], [*self._for_git, *devices, Mount(Path("/tmp")), *seen])
        return [*entering, "--unshare-net", "--as-pid-1", "--", str(self.program("git", "install git").resolve())]

    def surroundings(self, more: Iterable[Path]) -> list[Mount]:
        always = (*programs.SYSTEM, *programs.MORE_OF_THE_SYSTEM, *programs.of_botboard())
        return mounts.shown([*always, *self._listed, *more], self._hidden)

    def program(self, name: str, remedy: str) -> Path:
        if found := programs.find(name, self.search_path):
            return found
        raise Problem(f"{name} is not on PATH; {remedy}")

    def variables_for_git(self, environment: Mapping[str, str]) -> dict[str, str]:
        names = ("GIT_AUTHOR_", "GIT_COMMITTER_", "BOT_BOARD_HANDLE", "BOT_TASK", "TZ")
        return {name: value for name, value in environment.items() if name.startswith(names)} | {
            "PATH": self.search_path
        }

    def _entering(self, directory: Path, options: list[str], seen: list[Mount]) -> list[str]:
        bwrap = self.program("bwrap", "install bubblewrap, as with `apt install bubblewrap`")
        own = [*options, *mounts.arguments(seen), "--remount-ro", "/"]
        return [str(bwrap), *_APART, *own, "--chdir", str(directory)]

    @cached_property
    def _for_git(self) -> list[Mount]:
        return mounts.shown([*programs.SYSTEM, *programs.install_of(self.program("git", "install git"))], self._hidden)

    @cached_property
    def _listed(self) -> list[Path]:
        listed = list(map(settings.absolute, self._given.words("BOT_SANDBOX_READ")))
        for path in listed:
            if Path.home().resolve().is_relative_to(path.resolve()):
                raise Problem(f"BOT_SANDBOX_READ lists {path}, which holds the whole home folder; name parts of it")
            if any(path.resolve().is_relative_to(own.resolve()) for own in _botboards_own()):
                raise Problem(f"BOT_SANDBOX_READ lists {path}, which is among the tokens, workspaces and board's files")
            if path.resolve().parts[1] == "proc" or path.resolve() in (Path("/tmp"), Path("/run")):
                raise Problem(f"BOT_SANDBOX_READ lists {path}, of which a sandbox has its own")
        return listed

    @cached_property
    def _hidden(self) -> set[Path]:
        """They are out of sight anyway, unless they lie in a folder of the system's or in one that is listed."""
        given, bots = self._given, Bot.all()
        named = (given.get(name) for name in ("XDG_RUNTIME_DIR", "SSH_AUTH_SOCK", "KEEPER_ENV_FILE"))
        databases = (given.get("BOT_BOARD_DB"), *(bot.get("board_database") for bot in bots))
        homes = (Path.home(), *(Path(user.pw_dir) for user in _own_account()))
        paths = (
            *homes,
            *(part for own in _botboards_own() for part in (own, *(own.glob("*") if own.name[0] == "." else ()))),
            given.path,
            given.pool,
            *(bot.root for bot in bots if bot.root.is_absolute()),
            *map(Path, filter(None, named)),
            *(Path(line) for bot in bots for line in bot.lines("board_files")),
        )
        beside = (Path(f"{settings.absolute(own).resolve()}*") for own in filter(None, databases))
        return {*(path.resolve() for path in set(paths)), *beside}


def _botboards_own() -> tuple[Path, Path]:
    return settings.home(), Path.home() / ".bot_board"


def _own_account() -> list[pwd.struct_passwd]:
    """A container's user may have none."""
    try:
        return [pwd.getpwuid(os.getuid())]
    except KeyError:
        return []
