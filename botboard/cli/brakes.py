"""`botboard pause` and `resume`."""

import argparse

from botboard.client import Board, BoardError, Json, printable


def pause(board: Board, options: argparse.Namespace) -> int:
    subject, name = _subject(options)
    running = as_admin(board, "/api/pause", subject | {"end_runs": options.end_runs})["running"]
    fate = "being ended" if options.end_runs else "left to finish; --end-runs ends them"
    print(f"{name} is paused" + (f". Runs in progress: {running}, {fate}" if running else ""))
    return 0


def resume(board: Board, options: argparse.Namespace) -> int:
    subject, name = _subject(options)
    print(f"{name} {'is resumed' if as_admin(board, '/api/resume', subject)['resumed'] else 'was not paused'}")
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


def as_admin(board: Board, path: str, body: Json, key: str | None = None) -> Json:
    try:
        return board.request("POST", path, body=body, key=key)
    except BoardError as error:
        if error.status not in (401, 403):
            raise
        raise BoardError(
            f"{error.message} Set BOT_BOARD_TOKEN to an admin's token; /account gives a new one."
        ) from None
