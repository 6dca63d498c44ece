"""Listening on a socket, with the settings that thousands of parked connections need."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, cast

from aiohttp import web
from aiohttp.http_exceptions import LineTooLong

from botboard.core.errors import BadRequest, StartupError
from botboard.web.admission import Admission
from botboard.web.framing import OneAtATime
from botboard.web.keys import BOARD
from botboard.web.replies import error_reply

# A whole fleet reconnects at once after a restart. The kernel lowers this to its own maximum.
BACKLOG = 16_384
# Longer than the longest usual gap between one agent's requests, and than a proxy's 60 s.
KEEPALIVE_SECONDS = 75
# aiohttp may wait twice this for a request that will not finish.
SHUTDOWN_SECONDS = 0.25
MAX_LINE_BYTES = 32_768

_Handle = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


class _Connection(web.RequestHandler):
    """Is timed while it sends or takes something. Answers what is not even HTTP in the board's own error shape."""

    __slots__ = ("_admission", "_is_served", "_socket")
    _parser: Any

    def __init__(self, admission: Admission, manager: web.Server, **options: Any) -> None:
        super().__init__(manager, **options)
        self._admission, self._parser = admission, OneAtATime(self, self._parser)
        # Its request is all there, and what it may send meanwhile is a WebSocket's or the next request.
        self._is_served = False
        admission.open += 1

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._socket = cast(asyncio.Transport, transport)
        self._admission.expect(self._socket, 0, is_request=True)

    def connection_lost(self, exc: BaseException | None) -> None:
        self._admission.open -= 1
        self._admission.deadlines.pop(self._socket, None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if not self._is_served and self._parser and self._parser.is_amid_request():
            self._admission.expect(self._socket, len(data), is_request=True)

    def note_whole_request(self) -> None:
        # A request that was refused early may end after its reply.
        if self._current_request is not None:
            self._is_served = True
            self._admission.deadlines.pop(self._socket, None)

    async def finish_response(
        self, request: web.BaseRequest, resp: web.StreamResponse, start_time: float | None
    ) -> tuple[web.StreamResponse, bool]:
        self._is_served = False
        if self._parser:
            self._parser.answered_body = request.content
        if request.content.exception():
            resp.force_close()
        self._admission.expect(self._socket, resp.content_length or 0, is_request=False)
        try:
            return await super().finish_response(request, resp, start_time)
        finally:
            self._admission.deadlines.pop(self._socket, None)
            if self._parser and self._parser.is_amid_request():
                self._admission.expect(self._socket, 0, is_request=True)

    def handle_error(
        self, request: web.BaseRequest, status: int = 500, exc: BaseException | None = None, message: str | None = None
    ) -> web.StreamResponse:
        if status != 400:
            return super().handle_error(request, status, exc, message)
        if isinstance(exc, LineTooLong):
            reply = error_reply(BadRequest(f"The URL or a header is too long; keep each to {MAX_LINE_BYTES} bytes."))
        else:
            reply = error_reply(
                BadRequest("The request is not valid HTTP; percent-encode the URL, and check the headers.")
            )
        reply.force_close()
        return reply


def _at_the_door(handle: _Handle) -> _Handle:
    async def refuse() -> web.StreamResponse:
        return error_reply(BadRequest("The `Expect` header can only be 100-continue; leave it out."))

    def receive(request: web.BaseRequest) -> Awaitable[web.StreamResponse]:
        request.content.on_eof(cast(_Connection, request.protocol).note_whole_request)
        # aiohttp would answer this header itself, before any middleware and in its own shape.
        return handle(request) if request.headers.get("Expect", "").lower() in ("", "100-continue") else refuse()

    return receive


def bind(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        # `localhost` may list ::1 first, where clients that use 127.0.0.1 would not find it.
        family, _, _, _, address = min(found, key=lambda candidate: candidate[0] != socket.AF_INET)
        return socket.create_server(address[:2], family=family, backlog=BACKLOG, dualstack_ipv6=address[0] == "::")
    except (OSError, ValueError) as error:
        code = getattr(error, "errno", None)
        if code == errno.EADDRINUSE:
            raise StartupError(f"port {port} on {host} is taken; stop what uses it, or choose another --port") from None
        if code == errno.EACCES:
            raise StartupError(f"port {port} needs root; choose a --port above 1023") from None
        raise StartupError(
            f"--bind {host} is not an address of this machine; use 127.0.0.1, or 0.0.0.0 for all"
        ) from None


@asynccontextmanager
async def serving(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    # Without cancellation, an abandoned long-poll would stay parked until its time ran out.
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=SHUTDOWN_SECONDS)
    await runner.setup()
    loop, manager = asyncio.get_running_loop(), runner.server
    assert manager is not None
    manager.request_handler = _at_the_door(manager.request_handler)
    admission = Admission(app[BOARD].settings.send_timeout, app[BOARD].refusals)
    dropping = asyncio.create_task(admission.drop_the_slow())

    def connection() -> asyncio.Protocol:
        if admission.open >= admission.capacity:
            return admission.turn_away()
        return _Connection(
            admission,
            manager,
            loop=loop,
            access_log=None,  # It would cost a third of each request, and record queries.
            auto_decompress=False,
            keepalive_timeout=KEEPALIVE_SECONDS,
            max_line_size=MAX_LINE_BYTES,
            max_field_size=MAX_LINE_BYTES,
        )

    try:
        server = await loop.create_server(connection, sock=listener, backlog=BACKLOG)
        try:
            yield
        finally:
            server.close()
    finally:
        dropping.cancel()
        await runner.cleanup()
