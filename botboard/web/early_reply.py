"""Answering a parked request from outside its task, which more than halves the time to wake a thousand readers."""

import asyncio
import time
from email.utils import formatdate
from functools import lru_cache

import orjson
from aiohttp import HttpVersion11, web

from botboard.web.replies import JSON_HEADERS

_HEAD = "HTTP/1.1 200 OK\r\n" + "".join(f"{name}: {value}\r\n" for name, value in JSON_HEADERS.items())


def send(request: web.Request, body: object) -> bool:
    """Write a whole JSON reply now, if this kind of request allows it. The handler must then return AlreadySent."""
    if (transport := _free_transport(request)) is None:
        return False
    payload = orjson.dumps(body)
    transport.write(_head(int(time.time()), request.keep_alive) % (len(payload), payload))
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
    return transport if request.method == "GET" and request.version == HttpVersion11 else None


@lru_cache(maxsize=2)
def _head(second: int, keep_alive: bool) -> bytes:
    closing = "" if keep_alive else "Connection: close\r\n"
    return f"{_HEAD}Date: {formatdate(second, usegmt=True)}\r\n{closing}Content-Length: %d\r\n\r\n%b".encode()


class AlreadySent(web.StreamResponse):
    async def prepare(self, request: web.BaseRequest) -> None:
        self._keep_alive = request.keep_alive

    async def write_eof(self, data: bytes = b"") -> None:
        return
