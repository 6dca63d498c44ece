"""`botboard ask`."""

import argparse
import json
import os
import sys
import time

from botboard.client import Board, BoardError, Json, printable
from botboard.core import quoting

POLL_SECONDS = 50
BAD_USAGE = 2
NOT_ANSWERED = 3


def ask(board: Board, options: argparse.Namespace) -> int:
    endings = (options.accept is not None) + options.withdraw
    if (options.question is None) == (options.id is None) or endings > (options.id is not None):
        print("botboard: give a question, or --id with at most one of --accept and --withdraw", file=sys.stderr)
        return BAD_USAGE
    asked = _begin(board, options)
    replies: list[Json] = []
    if options.wait and asked["state"] == "open":
        print(f"botboard: asked as ask {asked['id']}; waiting for a person", file=sys.stderr, flush=True)
        asked, replies = _wait(board, asked, options.timeout)
    if hasattr(options, "json"):
        print(json.dumps(asked | {"replies": replies}))
    elif asked["answer"]:
        print(printable(asked["answer"]))
    elif replies:
        # Not on standard output, which a script takes for the answer.
        print(_not_yet(asked, replies), file=sys.stderr)
    else:
        fate = "is open, and its answer will reach your inbox" if asked["state"] == "open" else "was withdrawn"
        print(f"ask {asked['id']} {fate}", file=sys.stderr if options.wait else sys.stdout)
    if told := [asked["answer_id"]] if asked["answer_id"] else [reply["id"] for reply in replies]:
        # Or a standby bot would be woken for what it has just been told.
        board.ack(*told)
    return NOT_ANSWERED if options.wait and not asked["answer"] else 0


def _begin(board: Board, options: argparse.Namespace) -> Json:
    path = f"/api/asks/{options.id}"
    if options.id is None:
        question = {"body": options.question, "options": options.option or [], "thread": options.thread}
        reply = board.request("POST", "/api/asks", body=question, key=options.key or os.urandom(16).hex())
    elif options.accept is not None:
        reply = board.request("POST", f"{path}/accept", body={"reply": options.accept})
    else:
        reply = board.request("POST", f"{path}/withdraw", body={}) if options.withdraw else board.request("GET", path)
    asked: Json = reply["ask"]
    return asked


def _wait(board: Board, asked: Json, timeout: float | None) -> tuple[Json, list[Json]]:
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while (left := deadline - time.monotonic()) > 0:
        started, query = time.monotonic(), {"wait": round(min(left, POLL_SECONDS), 3), "or_reply": "true"}
        try:
            found = board.attempt("GET", f"/api/asks/{asked['id']}", query)
            if found["ask"]["state"] != "open" or found.get("replies"):
                return found["ask"], found.get("replies", [])
        except BoardError as error:
            if not error.is_temporary:
                raise
        time.sleep(max(min(started + 1, deadline) - time.monotonic(), 0))
    return asked, []


def _not_yet(asked: Json, replies: list[Json]) -> str:
    lines = []
    for reply in replies:
        lines += [f"{quoting.author(reply['author'], True, None)} replied in message {reply['id']}:"]
        lines += [quoting.lines(reply["body"])]
        lines += [f"It goes on: botboard api GET /api/messages/{reply['id']}"] if reply["truncated"] else []
    again, last = f"botboard ask --id {asked['id']}", replies[-1]["id"]
    lines += [f"Ask {asked['id']} is still open. If that answers it: {again} --accept {last}"]
    return "\n".join([*lines, f"If not: botboard say --reply-to {last} TEXT, then {again} --wait"])
