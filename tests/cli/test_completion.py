"""Completion, by pressing Tab in bash and zsh, and by asking fish."""

import pytest

from tests.cli.support import COMMANDS, Terminal
from tests.support.process import program, run

pytestmark = pytest.mark.slow

# What is typed, and the word that Tab makes of its end.
COMPLETED = {
    "botboard remo": "remove-bot",
    "botboard task subm": "submit",
    "botboard --url box:1 task submit --bo": "--body",
    "botboard connect open": "opencode",
    "botboard init --review hu": "human",
    "botboard restore nigh": "nightly.db",
    "bot skill upd": "update",
    "bot claude --pool fold": "folder/",
    "keeper unin": "uninstall",
    "routines add --check nigh": "nightly.db",
    "agentboard context publish --detail": "--detail-file",
    "workboard task claim --lea": "--lease-minutes",
}
# As docs/command-line.md has them.
LOADING = {
    "bash": 'for c in {commands}; do eval "$($c completion bash)"; done',
    "zsh": 'autoload -U compinit; compinit -u\nfor c in {commands}; do eval "$($c completion zsh)"; done',
    "fish": "for c in {commands}; $c completion fish | source; end",
}


@pytest.fixture(autouse=True)
def paths(home):
    (home / "nightly.db").touch()
    (home / "folder").mkdir()


def loading(shell):
    return LOADING[shell].format(commands=" ".join(COMMANDS))


@pytest.mark.parametrize(("shell", "flags"), [("bash", ["--norc", "-i"]), ("zsh", ["-f", "-i"])])
def test_tab_completes_verbs_flags_choices_and_paths(shell, flags, home):
    with Terminal(home, program(shell), *flags) as terminal:
        terminal.type(f"bindkey -e\n{loading(shell)}\necho is'' loaded\n")
        terminal.until("is loaded")
        for typed, word in COMPLETED.items():
            # Ctrl-E and Ctrl-A go to the line's ends, to have it printed and not run.
            terminal.type(f"{typed}\t\x05 the'' end\x01echo got'' \n")
            terminal.until("got ")
            line = terminal.until("the end").split()[:-2]
            assert [*line[:-1], line[-1].rstrip("/")] == [*typed.split()[:-1], word.rstrip("/")]


def test_fish_completes_them_too(home):
    asking = [f"complete -C '{typed}' | cut -f1 | paste -s -" for typed in COMPLETED]
    result = run(home, program("fish"), "--no-config", "-c", "\n".join([loading("fish"), *asking]))
    assert (result.stdout.splitlines(), result.stderr) == (list(COMPLETED.values()), "")
