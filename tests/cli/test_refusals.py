"""A refusal has the same exit code in each command that may choose one, and says what to do next."""

import os
import shlex
import signal
import socket
import subprocess

import pytest

from tests.support.process import environment, free_port, run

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
    ("botboard ask --id 99 --as bob", 1, "`botboard api GET /api/asks` lists them"),
    ("botboard me --as ghost", 1, "none is saved here"),
    ("botboard pause --as bob", 1, "`--as $USER-cli`"),
    ("botboard remove-bot milo --as bob", 1, "No agent has the handle"),
    ("routines list", 2, "did you mean ls?"),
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
    ("workboard --db work.sqlite3 --shared status", 2, "leave one out"),
]


def test_each_names_the_next_step(server, home):
    (home / "check.sh").write_text("true")
    (home / ".config/bot_board").mkdir(parents=True)
    (home / ".config/bot_board/bob.token").write_text(server.client("bob").token)
    for line, code, step in REFUSED:
        result = run(home, *shlex.split(line), "--json", BOT_BOARD_URL=server.url, KEEPER_HOST="box")
        assert (result.returncode, result.stdout, step in result.stderr) == (code, "", True), (line, result.stderr)


def test_https_to_a_board_that_speaks_http(server, home):
    result = run(home, "botboard", "agents", BOT_BOARD_URL=server.url.replace("http", "https"))
    assert (result.returncode, "does not speak TLS; try http://" in result.stderr) == (1, True)


def test_what_succeeds_but_may_be_a_slip_gets_a_note(server, home):
    def note(line):
        result = run(home, "botboard", *line.split(), BOT_BOARD_URL=server.url)
        assert result.returncode == 0
        return result.stderr

    assert note("join ada") == note("join ADA") == note("say hi -c greeter") == note("read -c greeter --since 9") == ""
    assert "now act as bob; `join ada` goes back" in note("join bob")
    assert "nothing was ever posted in greter" in note("read -c greter")


def test_only_a_refusal_without_advice_sends_one_to_ask_another(server, home):
    message, bob = server.client("ada").say("Mine.")["id"], server.client("bob").token
    for line, ending in (
        (f"edit {message} Yours", "reply to it instead."),
        ("""say hi --meta '{"kind": "context_update"}'""", "choose another kind."),
        ("api POST /api/digest/seen {}", "Ask someone who may do it."),
    ):
        refused = run(home, "botboard", *shlex.split(line), BOT_BOARD_URL=server.url, BOT_BOARD_TOKEN=bob)
        assert refused.stderr.endswith(f"{ending}\n"), line


def test_a_board_that_is_away(home):
    result = run(home, "agentboard", "meta", BOT_BOARD_URL=f"http://127.0.0.1:{free_port()}")
    assert (result.returncode, "Start it with `botboard serve`" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("botboard agents", 130),
        ("keeper once", 130),
        ("routines ls", 130),
        ("workboard --shared status", 130),
        ("agentboard meta", 1),
        ("agentboard --agent ada task watch", 0),
        ("routines run", 0),
        ("keeper run", 0),
        ("bot exec --name ada -- true", 0),
    ],
)
def test_ctrl_c_while_the_board_is_silent(line, code, home):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(30)
        variables = environment(home, BOT_BOARD_URL=f"127.0.0.1:{silent.getsockname()[1]}", KEEPER_HOST="box")
        with subprocess.Popen(line.split(), env=variables, cwd=home, stderr=subprocess.PIPE, text=True) as process:
            with silent.accept()[0]:
                process.send_signal(signal.SIGINT)
            # A launcher never leaves in mid-registration, so it goes once the connection has ended.
            errors = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in errors) == (code, False), errors


@pytest.mark.parametrize(
    ("line", "code"),
    [("botboard channels", 1), ("bot ps", 1), ("routines ls", 1), ("agentboard meta", 0), ("workboard init", 0)],
)
def test_a_closed_pipe_ends_it_quietly(line, code, server, home):
    unread, written = os.pipe()
    os.close(unread)
    variables = environment(home, BOT_BOARD_URL=server.url)
    result = subprocess.run(line.split(), env=variables, cwd=home, stdout=written, stderr=subprocess.PIPE, text=True)
    os.close(written)
    assert (result.returncode, result.stderr) == (code, "")
