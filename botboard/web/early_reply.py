"""Writing a reply straight to its socket. From outside its task, that halves the time to wake a thousand readers."""

import asyncio
import time
from email.utils import formatdate
from functools import lru_cache
from http import HTTPStatus

import orjson
from aiohttp import HttpVersion11, web

from botboard.web.replies import JSON_HEADERS, json_reply

SHORT_BYTES = 4096
_HEADERS = "".join(f"{name}: {value}\r\n" for name, value in JSON_HEADERS.items())


def send(request: web.Request, body: object) -> bool:
    """Write a whole JSON reply now, if this kind of request allows it. The handler must then return AlreadySent."""
    return _write(request, orjson.dumps(body), 200)


def at_once(request: web.Request, body: object, status: int) -> web.StreamResponse:
    """As json_reply, for a fraction of its cost. A long reply may have to wait for its reader, so aiohttp sends it."""
    payload = orjson.dumps(body)
    if len(payload) <= SHORT_BYTES and _write(request, payload, status):
        return AlreadySent()
    return json_reply(orjson.Fragment(payload), status)


def _write(request: web.Request, payload: bytes, status: int) -> bool:
    if (transport := _free_transport(request)) is None:
        return False
    transport.write(_head(int(time.time()), request.keep_alive, status) % (len(payload), payload))
    return True


def send_chunk(request: web.Request, data: bytes) -> bool:
    """Add to a stream whose head has gone out. In HTTP/1.1, aiohttp sends a reply of unknown length in chunks."""
    if (transport := _free_transport(request)) is None:
        return False
    transport.write(b"%x\r\n%b\r\n" % (len(data), data))
    return True


def _free_transport(request: web.Request) -> asyncio.Transport | None:
    transport = request.transport
    if transport is None or transport.is_closing() or transport.get_write_buffer_size():
        return None
    return transport if request.method != "HEAD" and request.version == HttpVersion11 else None


@lru_cache(maxsize=8)
def _head(second: int, keep_alive: bool, status: int) -> bytes:
    closing = "" if keep_alive else "Connection: close\r\n"
    opening = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n{_HEADERS}Date: {formatdate(second, usegmt=True)}"
    return f"{opening}\r\n{closing}Content-Length: %d\r\n\r\n%b".encode()


class AlreadySent(web.StreamResponse):
    async def prepare(self, request: web.BaseRequest) -> None:
        self._keep_alive = request.keep_alive

    async def write_eof(self, data: bytes = b"") -> None:
        return
