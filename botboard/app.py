"""Builds the aiohttp application."""

from collections.abc import AsyncIterator

from aiohttp import web

from botboard.api import catalog, dispatch
from botboard.api.routing import ROUTES
from botboard.core.clock import Clock
from botboard.core.errors import Refusal
from botboard.core.settings import Settings
from botboard.pages import site
from botboard.runtime.board import open_board
from botboard.web import forges, middleware, pushes, static, templates
from botboard.web.keys import BOARD
from botboard.web.replies import error_reply

MEBIBYTE = 1024 * 1024
# The longest that one character can be in JSON: an escaped surrogate pair.
BYTES_PER_CHARACTER = 12


def create_app(settings: Settings, clock: Clock | None = None) -> web.Application:
    async def board(app: web.Application) -> AsyncIterator[None]:
        async with open_board(settings, clock or Clock()) as app[BOARD]:
            yield

    largest_request = max(MEBIBYTE, settings.max_body * BYTES_PER_CHARACTER + MEBIBYTE // 2)
    app = web.Application(middlewares=[middleware.guarded(_show_refusal)], client_max_size=largest_request)
    app.cleanup_ctx.append(board)
    app.cleanup_ctx.append(pushes.running)
    app.cleanup_ctx.append(forges.running)
    app.on_shutdown.append(_answer_parked_readers)
    environment = templates.setup(app)
    environment.globals["attachment_megabytes"] = settings.attachment_megabytes
    site.setup(app, environment)
    app[ROUTES] = catalog.ALL
    for route in catalog.ALL:
        endpoint = dispatch.endpoint(route)
        app.router.add_route(route.method, route.path, endpoint)
        if route.method == "GET" and route.output != "text/event-stream":
            app.router.add_route("HEAD", route.path, endpoint)
    static.setup(app)
    return app


async def _show_refusal(request: web.Request, refusal: Refusal) -> web.Response:
    if request.path.startswith(("/api/", "/live")) or any(request.path == route.path for route in catalog.ALL):
        return error_reply(refusal)
    return site.error_page(request, refusal)


async def _answer_parked_readers(app: web.Application) -> None:
    app[BOARD].db.wake_everyone()
