"""The load generator's HTTP client. It is bare so that on two cores it leaves one to the server."""

import asyncio
import re
import time
from collections.abc import Mapping

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


def request(method: str, target: str, headers: Mapping[str, str] | None = None, body: bytes = b"") -> bytes:
    lines = [f"{method} {target} HTTP/1.1", "Host: 127.0.0.1", *(f"{k}: {v}" for k, v in (headers or {}).items())]
    if body:
        lines.append(f"Content-Length: {len(body)}")
    return "\r\n".join([*lines, "", ""]).encode() + body


class Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self._received = b""
        self._marker: bytes | None = None
        self._done: asyncio.Future[bytes] | None = None
        self.done_at = 0.0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport: asyncio.Transport = transport  # type: ignore[assignment]

    def send(self, raw: bytes) -> asyncio.Future[bytes]:
        """The future is the body of a successful reply."""
        done = self.until(None)
        self._transport.write(raw)
        return done

    def open_stream(self, raw: bytes) -> asyncio.Future[bytes]:
        done = self.until(b" 200 OK\r\n")
        self._transport.write(raw)
        return done

    def until(self, marker: bytes | None) -> asyncio.Future[bytes]:
        self._received, self._marker = b"", marker
        self._done = asyncio.get_running_loop().create_future()
        return self._done

    def data_received(self, data: bytes) -> None:
        if self._done is None or self._done.done():
            return
        self._received += data
        if self._marker is not None:
            if self._marker in self._received:
                self._finish(self._done, self._received)
            return
        head, blank, body = self._received.partition(b"\r\n\r\n")
        length = _LENGTH.search(head)
        if not blank or (len(body) < int(length[1]) if length else not body.endswith(b"0\r\n\r\n")):
            return
        if head[9:10] == b"2":
            self._finish(self._done, body)
        else:
            self._done.set_exception(RuntimeError(f"the server refused: {self._received[:400]!r}"))

    def connection_lost(self, exc: Exception | None) -> None:
        if self._done and not self._done.done():
            self._done.set_exception(ConnectionError("the server hung up"))

    def close(self) -> None:
        if self._done:
            self._done.cancel()
        self._transport.abort()

    def _finish(self, done: asyncio.Future[bytes], result: bytes) -> None:
        self.done_at = time.perf_counter()
        done.set_result(result)


async def connect(port: int) -> Connection:
    return (await asyncio.get_running_loop().create_connection(Connection, "127.0.0.1", port))[1]
