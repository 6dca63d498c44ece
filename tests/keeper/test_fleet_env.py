import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botboard.core import env_file
from keeper import fleet_env
from keeper.errors import Problem

AWKWARD = ['"quoted"', "'single'", 'a"b', "'open", "a #b", "#start", "$HOME ${X} $(x) `x`", "back\\n\\", "a=b", "é ü"]


@pytest.fixture
def saved(home):
    def save(content):
        fleet_env.path().parent.mkdir(parents=True, exist_ok=True)
        fleet_env.path().write_bytes(content if isinstance(content, bytes) else content.encode())
        return fleet_env.read()

    return save


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("abc # mine", "abc"),
        ('"abc" # mine', "abc"),
        ("'abc'\t# it's 'mine'", "abc"),
        ('"abc"#mine', "abc"),
        (' "a # b" ', "a # b"),
        ("a#b", "a#b"),
        ("#a", "#a"),
        ('pa"ss', 'pa"ss'),
        ('"pa"ss"', 'pa"ss'),
        ('"open # still', '"open # still'),
        ('"$HOME \\n"', "$HOME \\n"),
        ("two words", "two words"),
    ],
)
def test_by_hand_a_value_loses_its_quotes_and_its_comment_and_nothing_else(saved, typed, value):
    assert saved(f"export A_KEY ={typed}\r\nB_KEY=b\r\n") == {"A_KEY": value, "B_KEY": "b"}


def test_a_bad_line_costs_no_other_secret(saved):
    found = saved(b"# caf\xe9\n[mine]\n;A_KEY=off\nB_KEY\nC_KEY= # none\nPATH=/x\nD_KEY=caf\xe9\nE_KEY=e")
    assert {name: os.fsencode(value) for name, value in found.items()} == {"D_KEY": b"caf\xe9", "E_KEY": b"e"}
    with pytest.raises(Problem, match=r"fleet\.env is over 2,000,000 bytes"):
        saved("x" * 2_000_001)


def test_what_a_released_keeper_wrote_keeps_its_values(saved):
    secrets = {f"S{number}_KEY": value for number, value in enumerate(AWKWARD)}
    lines = "".join(f"{name}={value}\n" for name, value in secrets.items())
    released = f"# Written by the keeper from the board's secrets, version 1f\n{lines}"
    assert (saved(released), fleet_env.version()) == (secrets, "1f")
    fleet_env.write(secrets, "1f")
    assert fleet_env.path().read_text() == released


def test_the_most_that_a_board_keeps_fits(home):
    secrets = {f"S{number}_KEY": "😀" * 4000 for number in range(100)}
    fleet_env.write(secrets, "1f")
    assert fleet_env.read() == secrets


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.text(" \"'#$\\=`aé", min_size=1).map(str.strip))
def test_any_secret_is_read_back_verbatim(value):
    assert [own.value for own in env_file.parse(None, f"A={value}\n", env_file.Values.VERBATIM)] == [value]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("DB_PASSWORD=hunter2", "DB_PASSWORD is ignored"),
        ("G_TOKEN: hunter2", "line 2: only NAME=value"),
        ('K_KEY="-----BEGIN\nhunter2==\n-----END"', 'line 2: the " that would close this is missing'),
        ("C_KEY=“hunter2”", "the curly quotes around C_KEY"),
    ],
)
def test_what_is_lost_from_a_file_by_hand_is_named_and_not_repeated(home, line, complaint):
    fleet_env.path().parent.mkdir(parents=True)
    fleet_env.path().write_text(f"GOOD_TOKEN=kept\n{line}\n")
    (said,) = fleet_env.complaints()
    assert complaint in said and "hunter2" not in said and fleet_env.read()["GOOD_TOKEN"] == "kept"


def test_a_bot_logs_that_as_it_starts(box):
    box.config.mkdir(parents=True, exist_ok=True)
    (box.config / "fleet.env").write_text("DATABASE_URL=postgres://db\n")
    assert "DATABASE_URL is ignored" in box.start_script("true").output()
