"""Points on a change's way at which it can be held, so that a fault strikes exactly there."""

import shlex
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

# The last two are in the remote's hooks: before it moves main, and after that but before it answers.
MOMENTS = ("building", "submitted", "checking", "reviewing", "pushing", "pushed")
PATIENCE_SECONDS = 6


def script(folder: Path, moment: str, handle: str) -> str:
    """Shell that holds the first bot to come by. `handle` is a shell word for its name."""
    hold = shlex.quote(str(folder / f"hold-{moment}"))
    return f"if ln -s {handle} {hold}/bot 2>/dev/null; then while [ -L {hold}/bot ]; do sleep 0.02; done; fi"


def reach(moment: str) -> None:
    """For a bot's run."""
    # The shell may be killed a moment before the rest of its run.
    if subprocess.run(["sh", "-c", script(Path.home().parent, moment, '"$BOT_BOARD_HANDLE"')]).returncode:
        raise SystemExit(1)


@contextmanager
def held(folder: Path, moment: str) -> Iterator[tuple[str | None, Callable[[], None]]]:
    """Gives the bot that is held there, if one came, and a way to let it go early."""
    hold, spent = folder / f"hold-{moment}", folder / "spent"

    def release() -> None:
        if hold.exists():
            hold.rename(spent)
            (spent / "bot").unlink(missing_ok=True)
            spent.rmdir()

    hold.mkdir()
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (is_caught := (hold / "bot").is_symlink()) and time.monotonic() < deadline:
            time.sleep(0.01)
        yield (hold / "bot").readlink().name if is_caught else None, release
    finally:
        release()
