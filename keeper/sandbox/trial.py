"""`bot sandbox`: for finding out what has to be listed before a bot is confined."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from keeper.sandbox import bubblewrap, programs, sockets, variables
from keeper.sandbox.mounts import Mount
from keeper.settings import Settings


def run(given: Settings, command: Sequence[str]) -> int:
    sandbox = bubblewrap.Sandbox(given)
    outside = {**given.exported, **given.environment, "PATH": sandbox.search_path, "BOT_BOARD_TOKEN": ""}
    found = filter(None, (programs.find(name, sandbox.search_path) for name in programs.ALWAYS))
    seen = [*sandbox.surroundings(path for own in found for path in programs.install_of(own)), Mount(Path("/tmp"))]
    # With the user's terminal to control, it could type into their shell.
    entering = sandbox.for_work(command, Path.home(), [*seen, Mount(Path.home())], "--new-session")
    inside = variables.inside(outside, given, (), "")
    return sockets.without_abstract_sockets(lambda: subprocess.call(entering, env=inside, stdout=sys.stdout))
