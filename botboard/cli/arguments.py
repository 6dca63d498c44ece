"""What the six commands share in reading their command line."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

from botboard import __version__, client
from botboard.cli import output

WIDEST_HELP = 100
SHELLS = ("bash", "zsh", "fish")
# Each came after a release in which a flag that starts alike could be typed shorter, as --n for --name.
_LATER_FLAGS = {"--accept", "--attach", "--limit", "--no-sandbox", "--sandbox", "--withdraw"}
_SYNONYMS = {"list": "ls", "ls": "list"}

Add = Callable[..., object]


class Group(NamedTuple):
    """A section of a command's help."""

    title: str
    verbs: tuple[str, ...]
    example: str


class Formatter(argparse.HelpFormatter):
    """argparse makes one for each flag, and would import shutil to learn the terminal's width."""

    def __init__(self, prog: str) -> None:
        columns = os.get_terminal_size().columns if os.isatty(1) else 0
        super().__init__(prog, max_help_position=28, width=min(columns or WIDEST_HELP, WIDEST_HELP) - 2)


class Parser(argparse.ArgumentParser):
    """A command or a verb. Its help sorts the verbs into `groups`, and its errors guess what was meant."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=Formatter, **settings)
        self.groups: Sequence[Group] = ()
        self.verbs: Any = None
        self.set_defaults(parser=self)

    def add_subparsers(self, **settings: Any) -> Any:
        self.verbs = super().add_subparsers(prog=self.prog, **settings)
        return self.verbs

    def verb(self, name: str, help: str, *parents: argparse.ArgumentParser, **defaults: Any) -> "Parser":
        """`defaults` are put in the options when it is typed."""
        verbs = self.verbs or self.add_subparsers(metavar="VERB", required=True)
        added: Parser = verbs.add_parser(
            name, help=help, description=help, parents=parents, allow_abbrev=self.allow_abbrev
        )
        added.set_defaults(**defaults)
        return added

    def add_version_and_completion(self) -> None:
        self.add_argument("--version", action="version", version=f"{self.prog} {__version__}", help="print the version")
        about = "print a script with which a shell completes this command"
        verb = self.verb("completion", about, json_option(), run=lambda options: _print_completion(self, options))
        verb.add_argument("shell", choices=SHELLS, help="the shell that will load it")

    def leaves(self) -> list["Parser"]:
        """The verbs that can be run, however deep."""
        return [leaf for verb in self.verbs.choices.values() for leaf in verb.leaves()] if self.verbs else [self]

    def arguments(self) -> list[argparse.Action]:
        """Its flags and positional arguments, but for --help and its verbs."""
        return [action for action in self._actions if action.dest != "help" and action is not self.verbs]

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        options, unknown = self.parse_known_args(args, namespace)
        if unknown:
            verb = options.parser
            guess = _guess(unknown[0].partition("=")[0], list(verb._option_string_actions))
            verb.error(f"unrecognized arguments: {' '.join(unknown)}{guess}")
        return options

    def _get_option_tuples(self, option_string: str) -> Any:
        matches = super()._get_option_tuples(option_string)
        released = [match for match in matches if match[1] not in _LATER_FLAGS]
        return released if len(released) == 1 else matches

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        verbs = list(action.choices or ()) if action is self.verbs else []
        if verbs and value not in verbs:
            guess = _guess(value, verbs) or _guess(_SYNONYMS.get(value, ""), verbs)
            self.error(f"there is no verb {value!r}{guess}")
        super()._check_value(action, value)

    def error(self, message: str) -> NoReturn:
        self.refuse(f"{message}; see `{self.prog} --help`")

    def refuse(self, message: str) -> NoReturn:
        super().error(message)

    def format_help(self) -> str:
        if not self.groups:
            return super().format_help()
        width = max(map(len, self.verbs.choices)) + 2
        sections = [self.format_usage().strip(), str(self.description)]
        for group in self.all_groups():
            lines = [f"    {name:<{width}}{self.verbs.choices[name].description}" for name in group.verbs]
            example = [f"  Example: {group.example}"] if group.example else []
            sections.append("\n".join([f"{group.title}:", *lines, *example]))
        options = Formatter(self.prog)
        options.start_section("options")
        options.add_arguments([action for action in self._actions if action.option_strings])
        options.end_section()
        return "\n\n".join([*sections, options.format_help().strip(), f"`{self.prog} VERB --help` explains a verb.\n"])

    def all_groups(self) -> list[Group]:
        """With one more for the verbs that are in none."""
        grouped = {name for group in self.groups for name in group.verbs}
        others = tuple(name for name in self.verbs.choices if name not in grouped)
        return [*self.groups, *([Group("Other verbs", others, "")] if others else [])]


def _guess(typed: str, known: list[str]) -> str:
    import difflib

    return "".join(f" (did you mean {close}?)" for close in difflib.get_close_matches(typed, known, n=1, cutoff=0.7))


def _print_completion(command: Parser, options: argparse.Namespace) -> int:
    import shtab

    # A shell that has a script for a command offers no paths unless the script says where.
    paths = dict.fromkeys(("FILE", "PATH", "SOURCE"), shtab.FILE) | {"DIR": shtab.DIRECTORY}
    for action in (action for verb in command.leaves() for action in verb.arguments()):
        # Without an empty list for a free word, zsh shows the flags that fit there and will not insert one.
        free_word = None if action.option_strings or action.choices else {"zsh": "()"}
        if kind := paths.get(str(action.metavar or action.dest.upper()), free_word):
            action.complete = kind  # type: ignore[attr-defined]
    script = shtab.complete(command, options.shell)
    output.show(options, {"script": script}, script)
    return 0


def url_option() -> Parser:
    shared = Parser(add_help=False, argument_default=argparse.SUPPRESS)
    shared.add_argument("--url", help=client.URL_HELP)
    return shared


def json_option() -> Parser:
    shared = Parser(add_help=False, argument_default=argparse.SUPPRESS)
    shared.add_argument("--json", action="store_true", help="print only JSON, one object a line")
    return shared


def prepare_output() -> None:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")


def agrees(question: str) -> bool:
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        print()
        return False
