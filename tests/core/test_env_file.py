import pytest

from botboard.core import env_file
from botboard.core.errors import StartupError

TEXT = "# mine\n\nexport A = 'it''s # kept' # not\nB=\"$HOME\"\nC=a#b c  # not\nD=\nA2=é\nE= # nothing\n"
VALUES = {"A": "it''s # kept", "B": "$HOME", "C": "a#b c", "D": "", "A2": "é", "E": ""}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_as_people_save_it(home, encoding, newline):
    (home / "env").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert env_file.read(home / "env") == VALUES


@pytest.mark.parametrize("line", [b"hunter2", b"A='hunter2", b"A: hunter2", b"A=hunter2\xe9"])
def test_a_bad_line_is_named_and_not_repeated(home, line):
    (home / "env").write_bytes(b"B=1\n" + line)
    with pytest.raises(StartupError, match="line 2") as refusal:
        env_file.read(home / "env")
    assert "hunter2" not in str(refusal.value)


def test_the_environment_wins_over_it(start_server, home):
    (home / "env").write_text("BOT_BOARD_NAME=From the file\nBOT_BOARD_VERSION=v1\n")
    board = start_server(arguments=("--env-file", "env"), BOT_BOARD_VERSION="v2").client()
    assert (board.request("GET", "/api")["board_name"], board.request("GET", "/healthz")["version"]) == (
        "From the file",
        "v2",
    )


def test_a_value_that_was_written_for_a_shell_gets_a_warning(start_server, home):
    (home / "env").write_text("BOT_BOARD_INVITE_CODE=$(openssl rand -hex 16)\nBOT_BOARD_NAME=Costs $5\n")
    log = start_server(arguments=("--env-file", "env")).log
    assert "BOT_BOARD_INVITE_CODE is taken exactly as it is written" in log
    assert "openssl" not in log and "BOT_BOARD_NAME" not in log
