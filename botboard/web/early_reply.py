"""Answering a parked request from outside its task, which more than halves the time to wake a thousand readers."""

import time
from email.utils import formatdate
from functools import lru_cache

import orjson
from aiohttp import HttpVersion11, web

from botboard.web.replies import JSON_HEADERS

_HEAD = "HTTP/1.1 200 OK\r\n" + "".join(f"{name}: {value}\r\n" for name, value in JSON_HEADERS.items())


def send(request: web.Request, body: object) -> bool:
    """Write a whole JSON reply now, if this kind of request allows it. The handler must then return AlreadySent."""
    transport = request.transport
    if transport is None or transport.is_closing() or transport.get_write_buffer_size():
        return False
    if request.method != "GET" or request.version != HttpVersion11:
        return False
    payload = orjson.dumps(body)
    transport.write(_head(int(time.time()), request.keep_alive) % (len(payload), payload))
    return True


@lru_cache(maxsize=2)
def _head(second: int, keep_alive: bool) -> bytes:
    closing = "" if keep_alive else "Connection: close\r\n"
    return f"{_HEAD}Date: {formatdate(second, usegmt=True)}\r\n{closing}Content-Length: %d\r\n\r\n%b".encode()


class AlreadySent(web.StreamResponse):
    async def prepare(self, request: web.BaseRequest) -> None:
        self._keep_alive = request.keep_alive

    async def write_eof(self, data: bytes = b"") -> None:
        return
