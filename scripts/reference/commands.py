"""The page of commands, from their parsers. argparse's own help differs between Pythons, so this lays it out."""

import argparse
from collections.abc import Iterable, Iterator

from botboard.cli import commands
from botboard.cli.agentboard import parser as agentboard
from botboard.cli.arguments import Parser
from botboard.cli.workboard import parser as workboard
from keeper import routines
from keeper.daemon import main as keeper
from keeper.launcher import main as bot
from scripts.reference.markdown import code

PARSERS = (commands.parser, bot.parser, keeper.parser, routines.parser, agentboard.build, workboard.build)

INTRODUCTION = """\
# Commands

This page lists every verb and flag of the six commands:
{links}.
`COMMAND VERB --help` prints the same.
[The command line](../command-line.md) explains what they share: finding the board, tokens, durations and exit codes.

Each command takes `--version`. A flag is optional unless it says that it is required. An argument in square brackets is
optional too, and `...` means one or more."""


def page() -> str:
    parsers = [build() for build in PARSERS]
    links = ", ".join(f"[{parser.prog}](#{parser.prog})" for parser in parsers)
    return "\n\n".join([INTRODUCTION.format(links=links), *(part for own in parsers for part in _command(own))]) + "\n"


def _command(command: Parser) -> Iterator[str]:
    yield f"## {command.prog}\n\n{command.description} These flags go before or after any verb that uses them."
    shared = [action for action in command.arguments() if action.dest != "version"]
    yield _listed(shared)
    if not command.groups:
        yield from _verbs(command.leaves(), shared, "###")
        return
    for group in command.all_groups():
        yield f"### {group.title}"
        yield from _verbs(
            (verb for name in group.verbs for verb in command.verbs.choices[name].leaves()), shared, "####"
        )


def _verbs(verbs: Iterable[Parser], shared: list[argparse.Action], level: str) -> Iterator[str]:
    first_with: dict[str, str] = {}
    for verb in verbs:
        own = [action for action in verb.arguments() if _line(action) not in map(_line, shared)]
        about = str(verb.description)
        heading = f"{level} {verb.prog}\n{about[0].upper()}{about[1:]}."
        if len(own) > 4 and (first := first_with.setdefault(_listed(own), verb.prog)) != verb.prog:
            yield f"{heading} It takes the arguments of [{first}](#{first.replace(' ', '-')})."
        else:
            yield f"{heading}\n{_listed(own)}".strip()


def _listed(actions: list[argparse.Action]) -> str:
    return "\n".join(map(_line, sorted(actions, key=lambda action: bool(action.option_strings))))


def _line(action: argparse.Action) -> str:
    required = " (required)" if action.option_strings and action.required else ""
    return f"- {_spelling(action)}{required}: {str(action.help) % vars(action)}"


def _spelling(action: argparse.Action) -> str:
    value = "|".join(action.choices) if action.choices else str(action.metavar or action.dest.upper())
    if not action.option_strings:
        return code({"?": "[{}]", "*": "[{}...]", "+": "{}..."}.get(str(action.nargs), "{}").format(value))
    flag, *aliases = sorted(action.option_strings, key=lambda name: not name.startswith("--"))
    return ", ".join(map(code, [flag if action.nargs == 0 else f"{flag} {value}", *aliases]))
