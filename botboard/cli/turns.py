"""`botboard stop` and `retry`."""

import argparse
import os

from botboard.cli import output
from botboard.cli.brakes import as_admin
from botboard.client import Board, BoardError


def stop(board: Board, options: argparse.Namespace) -> int:
    turn_id = options.turn if options.turn.isascii() and options.turn.isdigit() else _turn_of(board, options.turn)
    turn = as_admin(board, f"/api/turns/{turn_id}/stop", {"retry": options.retry}, os.urandom(16).hex())["turn"]
    asked = " ".join(str(item["message_id"]) for item in turn["items"] if item["why"] not in ("task", "mid_run"))
    fate = "runs again" if options.retry else f"waits for `botboard retry {asked}`"
    words = f"turn {turn['id']} of {turn['bot']} is being stopped, and its work {fate}"
    output.show(options, turn, words)
    return 0


def retry(board: Board, options: argparse.Namespace) -> int:
    for message_id in options.messages:
        reply = as_admin(board, f"/api/messages/{message_id}/retry", {})
        output.show(options, reply, f"message {message_id} is queued again")
    return 0


def _turn_of(board: Board, handle: str) -> int:
    for turn in board.request("GET", "/api/turns", {"bot": handle, "limit": 1})["turns"]:
        if turn["outcome"] is None:
            return int(turn["id"])
    raise BoardError(f"{handle} is not in a run; `botboard pause --bot {handle}` keeps it from starting one")
