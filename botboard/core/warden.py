"""Runs one command, and ends it and everything that it started once it exits or its parent is gone.

    python -m botboard.core.warden LIFELINE_FD DIRECTORY COMMAND...

The parent holds the other end of the lifeline, a pipe, which closes however the parent dies.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

# In the environment of all that a run starts, for where orphans cannot be adopted.
MARK = "BOT_RUN"
GRACE_SECONDS = 2
CANNOT_START = 127

_IS_LINUX = sys.platform == "linux"
_SET_PARENT_DEATH_SIGNAL, _SET_CHILD_SUBREAPER = 1, 36


def end_all(mark: str | None, *, children: bool = False) -> None:
    """SIGTERM, and SIGKILL for what is left after the grace. Looks again until it finds none, as they may fork."""
    import psutil

    def is_marked(process: psutil.Process) -> bool:
        return process.uids().real == os.getuid() and process.environ().get(MARK) == mark

    deadline, asked = time.monotonic() + GRACE_SECONDS, set()
    while time.monotonic() < deadline + 2 * GRACE_SECONDS:
        own = set(psutil.Process().children(recursive=True)) if children else set()
        is_any_left = False
        for process in psutil.process_iter() if mark else own:
            with suppress(psutil.Error):
                is_ours = process.pid != os.getpid() and (process in own or is_marked(process))
                if is_ours and process.status() != psutil.STATUS_ZOMBIE:
                    if time.monotonic() >= deadline:
                        process.kill()
                    elif process not in asked:
                        process.terminate()
                        asked.add(process)
                    is_any_left = True
        if not is_any_left:
            return
        time.sleep(0.02)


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

    def end_with_the_parent() -> None:
        os.read(lifeline, 1)
        end_all(mark, children=True)

    threading.Thread(target=end_with_the_parent, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: end_all(mark, children=True))
    pid = status = 0
    while pid != child.pid:
        pid, status = os.wait()
    if mark or _has_children():
        end_all(mark, children=True)
        _has_children()
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))
