"""The tutorial's own commands, from the install on. A script stands in for Claude Code."""

import getpass
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from botboard.client import Board
from tests.keeper.bots import GIT_CONFIG, git
from tests.keeper.stand_ins import replays
from tests.scripts.checkouts import INDEX_SETTINGS, repository_of_the_project
from tests.support.process import ROOT, free_port, run, wait_until

pytestmark = pytest.mark.slow

# Each block goes on in the folder and with the variables that the last one left.
TERMINAL = (". ~/.terminal", '{ export -p; echo "cd $PWD"; } > ~/.terminal')
CLAUDE = r"""#!/bin/sh -e
[ "$1" = auth ] && exit
{
  cat
  if grep -q '"why": "review"' "$BOT_TURN_FILE"; then
    botboard task approve "$BOT_TASK" --body 'Read it.'
  else
    botboard claim "$BOT_TURN_MESSAGE"
    printf 'import sys\nprint("Hello, %%s!" %% (sys.argv[1:] or ["world"])[0])\n' > greet.py
    echo 'test "$(python3 greet.py Ada)" = "Hello, Ada!"' >> test.sh
    git commit --all --message 'Greet by name'
    botboard task submit "$BOT_TURN_MESSAGE" --body 'It takes a name.'
  fi
} > /dev/null
cat <<'END'
"""


@pytest.fixture
def reader(home):
    """The variables of someone who has pipx and a coding CLI, and no botboard yet."""
    tools = home / "tools"
    tools.mkdir()
    (tools / "pipx").symlink_to(Path(sys.executable).with_name("pipx"))
    (tools / "python3").symlink_to(Path(sys.executable).resolve())
    events = "".join(json.dumps(event) + "\n" for event in replays("claude")["ok"]["events"])
    (tools / "claude").write_text(f"{CLAUDE}{events}END\n")
    (tools / "claude").chmod(0o755)
    (home / ".gitconfig").write_text(GIT_CONFIG)
    return INDEX_SETTINGS | {
        "HOME": str(home),
        "USER": getpass.getuser(),
        "PATH": f"{home}/.local/bin:{tools}:/usr/bin:/bin",
        "BOT_NAMES": "ada",
        # The tests may run as root, where Claude Code's default flags are refused.
        "IS_SANDBOX": "1",
    }


def test_the_tutorial_ends_in_a_merged_change(reader, home, tmp_path):
    text = (ROOT / "docs/tutorial.md").read_text()
    text = text.replace("REPOSITORY_URL", f"file://{repository_of_the_project(tmp_path / 'botboard')}")
    port, server, printed = free_port(), None, []
    (home / ".terminal").touch()
    # Something else may have the default port.
    reader["BOT_BOARD_URL"] = f"http://127.0.0.1:{port}"
    board = Board(reader["BOT_BOARD_URL"], token_file=None)

    def type_in(commands):
        result = run(home, "sh", "-ec", f"{TERMINAL[0]}\n{commands}\n{TERMINAL[1]}", timeout=240, **reader)
        assert result.returncode == 0, f"{commands}\n{result.stdout}{result.stderr}"
        return result.stdout

    try:
        for kind, block in re.findall(r"^```(\w+)\n(.*?)```", text, re.DOTALL | re.MULTILINE):
            if block == "botboard serve\n":
                server = subprocess.Popen([*block.split(), f"--port={port}"], env=reader, stdout=subprocess.PIPE)
                assert b"is serving" in server.stdout.readline()
            elif kind == "console":
                wait_until(lambda: board.request("GET", "/api/tasks", {"status": "done"})["tasks"], 90, pause=0.2)
                command, _, output = block.removeprefix("$ ").partition("\n")
                assert type_in(command) == output
            else:
                printed.append(type_in(block))
        turns = board.request("GET", "/api/turns")["turns"][::-1]
    finally:
        run(home, "sh", "-c", "bot kill ada", **reader)
        if server:
            server.terminate()
            server.communicate()

    assert [(turn["cause"], turn["outcome"]) for turn in turns] == [
        (cause, "ok") for cause in ("offer", "check", "review", "merge")
    ]
    assert "Greet by name" in git(home / "greeter", "log", "--format=%s", "main")
    assert printed[-2].count("Greet a name") >= 2, "both the list of tasks and the digest name the request"
