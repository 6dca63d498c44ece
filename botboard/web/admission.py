"""Keeping descriptors for the board's own work, and keeping slow clients from holding the rest."""

import asyncio
import logging
import resource
import time
from collections import Counter
from typing import cast

import orjson

from botboard.core.errors import Refusal, TooSlow, Unavailable

# For the database, routines' checks, templates, and the connections that are being turned away.
RESERVED_DESCRIPTORS = 128
MAX_LINGERING = 32
LINGER_SECONDS = 0.25
# A request or a reply has its first seconds free, and then has to keep this pace.
SLOWEST_BYTES_A_SECOND = 10_000
WARN_EVERY_SECONDS = 60

log = logging.getLogger(__name__)


class Admission:
    def __init__(self, patience: float, refusals: Counter[str]) -> None:
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        limit = limit if limit != resource.RLIM_INFINITY else 2**20
        self.capacity = max(limit - RESERVED_DESCRIPTORS, limit // 4)
        self.open = 0
        self.patience = patience
        # Only for those in the midst of sending or taking something, so that parked readers cost nothing here.
        self.deadlines: dict[asyncio.Transport, tuple[float, bool]] = {}
        self._refusals = refusals
        self.lingering = 0
        self._warned_at = -float("inf")

    def expect(self, transport: asyncio.Transport, size: int, *, is_request: bool) -> None:
        """Start its clock, or give it more time for so many more bytes."""
        deadline, _ = self.deadlines.get(transport) or (time.monotonic() + self.patience, is_request)
        self.deadlines[transport] = (deadline + size / SLOWEST_BYTES_A_SECOND, is_request)

    async def drop_the_slow(self) -> None:
        while True:
            await asyncio.sleep(min(self.patience / 4, 1))
            now = time.monotonic()
            for transport, (deadline, is_request) in list(self.deadlines.items()):
                if deadline <= now:
                    del self.deadlines[transport]
                    self._refusals[TooSlow.code] += 1
                    if is_request and not transport.is_closing():
                        transport.write(_whole_reply(TooSlow("The request came too slowly; send it in one go.")))
                    transport.abort()

    def turn_away(self) -> asyncio.Protocol:
        self._refusals[Unavailable.code] += 1
        if time.monotonic() - self._warned_at > WARN_EVERY_SECONDS:
            self._warned_at = time.monotonic()
            log.warning(
                "all %d connections are in use, so new ones get 503; raise the limit on open files", self.capacity
            )
        return _TurnedAway(self)


class _TurnedAway(asyncio.Protocol):
    """It waits a moment for the request: to close with that unread would reset the connection, and lose the reply."""

    def __init__(self, admission: Admission) -> None:
        self._admission = admission

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._admission.lingering += 1
        full = Unavailable("The board has all the connections that it can hold; try again in a moment.", retry_after=1)
        self._transport.write(_whole_reply(full))
        if self._admission.lingering > MAX_LINGERING:
            self._transport.abort()
        else:
            asyncio.get_running_loop().call_later(LINGER_SECONDS, self._transport.abort)

    def data_received(self, data: bytes) -> None:
        self._transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._admission.lingering -= 1


def _whole_reply(refusal: Refusal) -> bytes:
    body = orjson.dumps({"error": str(refusal), "status": refusal.status, "code": refusal.code})
    retry = f"Retry-After: {refusal.retry_after}\r\n" if refusal.retry_after else ""
    head = f"HTTP/1.1 {refusal.status} Refused\r\nContent-Type: application/json\r\nConnection: close\r\n{retry}"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body
