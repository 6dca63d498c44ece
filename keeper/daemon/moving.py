"""A keeper's half of a move. Either half can be cut off at any point, and done again from its start."""

import http.client
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from botboard.client import Board, BoardError
from botboard.core import private_files
from keeper import settings
from keeper.botpack import packing, unpacking
from keeper.bots import Bot
from keeper.errors import Problem
from keeper.settings import Settings

TIMEOUT_SECONDS = 120
# In a bot's folder: its keeper, and no person, marked it as moved; or its keeper is unpacking it.
LEAVING, ARRIVING = "leaving", "arriving"


def send(board: Board, bot: Bot, given: Settings) -> None:
    with tempfile.TemporaryDirectory(dir=settings.home(), prefix=".moving-") as folder:
        archive = Path(folder) / "botpack.tgz"
        bot.set(LEAVING, "yes")
        packing.pack(bot, archive, given, with_token=False)
        headers = {"X-Bot-Token": bot.token, "Content-Length": str(archive.stat().st_size)}
        with archive.open("rb") as file, transfer(board, "PUT", _archive_of(bot), file, headers):
            bot.token_file.unlink(missing_ok=True)
            bot.set(LEAVING, None)


def stay(bot: Bot) -> None:
    """Its move was called off, or is over."""
    bot.set(ARRIVING, None)
    if bot.has(LEAVING):
        bot.set("moved", None)
        bot.set(LEAVING, None)


def receive(board: Board, bot: Bot, given: Settings) -> None:
    if bot.exists and not bot.has("moved") and not bot.has(ARRIVING):
        raise Problem(f"this box has a bot of its own named {bot.handle}")
    try:
        _fetch_and_unpack(board, bot, given)
    except BoardError as error:
        if error.status != 404 or not bot.exists:
            raise
        # The board has lost the archive, and this box still has what it was made from.
        fetch_token(board, bot)
        bot.set("moved", None)
    bot.set("board", board.url)
    bot.set(LEAVING, None)
    board.attempt("DELETE", _archive_of(bot))
    bot.set(ARRIVING, None)


def _fetch_and_unpack(board: Board, bot: Bot, given: Settings) -> None:
    with tempfile.TemporaryDirectory(dir=settings.home(), prefix=".moving-") as folder:
        archive = Path(folder) / "botpack.tgz"
        with transfer(board, "GET", _archive_of(bot)) as reply, archive.open("wb") as file:
            shutil.copyfileobj(reply, file)
        with unpacking.opened(archive) as botpack:
            root = unpacking.root_for(botpack, None, None, given)
            token = _new_token(board, bot)
            bot.set(ARRIVING, "yes")
            unpacking.unpack(botpack, bot, token, root)


def fetch_token(board: Board, bot: Bot) -> None:
    private_files.write(bot.token_file, _new_token(board, bot))


def _new_token(board: Board, bot: Bot) -> str:
    return str(board.attempt("POST", f"/api/fleet/bots/{bot.handle}/token", body={})["token"])


def _archive_of(bot: Bot) -> str:
    return f"/api/fleet/bots/{bot.handle}/archive"


@contextmanager
def transfer(
    board: Board, method: str, path: str, body: IO[bytes] | None = None, headers: dict[str, str] | None = None
) -> Iterator[http.client.HTTPResponse]:
    """The client speaks only JSON, and holds a reply in memory."""
    address = urlsplit(board.url)
    kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
    headers = {"Authorization": f"Bearer {board.token}", **(headers or {})}
    with closing(kind(address.netloc, timeout=TIMEOUT_SECONDS)) as connection:
        try:
            connection.request(method, address.path + path, body, headers)
            reply = connection.getresponse()
            if reply.status != 200:
                is_ours = "json" in reply.getheader("Content-Type", "")
                raise BoardError(json.load(reply)["error"] if is_ours else reply.reason, reply.status)
            yield reply
        except (ConnectionError, TimeoutError, http.client.HTTPException, ValueError) as error:
            raise BoardError(f"the archive did not get through: {error}", code="no_answer") from None
