"""Runs one command, and ends it and everything that it started once it exits or its parent is gone.

    python -m botboard.core.warden LIFELINE_FD DIRECTORY COMMAND...

The parent holds the other end of the lifeline, which closes however the parent dies. It is sent the command's process
group. It may send lines with a monotonic time and a time of day, and the command is suspended while either has passed.
"""

import ctypes
import math
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

# In the environment of all that a run starts, for where orphans cannot be adopted.
MARK = "BOT_RUN"
GRACE_SECONDS = 2
LOOK_SECONDS = 0.1
CANNOT_START = 127

_IS_LINUX = sys.platform == "linux"
_SET_PARENT_DEATH_SIGNAL, _SET_CHILD_SUBREAPER = 1, 36


def end_all(mark: str | None, *, children: bool = False, group: int = 0, grace: float = GRACE_SECONDS) -> None:
    """SIGTERM, and SIGKILL for what is left after the grace. Looks again until it finds none, as they may fork."""
    deadline = time.monotonic() + grace
    asked: set[int] = set()
    while time.monotonic() < deadline + 2 * GRACE_SECONDS:
        is_late, left = time.monotonic() >= deadline, _find(mark, children, group)
        for target in left:
            if is_late or target not in asked:
                _send(target, signal.SIGKILL if is_late else signal.SIGTERM)
        if not left:
            return
        asked.update(left)
        time.sleep(0.02)


def _find(mark: str | None, children: bool, group: int) -> list[int]:
    """What to signal. The process group, as its negative, is all that there is where processes cannot be listed.

    Parents come first, since a shell that saw its child end would go on to its next command.
    """
    import psutil

    def is_marked(process: psutil.Process) -> bool:
        return bool(mark) and process.uids().real == os.getuid() and process.environ().get(MARK) == mark

    found = []
    try:
        own = set(psutil.Process().children(recursive=True)) if children else set()
        for process in psutil.process_iter() if mark else own:
            with suppress(psutil.Error, ProcessLookupError):
                is_ours = process in own or (group and os.getpgid(process.pid) == group) or is_marked(process)
                if is_ours and process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                    found.append((process.create_time(), process.pid))
    except (psutil.Error, OSError):
        return [-group] if group and _send(-group, 0) else []
    return [pid for _, pid in sorted(found)]


def _send(target: int, number: int) -> bool:
    try:
        os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _follow_lease(lifeline: int, group: int, find: Callable[[], list[int]]) -> float:
    """Until the lifeline closes. Returns the seconds that are left of the lease then."""
    monotonic = wall = math.inf
    suspended: set[int] = set()
    while True:
        if time.monotonic() < monotonic and time.time() < wall:
            while suspended:
                _send(suspended.pop(), signal.SIGCONT)
        elif not suspended:
            # Listing processes is slow on a busy box, so most are stopped before that.
            suspended.add(-group)
            _send(-group, signal.SIGSTOP)
            while running := set(find()) - suspended:
                suspended |= running
                for target in running:
                    _send(target, signal.SIGSTOP)
        if select.select([lifeline], [], [], None if monotonic == math.inf else LOOK_SECONDS)[0]:
            try:
                monotonic, wall = map(float, os.read(lifeline, 65536).split()[-2:])
            except (ValueError, OSError):
                return 0 if suspended else min(monotonic - time.monotonic(), wall - time.time())


def _prctl(option: int, value: int) -> None:
    if _IS_LINUX:
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def main(lifeline: int, directory: str, command: list[str]) -> int:
    # Orphans come here and not to init, so no double fork gets away.
    _prctl(_SET_CHILD_SUBREAPER, 1)
    try:
        child = subprocess.Popen(
            command,
            cwd=directory,
            start_new_session=True,
            preexec_fn=lambda: _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL),
        )
    except OSError as error:
        print(f"{command[0]} cannot be started in {directory}: {error.strerror}", file=sys.stderr)
        return CANNOT_START
    os.close(0)
    mark = None if _IS_LINUX else os.environ.get(MARK)

    end = partial(end_all, mark, children=True, group=child.pid)
    # A launcher that was started before an upgrade gave a pipe, which goes one way.
    with suppress(OSError):
        os.write(lifeline, str(child.pid).encode())

    def end_with_the_parent() -> None:
        # After the lease its work may be another's, so the time to tidy up ends with that.
        left = _follow_lease(lifeline, child.pid, partial(_find, mark, True, child.pid))
        end(grace=max(0, min(left, GRACE_SECONDS)))

    threading.Thread(target=end_with_the_parent, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: end())
    pid = status = 0
    while pid != child.pid:
        pid, status = os.wait()
    if mark or _has_children():
        end()
        _has_children()
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))
