"""Asking git, which may never ask back."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from keeper.errors import Problem

QUIET = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
TIMEOUT_SECONDS = 300
# Not those of a crash, which damaged files can cause.
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Killed(Problem):
    """It gave no answer, which is not a no."""


def run(
    directory: Path,
    *arguments: str | Path,
    environment: Mapping[str, str] = os.environ,
    timeout: float = TIMEOUT_SECONDS,
    lock: int | None = None,
    program: Sequence[str] = ("git",),
) -> str:
    """`lock` is of an empty file. As git's input it is held until git ends, and by no daemon that git starts."""
    try:
        result = subprocess.run(
            [*program, "-C", directory, *arguments],
            env={**environment, **QUIET},
            stdin=subprocess.DEVNULL if lock is None else lock,
            capture_output=True,
            timeout=timeout,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise Problem("git is not installed, or not on PATH; install it") from None
    except subprocess.TimeoutExpired:
        raise Killed(f"git {arguments[0]} took over {timeout:g} seconds") from None
    # bubblewrap reports a signal as a shell does.
    if -result.returncode in _FROM_OUTSIDE or (len(program) > 1 and result.returncode - 128 in _FROM_OUTSIDE):
        raise Killed(f"git {arguments[0]} was killed")
    # Not as text, which would turn a lone carriage return into the end of a line.
    output, errors = (own.decode(errors="surrogateescape") for own in (result.stdout, result.stderr))
    if result.returncode and errors.startswith("bwrap: "):
        raise Killed(f"git {arguments[0]} could not be confined: {errors.strip()[-1000:]}")
    if result.returncode:
        raise Problem(f"git {arguments[0]} failed: {' '.join((errors or output).split())[-1000:]}")
    return output.strip()


def ask(
    directory: Path, *arguments: str | Path, environment: Mapping[str, str] = os.environ, lock: int | None = None
) -> str | None:
    """None if the answer is no."""
    try:
        return run(directory, *arguments, environment=environment, lock=lock)
    except Killed:
        raise
    except Problem:
        return None


def changed_paths(directory: Path, *options: str) -> list[str]:
    return changed_by(partial(run, directory), *options)


def changed_by(git: Callable[..., str], *options: str) -> list[str]:
    """All that differs from HEAD or is new, and is not ignored."""
    listed = git("status", "--porcelain", "-z", "--branch", "--no-renames", "--untracked-files=all", *options)
    return [entry[3:] for entry in listed.split("\0")[1:] if entry]


def identity(directory: Path, handle: str, environment: Mapping[str, str], *, is_whole: bool = False) -> dict[str, str]:
    """Variables for whatever part of an identity the box lacks. A sandbox lacks it all."""
    configured = ask(directory, "config", "--get-regexp", r"^user\.(name|email)$", environment=environment) or ""
    own = {"NAME": handle, "EMAIL": f"{handle}@botboard.invalid"}
    missing = {part: value for part, value in own.items() if f"user.{part.lower()} " not in configured}
    if is_whole:
        missing |= {line[5:].partition(" ")[0].upper(): line.partition(" ")[2] for line in configured.splitlines()}
    wanted = {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER") for part, value in missing.items()}
    return {name: value for name, value in wanted.items() if name not in environment}


def with_index(git_dir: Path, name: str) -> dict[str, str]:
    return {"GIT_INDEX_FILE": str(git_dir / name)} if name else {}
