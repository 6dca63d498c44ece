"""What bot_board's launcher, `bin/bot`, leaves in a bot's folder: a pid file and no lock, and its own cursor."""

import json
import re
from contextlib import suppress
from pathlib import Path

from botboard.core import private_files

MAX_HELD = 1000

_SHELLS = ("sh", "bash", "dash", "zsh")
# Only it writes the first, and only we the second, so the newer show whose `seen` it is. f06592d left the first there.
_SCRATCH = ("all.json", "inbox.json")
_OURS = ("board", "handover")
_NUMBER = "[1-9][0-9]{0,17}"


def pid(folder: Path) -> int | None:
    """If it still runs. It is a shell script, and a pid that was used again belongs to a process that began later."""
    if not re.fullmatch("[1-9][0-9]{0,8}", written := private_files.read(folder / "pid")):
        return None
    import psutil

    with suppress(psutil.Error, OSError):
        process = psutil.Process(int(written))
        names = [Path(word).name for word in process.cmdline()]
        # A clock that was set since can move a start time, so the script's name counts too.
        is_the_writer = "bot" in names[1:3] or process.create_time() <= (folder / "pid").stat().st_mtime + 1
        if names and names[0] in _SHELLS and is_the_writer:
            return process.pid
    return None


def save_cursor(folder: Path) -> None:
    """In the file `handover`, until the board has it. Our launcher's own `seen` is no cursor."""
    ours, its = _last_written(folder, _OURS), _last_written(folder, _SCRATCH)
    if ours > its:
        return
    if cursor := handover(private_files.read(folder / "seen"), private_files.read(folder / "held")):
        private_files.write(folder / "handover", cursor)
    for name in _SCRATCH:
        (folder / name).unlink(missing_ok=True)


def _last_written(folder: Path, names: tuple[str, ...]) -> int:
    return max((path.stat().st_mtime_ns for name in names if (path := folder / name).exists()), default=-1)


def handover(seen: str, held: str) -> str | None:
    """From the text of its two files. Each line of `held` starts with the id of a message that it put off."""
    if not re.fullmatch(_NUMBER, seen):
        return None
    put_off = sorted(set(map(int, re.findall(rf"^({_NUMBER})\t", held, re.MULTILINE))))
    return json.dumps({"seen": int(seen), "held": put_off[-MAX_HELD:]})
