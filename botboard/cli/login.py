"""`botboard login`. Being able to read the board's files is what proves that its operator is asking."""

import argparse
import os
import sys
from pathlib import Path

from botboard.cli import output
from botboard.client import Board
from botboard.core.database import lock
from botboard.core.errors import StartupError
from botboard.core.settings import Settings
from botboard.store.base import sign_ins


def invitation(link: str) -> str:
    return f"Open this to sign in as an admin. It works once, within {sign_ins.LINK_SECONDS // 60} minutes:\n  {link}"


def run(options: argparse.Namespace) -> int:
    try:
        path = Path(options.db) if options.db else Settings.from_environment(os.environ).db
        note = lock.read_note(path)
        if note is None:
            raise StartupError(f"no board is serving {path}; start it, or name its file with --db")
    except StartupError as error:
        print(f"botboard: {error}", file=sys.stderr)
        return 1
    address = Board(getattr(options, "url", None) or note["url"], token_file=None).url
    board = Board(note["url"], token_file=None, patience=2)
    link = address + board.request("POST", "/api/admin/sign-in-links", body={"key": note["key"]})["path"]
    output.show(options, {"link": link, "seconds": sign_ins.LINK_SECONDS}, invitation(link))
    return 0
