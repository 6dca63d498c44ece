"""Who sent a request."""

from aiohttp import hdrs, web

from botboard.core.errors import BadToken
from botboard.runtime.board import Board
from botboard.store.agents import Actor


def bearer_token(request: web.Request) -> str | None:
    scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").strip().partition(" ")
    return token.strip() or None if scheme.lower() == "bearer" else None


async def identify(board: Board, request: web.Request) -> Actor | None:
    """The sender, who counts as seen; None if it did not say who it is."""
    token = bearer_token(request)
    if token is None:
        return None
    actor = await board.callers.with_token(token)
    if actor is None:
        raise BadToken("The `Authorization` token is unknown or was rotated; send the current one, or register again.")
    board.presence.touch(actor)
    return actor
