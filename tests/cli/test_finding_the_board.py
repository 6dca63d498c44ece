"""One order of URL variables, in every command."""

import pytest

from botboard.client import URL_VARIABLES, url_from
from keeper.settings import Settings
from tests.support.process import run

# What each command has always read comes first for it.
OWN = {"botboard": "BOT_BOARD_URL", "agentboard": "AGENTBOARD_URL", "workboard": "BOT_BOARD_URL"}
OWN |= dict.fromkeys(("bot", "keeper", "routines"), "BOARD")
LINES = {
    "botboard": "agents",
    "bot": "exec --name ada -- true",
    "keeper": "once",
    "routines": "ls",
    "agentboard": "meta",
    "workboard": "--shared status",
}


def test_the_order():
    assert URL_VARIABLES == ("BOT_BOARD_URL", "BOARD", "AGENTBOARD_URL", "WORKBOARD_DB")
    variables = {name: f"http://{name}" for name in URL_VARIABLES}
    assert [url_from(variables, name) for name in URL_VARIABLES] == list(variables.values())
    for name in URL_VARIABLES:
        assert url_from(variables) == f"http://{name}"
        variables[name] = " "
    assert url_from(variables) == ""


def test_a_circuit_board_or_a_file_names_no_board():
    assert url_from({"BOARD": "nrf52840dk/nrf52840", "WORKBOARD_DB": "work.sqlite3"}) == ""
    assert url_from({"BOARD": "box:8080"}) == "box:8080"
    assert url_from({"BOARD": "box"}, "BOARD") == "box"


def test_a_box_keeps_to_its_config_and_a_bot_to_its_last_board_and_says_so(home, capsys):
    shell = {"BOT_BOARD_URL": "http://new", "BOT_CONFIG": str(home / "config")}
    assert (Settings(shell).board_url(), Settings(shell).board_url("http://last")) == ("http://new", "http://last")
    (home / "config").write_text("BOT_BOARD_URL=http://filed")
    assert Settings(shell | {"BOT_BOARD_URL": ""}).board_url() == "http://filed"
    (home / "config").write_text("BOARD=http://joined")
    assert Settings(shell).board_url("http://last") == "http://joined"
    Settings(shell).warn_if_overruled("new/")
    Settings(shell).warn_if_overruled("http://joined")
    assert (
        capsys.readouterr().err
        == "Using http://joined, since BOARD names it. For BOT_BOARD_URL's, add --url http://new\n"
    )


@pytest.mark.slow
@pytest.mark.parametrize("command", LINES)
def test_each_command_follows_it(command, home):
    """No address is usable, so each command names the one that it chose and sends nothing."""

    def chosen(*flags):
        result = run(home, command, *flags, *LINES[command].split(), KEEPER_HOST="box", **variables)
        assert result.returncode and "is not a board's address" in result.stderr, result.stderr
        return result.stderr.rpartition("http://")[0].rpartition("'http://")[2].partition("?")[0]

    variables = {name: f"http://{name}?" for name in URL_VARIABLES}
    assert chosen("--url", "http://flag?") == "flag"
    for name in dict.fromkeys((OWN[command], *URL_VARIABLES)):
        assert chosen() == name
        del variables[name]


def test_workboard_leaves_its_file_only_when_told_to(server, home):
    assert "storage_kind=directory" in run(home, "workboard", "init", BOT_BOARD_URL=server.url).stdout
    assert f"database={server.url}" in run(home, "workboard", "init", "--shared", BOT_BOARD_URL=server.url).stdout


@pytest.mark.slow
def test_doctor_notes_variables_that_disagree(server, home):
    printed = run(home, "botboard", "doctor", BOT_BOARD_URL=server.url, BOARD="http://127.0.0.1:1").stdout
    assert f"note variables: BOT_BOARD_URL is {server.url}, BOARD is http://127.0.0.1:1" in printed
