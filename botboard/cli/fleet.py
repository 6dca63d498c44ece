"""`botboard remove-bot`."""

import argparse
from urllib.parse import quote

from botboard.cli import output
from botboard.cli.arguments import agrees
from botboard.cli.brakes import as_admin
from botboard.client import Board, BoardError, printable


def remove_bot(board: Board, options: argparse.Namespace) -> int:
    question = f"Stop {options.bot} for good, end its token, and give its work to others?"
    if not options.yes:
        # So that nobody is asked about a name that was mistyped.
        board.request("GET", f"/api/agents/{quote(options.bot, safe='')}")
    with output.aside(options):
        is_sure = options.yes or agrees(printable(question))
    if not is_sure:
        raise BoardError("nothing was removed; --yes does it without asking")
    done = as_admin(board, f"/api/fleet/bots/{quote(options.bot, safe='')}/remove", {})
    released = f" Released: {', '.join(done['released'])}." if done["released"] else ""
    words = printable(f"{done['handle']} is removed.{released} {done['left']}")
    output.show(options, done, words)
    return 0
