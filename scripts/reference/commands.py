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
from scripts.reference.markdown import code, table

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


def leaves(parser: Parser) -> Iterator[Parser]:
    """The verbs that can be run, however deep."""
    if not parser.verbs:
        yield parser
    for verb in parser.verbs.choices.values() if parser.verbs else ():
        yield from leaves(verb)


def arguments_of(verb: Parser) -> list[argparse.Action]:
    return [action for action in verb._actions if action.dest != "help"]


def _command(command: Parser) -> Iterator[str]:
    yield f"## {command.prog}\n\n{command.description}"
    verbs = list(leaves(command))
    shared = {action.option_strings[0]: action for verb in verbs for action in filter(_is_shared, arguments_of(verb))}
    yield "Its verbs share these flags, unless a verb says otherwise."
    yield _table(shared.values())
    if not command.groups:
        yield from _verbs(verbs, list(shared), "###")
        return
    for group in command.all_groups():
        yield f"### {group.title}"
        verbs = [verb for name in group.verbs for verb in leaves(command.verbs.choices[name])]
        yield from _verbs(verbs, list(shared), "####")


def _is_shared(action: argparse.Action) -> bool:
    """Those of a parent parser have no default, so that they can stand on either side of the verb."""
    return action.default is argparse.SUPPRESS


def _verbs(verbs: list[Parser], shared: list[str], level: str) -> Iterator[str]:
    first_with: dict[str, str] = {}
    for verb in verbs:
        own = [action for action in arguments_of(verb) if not _is_shared(action)]
        lacks = [code(flag) for flag in shared if flag not in verb._option_string_actions]
        limits = "none of the shared flags" if lacks == list(map(code, shared)) else f"no {' or '.join(lacks)}"
        about = str(verb.description)
        yield f"{level} {verb.prog}"
        yield f"{about[0].upper()}{about[1:]}." + (f" It takes {limits}." if lacks else "")
        if len(own) > 4 and (first := first_with.setdefault(_table(own), verb.prog)) != verb.prog:
            yield f"Its arguments are those of [{first}](#{first.replace(' ', '-')})."
        elif own:
            yield _table(own)


def _table(actions: Iterable[argparse.Action]) -> str:
    in_order = sorted(actions, key=lambda action: bool(action.option_strings))
    return table(("Argument", "Meaning"), ((_spelling(action), _meaning(action)) for action in in_order))


def _spelling(action: argparse.Action) -> str:
    value = "|".join(action.choices) if action.choices else str(action.metavar or action.dest.upper())
    if not action.option_strings:
        return code({"?": "[{}]", "*": "[{}...]", "+": "{}..."}.get(str(action.nargs), "{}").format(value))
    flag, *aliases = sorted(action.option_strings, key=lambda name: not name.startswith("--"))
    return ", ".join(map(code, [flag if action.nargs == 0 else f"{flag} {value}", *aliases]))


def _meaning(action: argparse.Action) -> str:
    text = str(action.help) % vars(action)
    return f"required: {text}" if action.option_strings and action.required else text
