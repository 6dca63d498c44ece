"""What a verb prints: sentences for a person, or with --json nothing but JSON."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from typing import Any


def show(options: argparse.Namespace, result: dict[str, Any], text: str) -> None:
    print(json.dumps(result) if hasattr(options, "json") else text, flush=True)


def lines(rows: Iterable[dict[str, Any]]) -> None:
    """A listing under --json."""
    for row in rows:
        print(json.dumps(row))


def aside(options: argparse.Namespace) -> AbstractContextManager[object]:
    """With --json, what is printed meanwhile goes to standard error."""
    return redirect_stdout(sys.stderr if hasattr(options, "json") else sys.stdout)


@contextmanager
def result(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """For a verb that tells of each step. With --json that is set aside, and the fields are printed at the end."""
    fields: dict[str, Any] = {}
    with aside(options):
        yield fields
    if hasattr(options, "json"):
        print(json.dumps(fields, default=str), flush=True)
