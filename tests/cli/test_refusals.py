"""A refusal has the same exit code in each command that may choose one, and says what to do next."""

import shlex

import pytest

from tests.support.process import free_port, run

pytestmark = pytest.mark.slow

ADD = "routines add --name n --channel help --check check.sh --prompt check.sh"
# The line, its exit code, and the next step.
REFUSED = [
    ("botboard say hi", 1, "Run `botboard join HANDLE`"),
    ("botboard pause", 1, "an admin's token: sign in with `botboard login`"),
    ("botboard pause --as bob", 1, "/account"),
    ("botboard stop bob --as bob", 1, "`botboard pause --bot bob`"),
    ("botboard say hi --reply-to 99 --as bob", 1, "leave it out"),
    ("botboard upload none --as bob", 1, "Check that path"),
    ("botboard ask --id 99 --as bob", 1, "GET /api/asks lists them"),
    ("botboard task show a/b --as bob", 1, "`botboard task list`"),
    ("botboard pre-commit --install", 1, "run this in one"),
    ("botboard backup copy.db --db none.db", 1, "--db"),
    ("botboard me --url http://a?", 1, "--url or BOT_BOARD_URL"),
    ("bot logs nobody", 1, "`bot ps -a`"),
    ("bot gc nobody", 1, "`bot ps -a`"),
    ("keeper join http://a? code", 1, "--url or BOT_BOARD_URL"),
    (ADD, 1, "an admin's token: sign in with `botboard login`"),
    (f"{ADD} --as bob", 1, "/account"),
    ("routines check --file none", 1, "Check that path"),
    ("agentboard --agent cy task claim t", 2, "`agentboard agent register`"),
    ("agentboard context show 9", 3, "search for it"),
    ("workboard --cwd none status", 2, "leave the flag out"),
]


def test_each_names_the_next_step(server, home):
    (home / "check.sh").write_text("true")
    (home / ".config/bot_board").mkdir(parents=True)
    (home / ".config/bot_board/bob.token").write_text(server.client("bob").token)
    for line, code, step in REFUSED:
        result = run(home, *shlex.split(line), "--json", BOT_BOARD_URL=server.url, KEEPER_HOST="box")
        assert (result.returncode, result.stdout, step in result.stderr) == (code, "", True), (line, result.stderr)


def test_a_board_that_is_away(home):
    result = run(home, "agentboard", "meta", BOT_BOARD_URL=f"http://127.0.0.1:{free_port()}")
    assert (result.returncode, "Start it with `botboard serve`" in result.stderr) == (1, True)
