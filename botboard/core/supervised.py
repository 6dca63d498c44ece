"""Running a command under a warden, so that nothing of it outlives the run or this process."""

import os
import selectors
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from botboard.core import warden

# As text, a line may take four times its bytes, and it is copied. Only JSON is of no use once it is cut.
# The lesser is still more than a routine's check may print.
MAX_LINE_BYTES = 2 * 1024 * 1024
MAX_JSON_LINE_BYTES = 4 * 1024 * 1024
CHUNK_BYTES = 65536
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
    on_error_line: Callable[[str], None] = lambda line: None,
    lease: Callable[[], tuple[float, float] | None] = lambda: None,
) -> Ending:
    """The warden shares the `locks`, so they hold until the last process is gone even if this one is killed.

    `lease` gives the monotonic time and the time of day at which the warden is to suspend the command.
    """
    lifeline, their_end = socket.socketpair()
    sent, was_cut = None, False

    def pass_lease_on() -> None:
        nonlocal sent
        if (until := lease()) and until != sent:
            lifeline.sendall(f"{until[0]} {until[1]}\n".encode())
            sent = until

    def tick() -> None:
        nonlocal was_cut
        with suppress(OSError):
            if not was_cut and (was_cut := should_cut()):
                lifeline.shutdown(socket.SHUT_WR)
            elif not was_cut:
                pass_lease_on()

    with lifeline:
        with their_end:
            # Before the warden starts, as this process may be frozen at any time after that.
            pass_lease_on()
            process = subprocess.Popen(
                [sys.executable, "-m", "botboard.core.warden", str(their_end.fileno()), directory, *command],
                # Not the checkout, where Python would look for modules first.
                cwd="/",
                env={**environment, "PWD": str(directory)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=(their_end.fileno(), *locks),
                start_new_session=True,
            )
        with process:
            threading.Thread(target=_feed, args=(process.stdin, stdin), daemon=True).start()
            try:
                stderr = _follow(process, _Lines(on_line), _Lines(on_error_line), on_bytes, tick)
            finally:
                with suppress(OSError):
                    lifeline.shutdown(socket.SHUT_WR)
        if process.returncode < 0:
            warden.end_all(environment[warden.MARK], group=_group_of(lifeline))
    return Ending(process.returncode, stderr, was_cut)


def _group_of(lifeline: socket.socket) -> int:
    try:
        return int(lifeline.recv(32, socket.MSG_DONTWAIT))
    except (OSError, ValueError):
        return 0


class _Lines:
    """Of a line that is too long, the start and the end are kept."""

    def __init__(self, on_line: Callable[[str], None]) -> None:
        self._on_line, self._unfinished = on_line, bytearray()

    def add(self, chunk: bytes) -> None:
        ended, newline, rest = chunk.rpartition(b"\n")
        if newline:
            self._unfinished += ended
            self.end()
        self._unfinished += rest
        longest = MAX_JSON_LINE_BYTES if self._unfinished[:100].lstrip().startswith(b"{") else MAX_LINE_BYTES
        del self._unfinished[longest - CHUNK_BYTES : -CHUNK_BYTES]

    def end(self) -> None:
        text = self._unfinished.decode(errors="replace")
        self._unfinished.clear()
        for line in text.split("\n"):
            self._on_line(line)

    def close(self) -> None:
        if self._unfinished:
            self.end()


def _feed(pipe: IO[bytes], text: str) -> None:
    with suppress(OSError, ValueError), pipe:
        pipe.write(text.encode(errors="replace"))


def _follow(
    process: "subprocess.Popen[bytes]",
    output: _Lines,
    errors: _Lines,
    on_bytes: Callable[[int], None],
    tick: Callable[[], None],
) -> str:
    assert process.stdout and process.stderr
    stderr = b""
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
                chunk = os.read(key.fd, CHUNK_BYTES)
                if not chunk:
                    selector.unregister(key.fileobj)
                elif key.fileobj is process.stderr:
                    stderr = (stderr + chunk)[-STDERR_BYTES_KEPT:]
                    errors.add(chunk)
                else:
                    on_bytes(len(chunk))
                    output.add(chunk)
            if not is_over:
                tick()
    output.close()
    errors.close()
    process.wait()
    return stderr.decode(errors="replace")
