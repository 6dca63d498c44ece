"""Running a command under a warden, so that nothing of it outlives the run or this process."""

import os
import selectors
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from botboard.core import warden

MAX_LINE_BYTES = 16 * 1024 * 1024
STDERR_BYTES_KEPT = 8000
TICK_SECONDS = 0.1


class Ending(NamedTuple):
    exit_code: int
    stderr: str
    was_cut: bool


def run(
    command: Sequence[str],
    directory: Path,
    environment: Mapping[str, str],
    should_cut: Callable[[], bool],
    locks: Sequence[int] = (),
    stdin: str = "",
    on_line: Callable[[str], None] = lambda line: None,
    on_bytes: Callable[[int], None] = lambda count: None,
) -> Ending:
    """The warden shares the `locks`, so they hold until the last process is gone even if this one is killed."""
    their_end, our_end = os.pipe()
    with (
        os.fdopen(our_end, "wb") as lifeline,
        subprocess.Popen(
            [sys.executable, "-m", "botboard.core.warden", str(their_end), directory, *command],
            # Not the checkout, where Python would look for modules first.
            cwd="/",
            env={**environment, "PWD": str(directory)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=(their_end, *locks),
            start_new_session=True,
        ) as process,
    ):
        os.close(their_end)
        threading.Thread(target=_feed, args=(process.stdin, stdin), daemon=True).start()
        try:
            stderr = _follow(process, on_line, on_bytes, lambda: lifeline.close() if should_cut() else None)
            was_cut = lifeline.closed
        finally:
            lifeline.close()
    if process.returncode < 0:
        warden.end_all(environment[warden.MARK])
    return Ending(process.returncode, stderr, was_cut)


def _feed(pipe: IO[bytes], text: str) -> None:
    with suppress(OSError, ValueError), pipe:
        pipe.write(text.encode(errors="replace"))


def _follow(
    process: "subprocess.Popen[bytes]",
    on_line: Callable[[str], None],
    on_bytes: Callable[[int], None],
    tick: Callable[[], None],
) -> str:
    assert process.stdout and process.stderr
    unfinished, stderr = bytearray(), b""
    with selectors.DefaultSelector() as selector:
        for pipe in (process.stdout, process.stderr):
            selector.register(pipe, selectors.EVENT_READ)
        while selector.get_map():
            is_over = process.poll() is not None
            ready = selector.select(TICK_SECONDS)
            # Something that got away may still hold the pipes.
            if is_over and (not ready or process.returncode < 0):
                break
            for key, _ in ready:
                chunk = os.read(key.fd, 65536)
                if not chunk:
                    selector.unregister(key.fileobj)
                elif key.fileobj is process.stderr:
                    stderr = (stderr + chunk)[-STDERR_BYTES_KEPT:]
                else:
                    on_bytes(len(chunk))
                    *ended, rest = chunk.split(b"\n")
                    for line in ended:
                        on_line((unfinished + line).decode(errors="replace"))
                        unfinished.clear()
                    unfinished += rest if len(unfinished) < MAX_LINE_BYTES else b""
            if not is_over:
                tick()
    if unfinished:
        on_line(unfinished.decode(errors="replace"))
    process.wait()
    return stderr.decode(errors="replace")
