"""The six commands' parsers, and a terminal to run a command on."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
from contextlib import suppress

from scripts.reference.commands import PARSERS
from tests.support.process import environment

COMMANDS = {parser.prog: parser for parser in (build() for build in PARSERS)}
VERBS = {verb.prog: verb for command in COMMANDS.values() for verb in command.leaves()}


def flags_of(verb):
    return {flag: action for action in verb.arguments() for flag in action.option_strings}


class Terminal:
    """A process with a pseudo-terminal for all three of its streams."""

    def __init__(self, home, *command, **variables):
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 120, 0, 0))
        self.process = subprocess.Popen(
            list(map(str, command)),
            env=environment(home, TERM="dumb", **variables),
            cwd=home,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        )
        os.close(theirs)
        self.shown = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def until(self, text):
        """All that was shown since the last call."""
        while text not in self.shown:
            chunk = b""
            if select.select([self._ours], [], [], 30)[0]:
                with suppress(OSError):
                    chunk = os.read(self._ours, 65536)
            assert chunk, f"{text!r} never came: {self.shown}"
            self.shown += chunk.decode(errors="replace")
        before, _, self.shown = self.shown.partition(text)
        return before + text
