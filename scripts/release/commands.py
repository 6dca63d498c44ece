"""Running other programs, and the one error that this package raises."""

import fcntl
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from types import FrameType

TIMEOUT_SECONDS = 1800
TOLD_CHARS = 1500


class Failed(Exception):
    """In words for the operator."""


class Busy(Failed):
    pass


def say(text: str) -> None:
    print(text, flush=True)


def run(*command: str | Path, cwd: Path | None = None, variables: Mapping[str, str] | None = None) -> str:
    # A git hook is told of its repository and index in these, and no git that we start may take them for its own.
    placing = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if name not in placing}
    name = " ".join(Path(word).name for word in command[:4])
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env={**environment, "GIT_TERMINAL_PROMPT": "0", **(variables or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
    except OSError as error:
        raise Failed(f"{command[0]} cannot be run: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise Failed(f"`{name}` took over {TIMEOUT_SECONDS // 60} minutes") from None
    if done.returncode:
        raise Failed(f"`{name}` failed:\n{(done.stdout + done.stderr).strip()[-TOLD_CHARS:]}")
    return (done.stdout or done.stderr).strip()


def ask(*command: str | Path, cwd: Path | None = None) -> str | None:
    """None if the answer is no."""
    try:
        return run(*command, cwd=cwd)
    except Failed:
        return None


@contextmanager
def alone(lock: Path) -> Iterator[None]:
    """A signal ends it by an exception, so that no trial or copy of the data is left behind."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Busy("another release or update is running; wait for it to end") from None
        try:
            with _on_signals(signal.default_int_handler):
                yield
        except KeyboardInterrupt:
            raise Failed("it was told to stop") from None


def uninterrupted() -> AbstractContextManager[None]:
    """For while the board is stopped. SIG_IGN would be passed on to the board."""
    return _on_signals(lambda *_: None)


@contextmanager
def _on_signals(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    heeded = [own for own in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM) if signal.getsignal(own) != signal.SIG_IGN]
    before = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
