"""What the task commands share in reading their command line."""

import argparse
import sys
from typing import Any


class Formatter(argparse.HelpFormatter):
    """With a fixed width. argparse makes one for each flag, and would ask the terminal for its size each time."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=100)


def number(text: str) -> float:
    if not abs(float(text)) < float("inf"):
        raise ValueError(text)
    return float(text)


def declare(parser: argparse.ArgumentParser, arguments: str) -> None:
    """Words in capitals are positional, and the others flags.

    After a flag, `*` makes it required, `+` repeatable, `?` a switch, `#` a whole number and `%` any number.
    """
    marks: dict[str, dict[str, Any]] = {
        "*": {"required": True, "help": "required"},
        "+": {"action": "append", "help": "may be repeated"},
        "?": {"action": "store_true"},
        "#": {"type": int},
        "%": {"type": number},
    }
    for word in arguments.split():
        name = word.rstrip("".join(marks))
        settings = {key: value for mark in word[len(name) :] for key, value in marks[mark].items()}
        parser.add_argument(name if name.isupper() else f"--{name}", **settings)


def prepare_output() -> None:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")


def agrees(question: str) -> bool:
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        print()
        return False
