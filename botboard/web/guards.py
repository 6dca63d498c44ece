"""Keeping other web sites off the board. Any page that its operator opens can send requests to a local port."""

import ipaddress
import re
import socket
from functools import lru_cache

from aiohttp import hdrs, web

from botboard.core.errors import CrossSite, UnknownHost, quoted
from botboard.core.git_urls import PRIVATE_SUFFIXES
from botboard.runtime.board import Board
from botboard.web import address, callers

READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})


def refuse_other_sites(request: web.Request) -> None:
    # Browsers send Sec-Fetch-Site only to HTTPS and to localhost, so plain HTTP on a tailnet has just Origin.
    if site := request.headers.get("Sec-Fetch-Site"):
        if site not in ("same-origin", "none"):
            raise CrossSite(f"`Sec-Fetch-Site` is {quoted(site)}: pages of other sites cannot write to this board.")
    elif (origin := request.headers.get(hdrs.ORIGIN)) and not _is_own(origin, request):
        raise CrossSite(f"`Origin` is {quoted(origin)}: pages of other sites cannot write to this board.")


def _is_own(origin: str, request: web.Request) -> bool:
    return origin.lower().partition("://")[2] == address.board_url(request).partition("://")[2]


def is_listed_origin(origin: str, allowed: tuple[str, ...]) -> bool:
    """Judged without the request's `Host`, which a rebound name would match."""
    name = re.sub(r":\d+$", "", origin.lower().partition("://")[2])
    suffixes = tuple(entry for entry in allowed if entry.startswith("."))
    return name in ("localhost", "127.0.0.1", "[::1]", *allowed) or "*" in allowed or name.endswith(suffixes)


@lru_cache(maxsize=256)
def is_known_host(authority: str, allowed: tuple[str, ...]) -> bool:
    """Whether this is a name that an outsider's DNS cannot point at the board."""
    name = address.host_name(authority)
    if "." not in name or name == socket.gethostname().lower() or name in allowed or "*" in allowed:
        return True
    if name.endswith((*PRIVATE_SUFFIXES, *(entry for entry in allowed if entry.startswith(".")))):
        return True
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


async def refuse_without_token(board: Board, request: web.Request) -> None:
    token = callers.bearer_token(request)
    if token is None or await board.callers.with_token(token) is None:
        raise UnknownHost(
            f"The `Host` {quoted(address.host_name(request.host), 255)} is not one of this board's names;"
            " add it to BOT_BOARD_ALLOWED_HOSTS on the server, or send a valid bearer token."
        )
