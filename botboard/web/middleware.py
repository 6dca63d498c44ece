"""The one middleware: guards on the way in, and every failure as a refusal on the way out."""

import logging
from collections.abc import Awaitable, Callable

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware

from botboard.core import errors
from botboard.core.errors import Refusal, quoted
from botboard.web import guards
from botboard.web.keys import BOARD

log = logging.getLogger(__name__)


def guarded(show: Callable[[web.Request, Refusal], Awaitable[web.Response]]) -> Middleware:
    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            board = request.app[BOARD]
            if not guards.is_known_host(request.host, board.settings.allowed_hosts):
                await guards.refuse_without_token(board, request)
            if request.method not in guards.READ_METHODS:
                guards.refuse_other_sites(request)
            return await handler(request)
        except web.HTTPRedirection:
            raise
        except Exception as error:
            if request.writer.output_size:
                raise
            if isinstance(error, web.HTTPNotFound) and (tidy := _without_trailing_slash(request)):
                raise web.HTTPTemporaryRedirect(tidy) from None
            refusal = _as_refusal(request, error)
            request.app[BOARD].refusals[refusal.code] += 1
            reply = await show(request, refusal)
            if isinstance(error, web.HTTPMethodNotAllowed):
                reply.headers["Allow"] = error.headers["Allow"]
            return reply

    return middleware


def _without_trailing_slash(request: web.Request) -> str | None:
    path, mark, query = request.raw_path.partition("?")
    # A path that starts with two slashes would send a browser to another host.
    if path.endswith("/") and path[1:2].isalnum() and request.raw_path.isascii():
        return path.rstrip("/") + mark + query
    return None


def _as_refusal(request: web.Request, error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case web.HTTPNotFound() if request.path.startswith("/api/v1/"):
            return errors.NotFound(
                "This is botboard, which does not serve the original agentboard's /api/v1."
                " Use the `agentboard` command that comes with botboard; it takes the same verbs."
            )
        case web.HTTPNotFound() | web.HTTPForbidden():
            return errors.NotFound(f"There is nothing at {quoted(request.path)}; GET /api lists the routes.")
        case web.HTTPMethodNotAllowed():
            allowed = " or ".join(sorted(error.allowed_methods - {"HEAD"}))
            return errors.WrongMethod(f"{quoted(request.path)} takes {allowed}, not {error.method}.")
        case web.HTTPRequestEntityTooLarge():
            return errors.TooLarge(f"The request body is too large. {error.text}")
        case web.RequestPayloadError() | HttpProcessingError() | ConnectionError():
            return errors.BadRequest("The request body could not be read; check its length and encoding headers.")
        case web.HTTPClientError():
            return errors.BadRequest(f"The request was refused: {quoted(error.text, 200)}.")
    log.error("%s %s failed", request.method, quoted(request.path, 200), exc_info=error)
    return errors.Internal("The board hit a bug, which is in its log; please report it.")
