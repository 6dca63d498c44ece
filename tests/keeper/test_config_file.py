import subprocess

import pytest

from keeper import config_file
from keeper.errors import Problem
from keeper.settings import Settings

SHELL = r"""# A box.
BOARD=http://box:8080   # where
export BOT_POOL=~/Dev/src
BOT_SKILLS="one
  two"
A='single $HOME "q" # no comment' B="double $BOT_POOL \"q\" \$HOME \n"; C=${MISSING:-~/x}/y
D=${EMPTY-unused}${EMPTY:-"a b"}a#b\ c
E="~/kept" F=long\
line
G="${BOARD}/api ${MISSING:-$BOARD}" H=
export A B
"""
NAMES = ["BOARD", "BOT_POOL", "BOT_SKILLS", *"ABCDEFGH"]


def values(path, **environment):
    return Settings({"HOME": "/home/me", "EMPTY": "", "BOT_CONFIG": str(path), **environment})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_it_reads_what_a_shell_would(tmp_path, encoding, newline):
    script = SHELL + "printf '%s\\0' " + " ".join(f'"${name}"' for name in NAMES)
    by_bash = subprocess.check_output(["/bin/bash", "-c", script], env={"HOME": "/home/me", "EMPTY": ""}, text=True)
    (tmp_path / "config").write_bytes(SHELL.replace("\n", newline).encode(encoding))
    settings = values(tmp_path / "config")
    assert settings.in_file == dict(zip(NAMES, by_bash.split("\0"), strict=False))
    assert set(settings.exported) == {"BOT_POOL", "A", "B"}


def test_the_environment_wins_unless_it_is_empty(tmp_path):
    (tmp_path / "config").write_text("BOARD=file\nBOT_WAIT=5\nX=$BOARD/x\n")
    settings = values(tmp_path / "config", BOARD="env", BOT_WAIT="")
    assert [settings.get(name) for name in ("BOARD", "BOT_WAIT", "X")] == ["env", "5", "env/x"]


@pytest.mark.parametrize(
    "line",
    [
        *("A=$(touch hunter2)", 'A="`touch hunter2`"', "touch hunter2", "A=1 touch hunter2", "A=1; touch hunter2"),
        *("A = hunter2", "A= hunter2", "A=1|hunter2", "A=(hunter2)", ". ./hunter2", "A=${B/hunter2}", "A=$1"),
        *('A="hunter2', "A='hunter2", "A=${B:-hunter2", "A=“hunter2”", "[hunter2]", "A=$((1))", "A=" + "${B:-" * 99),
    ],
)
def test_anything_else_is_refused_by_line_and_never_quoted(tmp_path, line):
    (tmp_path / "config").write_text(f'OK="two\nlines"\n{line}\nAFTER=1\n')
    with pytest.raises(Problem, match="config, line 3: ") as refusal:
        values(tmp_path / "config")
    assert "hunter2" not in str(refusal.value)


def test_setting_a_variable_keeps_the_rest_of_the_file(tmp_path):
    real, link = tmp_path / "dotfiles", tmp_path / "config"
    real.write_bytes("\ufeff# mine\r\nexport A='x\r\ny' # note\r\nB=2".encode())
    real.chmod(0o644)
    link.symlink_to(real)
    config_file.assign(link, {}, "A", 'a "$b"')
    config_file.assign(link, {}, "C", "3")
    assert real.read_bytes().decode() == '\ufeff# mine\r\nexport A="a \\"\\$b\\"" # note\r\nB=2\r\nC="3"\r\n'
    assert (link.is_symlink(), real.stat().st_mode & 0o777, values(link).get("A")) == (True, 0o644, 'a "$b"')


def test_a_name_that_is_nearly_a_setting_is_pointed_out(tmp_path):
    (tmp_path / "config").write_text(
        "BOT_TIMOUT=1h\nbot_sandbox=on\nBOT_CODEX_MODEL=m\nBOARD=b\nFOLDER=x\nBOT_BOARD_URL=u\n"
    )
    said = [line.partition(": ")[2] for line in Settings({"BOT_CONFIG": str(tmp_path / "config")}).misspellings()]
    assert said == [
        "BOT_TIMOUT is not a setting; did you mean BOT_TIMEOUT?",
        "bot_sandbox is not a setting; did you mean BOT_SANDBOX?",
    ]
