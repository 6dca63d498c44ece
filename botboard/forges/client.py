"""Requests to one forge under one token: one at a time, conditional, paged, and within its limits."""

import asyncio
from collections import OrderedDict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import aiohttp
import orjson
from yarl import URL

from botboard import __version__, outbound
from botboard.core.clock import HOUR, MINUTE, Clock, iso

TIMEOUT_SECONDS = 30
MAX_REPLY_BYTES = 10_000_000
MAX_REDIRECTS = 5
MAX_PAGES = 30
MAX_CACHED_BYTES = 32_000_000


class Trouble(Exception):
    """No answer, or a refusal of the token. `until` is when a rate limit ends."""

    def __init__(self, text: str, *, until: float = 0, is_passing: bool = False) -> None:
        super().__init__(text)
        self.until, self.is_passing = until, is_passing


class Declined(Exception):
    """The forge's answer to one request was no."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


class Pace(NamedTuple):
    per_minute: int
    seconds_between_writes: float


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    # With secrets masked, before anything can cut one in two. Only its end, beyond MAX_REPLY_BYTES.
    body: str

    def json(self) -> Any:
        return orjson.loads(self.body or "null")


class Client:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        clock: Clock,
        mask: Callable[[str], str],
        root: str,
        token: str,
        pace: Pace,
    ) -> None:
        self._session, self._mask, self._token, self._pace = session, mask, token, pace
        self.clock, self._root = clock, URL(root)
        self._turn = asyncio.Lock()
        self._cache: OrderedDict[URL, Reply] = OrderedDict()
        self._cached_bytes = 0
        self._sent: deque[float] = deque(maxlen=pace.per_minute)
        self._charged: deque[float] = deque()
        self._wrote_at = self._limited_until = 0.0
        self._limits_in_a_row = 0

    def charged_in_the_last_hour(self) -> int:
        """A 304 costs none of the hourly limit."""
        while self._charged and self._charged[0] < self.clock.monotonic() - HOUR:
            self._charged.popleft()
        return len(self._charged)

    async def get(self, path: str, **query: str | int) -> Any:
        return (await self.send("GET", path, query=query)).json()

    async def pages(self, path: str, size: tuple[str, int], key: str | None = None, **query: str | int) -> list[Any]:
        """By number, since a link may name another host, and a page that has not changed may have got a next one."""
        items: list[Any] = []
        for number in range(1, MAX_PAGES + 1):
            reply = await self.send("GET", path, query={**query, size[0]: size[1], "page": number})
            page = (reply.json()[key] if key else reply.json()) or []
            items += page
            has_next = 'rel="next"' in reply.headers.get("Link", "") or len(page) >= size[1]
            if not (page and (has_next or len(items) < int(reply.headers.get("X-Total-Count", 0)))):
                return items
        raise Declined(0, f"{path} has over {MAX_PAGES} pages, which is more than is read.")

    async def send(
        self, method: str, path: str, body: object = None, query: Mapping[str, str | int] | None = None
    ) -> Reply:
        return await self._send(
            method, URL(f"{str(self._root).rstrip('/')}{path}", encoded=True).with_query(query), body
        )

    async def get_from_site(self, path: str) -> Reply:
        """A path on its host that is not under the API's root."""
        return await self._send("GET", self._root.with_path(path), None)

    async def _send(self, method: str, url: URL, body: object) -> Reply:
        async with self._turn:
            await self._keep_pace(is_write=method != "GET")
            cached = self._cache.get(url) if method == "GET" else None
            reply = await self._follow_redirects(method, url, body, cached)
        if cached and reply.status == 304:
            self._remember(url, cached)
            return cached
        self._charged.append(self.clock.monotonic())
        self.charged_in_the_last_hour()
        self._refuse_unless_ok(reply)
        if method == "GET" and "ETag" in reply.headers and "json" in reply.headers.get("Content-Type", ""):
            self._remember(url, reply)
        return reply

    async def _keep_pace(self, is_write: bool) -> None:
        if (left := self._limited_until - self.clock.monotonic()) > 0:
            raise self._limited(left)
        if len(self._sent) == self._sent.maxlen and (left := self._sent[0] + MINUTE - self.clock.monotonic()) > 0:
            raise self._limited(left)
        self._sent.append(self.clock.monotonic())
        if is_write:
            await asyncio.sleep(self._wrote_at + self._pace.seconds_between_writes - self.clock.monotonic())
            self._wrote_at = self.clock.monotonic()

    async def _follow_redirects(self, method: str, url: URL, body: object, cached: Reply | None) -> Reply:
        """Only the forge's own origin gets the token, or a write."""
        for _ in range(MAX_REDIRECTS):
            headers = {"User-Agent": f"botboard/{__version__}", "Accept": "application/json"}
            if is_own := url.origin() == self._root.origin():
                headers |= {"Authorization": f"Bearer {self._token}", "X-GitHub-Api-Version": "2022-11-28"}
                headers |= {"If-None-Match": cached.headers["ETag"]} if cached else {}
            elif method != "GET":
                break
            reply = await self._request(method, url, body, headers)
            if reply.status not in (301, 302, 303, 307, 308):
                if is_own or reply.status == 200:
                    return reply
                break
            url = url.join(URL(reply.headers.get("Location", ""), encoded=True))
        raise Trouble(f"{self._root.host} redirects to {url.host}, which gives no answer; is its address right?")

    async def _request(self, method: str, url: URL, body: object, headers: dict[str, str]) -> Reply:
        try:
            async with self._session.request(
                method,
                url,
                json=body,
                headers=headers,
                proxy=outbound.proxy_for(url),
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS),
            ) as response:
                kept = bytearray()
                async for chunk in response.content.iter_any():
                    kept += chunk
                    del kept[:-MAX_REPLY_BYTES]
                return Reply(response.status, response.headers, self._mask(kept.decode(errors="replace")))
        except outbound.FAILURES as error:
            raise Trouble(f"{url.origin()} was not reached: {outbound.why_not(error)}.", is_passing=True) from None

    def _refuse_unless_ok(self, reply: Reply) -> None:
        status, headers, said = reply.status, reply.headers, _message(reply) if reply.status >= 300 else ""
        wait = None
        with suppress(ValueError, KeyError):
            if headers.get("X-RateLimit-Remaining") == "0":
                wait = float(headers["X-RateLimit-Reset"]) - self.clock.now()
        with suppress(ValueError, KeyError):
            wait = float(headers["Retry-After"])
        is_limited = status == 429 or (status == 403 and (wait is not None or "rate limit" in said.lower()))
        self._limits_in_a_row = self._limits_in_a_row + 1 if is_limited else 0
        if wait is not None or is_limited:
            wait = MINUTE * 2 ** min(self._limits_in_a_row - 1, 6) if wait is None else min(max(wait, 1), HOUR)
            self._limited_until = self.clock.monotonic() + wait
        if is_limited:
            raise self._limited(wait or 0)
        if status == 401:
            raise Trouble(f"{self._root.host} refuses the token: it is wrong, or has expired.")
        if status >= 500:
            raise Trouble(f"{self._root.host} answered {status}.", is_passing=True)
        if status >= 300:
            needed = headers.get("X-Accepted-GitHub-Permissions") if status == 403 else None
            raise Declined(status, f"{said or status}{f' (it needs {needed[:200]})' if needed else ''}")

    def _limited(self, seconds: float) -> Trouble:
        text = f"{self._root.host}'s rate limit is used up until {iso(round(self.clock.now() + seconds))}."
        return Trouble(text, until=self.clock.monotonic() + seconds, is_passing=seconds <= 5 * MINUTE)

    def _remember(self, url: URL, reply: Reply) -> None:
        earlier = self._cache.pop(url, None)
        self._cache[url] = reply
        self._cached_bytes += len(reply.body) - (len(earlier.body) if earlier else 0)
        while self._cached_bytes > MAX_CACHED_BYTES:
            self._cached_bytes -= len(self._cache.popitem(last=False)[1].body)


def _message(reply: Reply) -> str:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        said = reply.json()
        details = (own.get("message") if isinstance(own, dict) else own for own in said.get("errors") or ())
        return " ".join(" ".join([said["message"], *filter(None, details)]).split())[:300]
    return ""
