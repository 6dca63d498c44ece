"""`botboard pause` and `resume`."""

import argparse

from botboard.cli import output
from botboard.client import Board, BoardError, Json, printable


def pause(board: Board, options: argparse.Namespace) -> int:
    subject, name = _subject(options)
    reply = as_admin(board, "/api/pause", subject | {"end_runs": options.end_runs})
    fate = "being ended" if options.end_runs else "left to finish; --end-runs ends them"
    runs = f". Runs in progress: {reply['running']}, {fate}" if reply["running"] else ""
    output.show(options, reply, f"{name} is paused{runs}")
    return 0


def resume(board: Board, options: argparse.Namespace) -> int:
    subject, name = _subject(options)
    reply = as_admin(board, "/api/resume", subject)
    holds = board.request("GET", "/api/brakes")["holds"]
    lines = [f"{name} {'is resumed' if reply['resumed'] else 'was not paused'}"]
    lines += [f"still held: {hold['scope']} {hold['subject']}".strip() + f", {hold['words']}" for hold in holds]
    output.show(options, reply | {"holds": holds}, printable("\n".join(lines)))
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
        raise BoardError(needs_admin(board, error)) from None


def needs_admin(board: Board, error: BoardError) -> str:
    cause = "This takes an admin." if error.code == "token_required" else error.message
    where = f"sign in with `botboard login` on the board's machine, and replace yours at {board.url}/account"
    shortcut = "Whoever ran `botboard init` there can add `--as $USER-cli` instead"
    return f"{cause} Set BOT_BOARD_TOKEN to an admin's token: {where}. {shortcut}."
