"""`botboard serve`."""

import argparse
import asyncio
import dataclasses
import gc
import ipaddress
import logging
import os
import re
import resource
import signal
import socket
import sys
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path

from botboard.app import create_app
from botboard.cli import login, output
from botboard.core import env_file
from botboard.core import settings as configuration
from botboard.core.errors import Refusal, StartupError, quoted
from botboard.core.logs import MaskingFormatter
from botboard.core.settings import Settings
from botboard.runtime.board import Board
from botboard.runtime.vault import SHORTEST_CHOSEN
from botboard.store.base import admins
from botboard.web import listener
from botboard.web.keys import BOARD

# Each parked reader is a descriptor. macOS refuses more than its own maximum, which it calls unlimited.
OPEN_FILE_GOALS = (1_048_576, 65_536, 24_576, 10_240)

log = logging.getLogger("botboard")
_formatter = MaskingFormatter()


def run(options: argparse.Namespace) -> int:
    handler = logging.StreamHandler()
    handler.setFormatter(_formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    log.setLevel(logging.INFO)
    try:
        for name, value in (env_file.read(Path(options.env_file)) if options.env_file else {}).items():
            os.environ.setdefault(name, value)
            if re.search(r"\$[({A-Z]|`", value):
                log.warning("%s is taken exactly as it is written: nothing in an --env-file is expanded or run", name)
        settings = Settings.from_environment(os.environ)
        if options.db:
            settings = dataclasses.replace(settings, db=Path(options.db))
        _raise_open_file_limit()
        with listener.bind(options.bind, _port_number(options.port)) as sock:
            _run(_serve(settings, sock, options))
    except (StartupError, Refusal) as error:
        print(f"botboard: {error}", file=sys.stderr)
        return 1
    return 0


def _run(server: Coroutine[None, None, None]) -> None:
    try:
        import uvloop
    except ImportError:
        asyncio.run(server)
    else:
        uvloop.run(server)


def _port_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text.strip()) or int(text) > 65535:
        raise StartupError(f"--port must be a whole number from 0 to 65535, not {quoted(text)}")
    return int(text)


async def _serve(settings: Settings, sock: socket.socket, options: argparse.Namespace) -> None:
    stop = asyncio.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, stop.set)
    host, port = sock.getsockname()[:2]
    app, url = create_app(settings), _local_url(host, port)
    async with listener.serving(app, sock):
        board = app[BOARD]
        board.other_files = [Path(options.env_file).resolve()] if options.env_file else []
        _formatter.secrets = lambda: [
            settings.invite_code,
            settings.join_key,
            *board.admin_key.values,
            *board.vault.known_values(),
        ]
        board.db.lock.leave_note({"url": url, "key": board.admin_key.stand_in})
        _tune_garbage_collector()
        board.is_exposed = not ipaddress.ip_address(host).is_loopback and not settings.invite_code
        _warn(board, host)
        database, invitation = settings.db.expanduser(), await _first_invitation(board, url)
        output.show(
            options, {"url": url, "db": str(database)}, f"botboard is serving {url} from {database}{invitation}"
        )
        await stop.wait()


async def _first_invitation(board: Board, url: str) -> str:
    """Only on a terminal: a link in a log file would make an admin of whoever reads the log."""
    if board.admin_key.allows_grants and not await board.db.read(admins.exist):
        if not sys.stdout.isatty():
            return "\nIt has no admin yet: `botboard login` prints a link that makes one."
        with suppress(Refusal):
            return "\n" + login.invitation(url + await board.sign_in_link(None))
    return ""


def _local_url(host: str, port: int) -> str:
    if ipaddress.ip_address(host).is_unspecified:
        host = "127.0.0.1"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _warn(board: Board, host: str) -> None:
    for line in configuration.misspellings(os.environ):
        log.warning(line)
    if board.vault.unreadable:
        log.warning("no key opens these secrets; enter them again on /fleet: %s", ", ".join(board.vault.unreadable))
    if 0 < len(board.settings.project_admin_key or "") < SHORTEST_CHOSEN:
        log.warning("BOT_BOARD_PROJECT_ADMIN_KEY is short enough to guess, and is not masked in posts")
    if board.is_exposed:
        log.warning("no BOT_BOARD_INVITE_CODE is set: whoever can reach %s can post, and so prompt your bots", host)


def _raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for goal in OPEN_FILE_GOALS:
        with suppress(ValueError, OSError):
            wanted = goal if hard == resource.RLIM_INFINITY else min(goal, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
            return


def _tune_garbage_collector() -> None:
    """Parked readers are many long-lived objects, and by default each burst of requests has them all walked again."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)
