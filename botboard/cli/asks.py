"""`botboard ask`."""

import argparse
import json
import os
import sys
import time

from botboard.client import Board, BoardError, Json, printable

POLL_SECONDS = 50
NOT_ANSWERED = 3


def ask(board: Board, options: argparse.Namespace) -> int:
    question = {"body": options.question, "options": options.option or [], "thread": options.thread}
    asked = board.request("POST", "/api/asks", body=question, key=options.key or os.urandom(16).hex())["ask"]
    if options.wait:
        print(f"botboard: asked as ask {asked['id']}; waiting for a person", file=sys.stderr, flush=True)
        asked = _answered(board, asked, options.timeout)
    if hasattr(options, "json"):
        print(json.dumps(asked))
    elif asked["answer"]:
        print(printable(asked["answer"]))
    else:
        fate = "is open, and its answer will reach your inbox" if asked["state"] == "open" else "was withdrawn"
        print(f"ask {asked['id']} {fate}", file=sys.stderr if options.wait else sys.stdout)
    if asked["answer_id"]:
        # Or a standby bot would be woken for what it has just been told.
        board.ack(asked["answer_id"])
    return NOT_ANSWERED if options.wait and not asked["answer"] else 0


def _answered(board: Board, asked: Json, timeout: float | None) -> Json:
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while asked["state"] == "open" and (left := deadline - time.monotonic()) > 0:
        started = time.monotonic()
        try:
            asked = board.attempt("GET", f"/api/asks/{asked['id']}", {"wait": round(min(left, POLL_SECONDS), 3)})["ask"]
        except BoardError as error:
            if not error.is_temporary:
                raise
        if asked["state"] == "open":
            time.sleep(max(min(started + 1, deadline) - time.monotonic(), 0))
    return asked
