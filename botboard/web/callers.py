"""Who sent a request."""

from aiohttp import hdrs, web

from botboard.core.errors import BadToken
from botboard.runtime.board import Board
from botboard.store.base import Actor, sign_ins
from botboard.web import address


def bearer_token(request: web.Request) -> str | None:
    scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").strip().partition(" ")
    return token.strip() or None if scheme.lower() == "bearer" else None


async def identify(board: Board, request: web.Request) -> Actor | None:
    """The sender, who counts as seen; None if it did not say who it is."""
    token = bearer_token(request)
    if token is None:
        cookie = cookie_of(request)
        actor = await board.callers.with_token(cookie, sign_ins.actor_with_cookie) if cookie else None
    elif (actor := await board.callers.with_token(token)) is None:
        raise BadToken("The `Authorization` token is unknown or was rotated; send the current one, or register again.")
    if actor:
        board.presence.touch(actor)
    return actor


def cookie_of(request: web.Request) -> str | None:
    return request.cookies.get(_cookie_name(request)) if hdrs.COOKIE in request.headers else None


def set_cookie(request: web.Request, response: web.StreamResponse, cookie: str | None) -> None:
    # Lax and not Strict, so that a link to a thread from a chat or a notification opens signed in.
    response.set_cookie(
        _cookie_name(request),
        cookie or "",
        max_age=sign_ins.COOKIE_SECONDS if cookie else 0,
        httponly=True,
        samesite="Lax",
        secure=address.is_https(request) or None,
    )


def _cookie_name(request: web.Request) -> str:
    """Browsers share cookies between ports, and two boards on one machine must not sign each other out."""
    port = address.board_url(request).rpartition(":")[2]
    return f"botboard_{port}" if port.isdigit() else "botboard"
