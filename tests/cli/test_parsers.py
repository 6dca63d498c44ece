"""What every verb of every command has in common, found by walking the parsers."""

import argparse
import re
import shlex
import sys

import pytest

import botboard
from botboard import client
from botboard.cli.agentboard.session import Failure
from botboard.core.errors import Invalid, StartupError
from botboard.core.settings import Settings as BoardSettings
from keeper.errors import Problem
from keeper.settings import Settings as BoxSettings
from tests.cli.support import COMMANDS, VERBS, flags_of
from tests.support.process import ROOT, run

SECONDS = {"200ms": 0.2, "90s": 90, "30m": 1800, "1.5h": 5400, "1h30m": 5400, "7d": 604_800, " 2m ": 120, "0s": 0}
NO_DURATIONS = ("soon", "5x", "m", "-5", "-5m", "1h 30", "1h30", "inf", "nan", "1e999", "30 minutes")
# A pattern that can split digits in several ways never finishes with this one.
NO_DURATIONS += ("1000s" * 40 + "x",)
# A bare number counts in the unit that the flag has always had.
UNITS = {"--hours": 3600, "--days": 86_400, "--older-than": 86_400, "--lease-minutes": 60}
SOUNDS_LIKE_A_DURATION = r"ttl|wait|timeout|every|interval|lease|age\b|older|after|seconds|minutes|hours|days"
LISTINGS = {
    *(f"botboard {verb}" for verb in ("read", "inbox", "thread", "search")),
    *("bot logs", "agentboard context search"),
    *(name for name, verb in VERBS.items() if verb.description.startswith("list ")),
}
# They have no result: they run until they are stopped, log to standard error, or speak another program's protocol.
WITHOUT_JSON = {
    *(f"bot {harness}" for harness in COMMANDS["bot"].groups[0].verbs),
    *("keeper run", "keeper once", "routines run", "botboard hook", "botboard mcp"),
}


def test_every_verb_and_argument_has_help():
    parsers = [*COMMANDS.values(), *VERBS.values()]
    assert len(parsers) > 130
    assert [parser.prog for parser in parsers if not parser.description] == []
    assert [(own.prog, action.dest) for own in parsers for action in own.arguments() if not action.help] == []
    for parser in parsers:
        assert parser.format_help().startswith(f"usage: {parser.prog} ")


def test_every_listing_has_a_limit_and_every_verb_with_a_result_has_json():
    assert {"botboard agents", "bot ps", "routines ls", "agentboard doc list", "workboard status"} <= LISTINGS
    assert [name for name in LISTINGS if "--limit" not in flags_of(VERBS[name])] == []
    assert {name for name, verb in VERBS.items() if "--json" not in flags_of(verb)} == WITHOUT_JSON


def test_every_duration_takes_the_same_forms():
    durations = {
        (name, flag): action
        for name, verb in VERBS.items()
        for flag, action in flags_of(verb).items()
        if action.nargs != 0 and (action.metavar == "DURATION" or re.search(rf"\b({SOUNDS_LIKE_A_DURATION})", flag))
    }
    assert {name.split()[0] for name, _ in durations} >= {"botboard", "bot", "routines", "agentboard", "workboard"}
    for (name, flag), action in durations.items():
        assert action.metavar == "DURATION", (name, flag)
        unit = UNITS.get(flag, 1)
        assert {text: action.type(text) * unit for text in SECONDS} == pytest.approx(SECONDS), (name, flag)
        assert (action.type("5"), action.type("0.5")) == (5, 0.5)
        for text in NO_DURATIONS:
            with pytest.raises(argparse.ArgumentTypeError, match="such as 200ms"):
                action.type(text)


def test_settings_take_those_forms_too():
    board = BoardSettings.from_environment({"BOT_BOARD_TURN_LEASE": "2m", "BOT_BOARD_RUN_LOG_DAYS": "36h"})
    assert (board.turn_lease, board.run_log_days) == (120, 1.5)
    with pytest.raises(StartupError, match="from 2s to 3600s, not '2h'"):
        BoardSettings.from_environment({"BOT_BOARD_TURN_LEASE": "2h"})
    box = BoxSettings({"BOT_TIMEOUT": "1h30m", "BOT_GC_DAYS": "12h", "BOT_WAIT": "soon"})
    assert (box.number("BOT_TIMEOUT"), box.number("BOT_GC_DAYS")) == (5400, 0.5)
    with pytest.raises(Problem, match="BOT_WAIT must be a duration"):
        box.number("BOT_WAIT")


@pytest.mark.parametrize("name", ["botboard", "bot"])
def test_help_has_each_verb_in_one_group_whose_example_parses(name):
    command = COMMANDS[name]
    assert sorted(verb for group in command.groups for verb in group.verbs) == sorted(command.verbs.choices)
    for group in command.groups:
        program, *words = shlex.split(group.example)
        assert (program, command.parse_args(words).parser.prog.split()[1] in group.verbs) == (name, True)
        assert re.search(rf"{group.title}:\n(    .+\n)+  Example: {re.escape(group.example)}", command.format_help())


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_a_version_and_refuses_a_wrong_line_with_2(name, home):
    version = run(home, name, "--version")
    assert (version.returncode, version.stdout) == (0, f"{name} {botboard.__version__}\n")
    refused = run(home, name, "completoin")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert f"(did you mean completion?); see `{name} --help`" in refused.stderr


def test_the_one_file_client_has_the_same_version(home):
    assert client.__version__ == botboard.__version__
    printed = run(home, sys.executable, "-S", ROOT / "botboard/client.py", "--version").stdout
    assert printed == f"client.py {botboard.__version__}\n"


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("botboard read --chanel ci", "(did you mean --channel?); see `botboard read --help`"),
        ("botboard task lst", "(did you mean list?); see `botboard task --help`"),
        ("botboard say hi --meta {", "must be JSON, such as"),
        ("botboard agents --limit 0", "a whole number from 1 up, not '0'; see `botboard agents --help`"),
        ("bot stop", "required: NAME; see `bot stop --help`"),
        ("routines add --name x --every often", "1h30m or 7d, not 'often'; see `routines add --help`"),
        ("agentboard task list --lable x", "(did you mean --label?); see `agentboard task list --help`"),
        ("workboard task claim --task-id t", "required: --agent-id; see `workboard task claim --help`"),
    ],
)
def test_a_wrong_line_is_told_where_to_look(line, advice, capsys):
    name, *words = line.split()
    with pytest.raises((SystemExit, Failure, Invalid)) as refusal:
        COMMANDS[name].parse_args(words)
    assert advice in f"{refusal.value} {capsys.readouterr().err}"


@pytest.mark.parametrize("line", ["botboard.cli.main hook", "botboard.cli.workboard.main hook"])
def test_a_hook_loads_nothing_heavy(line, home):
    module, verb = line.split()
    script = f"from {module} import main; main([{verb!r}])"
    loaded = re.findall(r"\| +(\S+)$", run(home, sys.executable, "-X", "importtime", "-c", script).stderr, re.MULTILINE)
    assert module in loaded
    assert {"aiohttp", "asyncio", "shtab", "tqdm"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    ("line", "short", "whole"),
    [
        ("bot claude {} ada", "--n", "--name"),
        ("bot claude {} x", "--s", "--skill"),
        ("bot logs ada {} 3", "--li", "--lines"),
        ("botboard say hi {} ada", "--a", "--as"),
        ("botboard ask why {} ada", "--a", "--as"),
        ("botboard ask why {}", "--w", "--wait"),
    ],
)
def test_a_new_flag_takes_no_abbreviation_from_a_released_one(line, short, whole):
    parser = COMMANDS[line.split()[0]]
    assert parser.parse_args(line.format(short).split()[1:]) == parser.parse_args(line.format(whole).split()[1:])
