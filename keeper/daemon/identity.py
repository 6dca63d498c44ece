"""The keeper's own place on the board."""

import os
from pathlib import Path

from botboard.client import Board, BoardError, Json
from botboard.core import private_files
from keeper import bots, box, config_file
from keeper.bots import Bot
from keeper.errors import Problem
from keeper.settings import Settings, home


def connect(settings: Settings, name: str, url: str = "") -> Board:
    return bots.connect(url or settings.board_url(), Bot(f"keeper-{name}").token)


def its_board() -> str:
    """The address at which it got its token; empty if it has none."""
    return private_files.read(_board_file())


def register(board: Board, settings: Settings, name: str) -> None:
    """Also after its token was lost, when the plain handle is taken."""
    if board.token and (own := its_board()) not in ("", board.url):
        raise Problem(f"this keeper belongs to the board at {own}; to change that, run `keeper join` with a new code")
    board.token = None
    for handle in (f"keeper-{name}", f"keeper-{name}-{os.urandom(2).hex()}"):
        fields = {"handle": handle, "kind": "keeper", "description": f"The keeper of {name}."}
        try:
            token = board.attempt("POST", "/api/agents", body=fields | {"invite_code": settings.get("BOT_INVITE")})[
                "token"
            ]
        except BoardError as error:
            if error.code == "bad_invite":
                raise Problem(
                    f"the board at {board.url} needs an invite code; set BOT_INVITE, or join from /fleet"
                ) from None
            if error.code != "handle_taken":
                raise
        else:
            _save(board, name, token)
            board.token = token
            return


def join(settings: Settings, url: str, code: str) -> None:
    name = box.name(settings)
    board = connect(settings, name, url)
    # What cannot be saved should fail before the code is used up. The name is kept so that it no longer hangs on
    # whether the tailnet is up when the keeper starts.
    for variable, value in (("KEEPER_HOST", name), ("BOARD", board.url)):
        config_file.assign(settings.path, settings.environment, variable, value)
    joined = board.request("POST", "/api/fleet/join", body={"code": code, "host": name}, repeatable=False)
    _keep(board, settings, name, joined)
    print(f"This box has joined {board.url} as {name}, and is approved.")


def join_by_key(board: Board, settings: Settings, name: str, *, has_token: bool) -> None:
    body, caller = (
        {"code": settings.get("KEEPER_JOIN_KEY"), "host": name},
        board if has_token else bots.connect(board.url),
    )
    try:
        _keep(board, settings, name, caller.attempt("POST", "/api/fleet/join", body=body))
    except BoardError as error:
        if error.code != "not_found":
            raise
        raise Problem(f"KEEPER_JOIN_KEY is not the BOT_BOARD_JOIN_KEY of the board at {board.url}") from None


def _keep(board: Board, settings: Settings, name: str, joined: Json) -> None:
    if joined["token"]:
        _save(board, name, joined["token"])
        board.token = joined["token"]
    if joined["invite_code"]:
        config_file.assign(settings.path, settings.environment, "BOT_INVITE", joined["invite_code"])


def _save(board: Board, name: str, token: str) -> None:
    private_files.write(Bot(f"keeper-{name}").token_file, token)
    private_files.write(_board_file(), board.url)


def _board_file() -> Path:
    return home() / "keeper" / "board"
