"""What `botboard connect` has done on this account, and who a coding CLI therefore is."""

import json
import os
from pathlib import Path
from typing import Any

from botboard.client import Board, BoardError
from botboard.core import private_files

CLIS = ("claude", "codex", "opencode", "copilot", "gemini", "cursor")


def folder() -> Path:
    return Path.home() / ".config" / "bot_board"


def path() -> Path:
    return folder() / "connections.json"


def load() -> dict[str, Any]:
    """`identities` is by CLI and then by address, and outlives a disconnect."""
    try:
        record = {"format": 1, "identities": {}, "installs": [], "made": []}
        return record | dict(json.loads(private_files.read(path()) or "{}"))
    except (ValueError, TypeError):
        raise BoardError(f"{path()} is damaged; mend it, or delete it and connect again", code="bad_file") from None


def is_launched() -> bool:
    return bool(os.environ.get("BOT_TURN") and os.environ.get("BOT_BOARD_URL"))


def board_of(cli: str, url: str | None) -> tuple[Board, bool] | None:
    """The board as this CLI reaches it, and whether that is through a connection, which has sessions."""
    if is_launched():
        return Board(), False
    known = load()["identities"].get(cli, {})
    if url is None and os.environ.get("BOT_BOARD_TOKEN"):
        return Board(), False
    chosen = Board(url, token_file=None).url if url else next(reversed(known), None)
    return (Board(chosen, handle=known[chosen]), True) if chosen in known else None
