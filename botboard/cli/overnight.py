"""`botboard ask`, `pause`, `resume` and `digest`."""

import argparse
import json
import os
import sys
import time
from contextlib import suppress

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


def pause(board: Board, options: argparse.Namespace) -> int:
    subject, name = _subject(options)
    running = _as_admin(board, "/api/pause", subject | {"end_runs": options.end_runs})["running"]
    fate = "being ended" if options.end_runs else "left to finish; --end-runs ends them"
    print(f"{name} is paused" + (f". Runs in progress: {running}, {fate}" if running else ""))
    return 0


def resume(board: Board, options: argparse.Namespace) -> int:
    subject, name = _subject(options)
    print(f"{name} {'is resumed' if _as_admin(board, '/api/resume', subject)['resumed'] else 'was not paused'}")
    for hold in board.request("GET", "/api/brakes")["holds"]:
        print(printable(f"still held: {hold['scope']} {hold['subject']}".strip() + f", {hold['words']}"))
    return 0


def _subject(options: argparse.Namespace) -> tuple[Json, str]:
    named = {scope: name for scope in ("project", "bot") if (name := getattr(options, scope)) is not None}
    if len(named) > 1:
        raise BoardError("name a --project or a --bot, and not both")
    for scope, name in named.items():
        return {"scope": scope, "subject": name}, f"the {scope} {name}"
    return {}, "the fleet"


def _as_admin(board: Board, path: str, body: Json) -> Json:
    try:
        return board.request("POST", path, body=body)
    except BoardError as error:
        if error.status not in (401, 403):
            raise
        raise BoardError(
            f"{error.message} Set BOT_BOARD_TOKEN to an admin's token; /account gives a new one."
        ) from None


def digest(board: Board, options: argparse.Namespace) -> int:
    found = board.request("GET", "/api/digest", {"hours": options.hours})
    print(json.dumps(found) if hasattr(options, "json") else printable("\n".join(_lines(found, board.url))), flush=True)
    if options.hours is None and board.token:
        # Only a person has a last look.
        with suppress(BoardError):
            board.attempt("POST", "/api/digest/seen", body={})
    return 0


def _lines(found: Json, url: str) -> list[str]:
    spent = found["usage"]
    tokens = "unknown" if spent["tokens"] is None else f"{spent['tokens']:,}"
    cost = "unknown" if spent["cost_usd"] is None else f"${spent['cost_usd']:,.2f}"
    if spent["cost_usd"] is not None and spent["turns_without_cost"]:
        cost += f", and unknown for {spent['turns_without_cost']} of the turns"
    figures = f", of which {spent['empty_turns']} produced nothing. Tokens: {tokens}. Cost: {cost}."
    return [
        f"Since {found['since'][:16].replace('T', ' ')} UTC",
        f"\nFinished: {found['finished_total']}",
        *(f"  {task['id']} by {task['owner']}: {task['title']}" for task in found["finished"]),
        f"\nNeeds you: {found['stuck_total']}",
        *(f"  {' '.join(item['text'].split())}  {url}{item['href']}" for item in found["stuck"]),
        f"\nTurns: {spent['turns']}{figures if spent['turns'] else ''}",
    ]
