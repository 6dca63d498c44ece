"""Launchers with no harness, many in one process: each stands by, polls, and ends every turn at once."""

import asyncio
import itertools
import random
from collections.abc import Awaitable, Iterable
from typing import Any, TypeVar

import orjson

from scripts.bench import wire
from scripts.bench.aged import world
from scripts.bench.servers import Server

T = TypeVar("T")

# As `BOT_WAIT`.
POLL_SECONDS = 60
AT_ONCE = 50


async def ask(server: Server, request: bytes) -> Any:
    connection = await wire.connect(server.port)
    try:
        return orjson.loads(await connection.send(request))
    finally:
        connection.close()


async def register(server: Server, prefix: str, numbers: range) -> list[str]:
    """Gives their tokens."""
    bodies = (orjson.dumps({"handle": f"{prefix}-{number}"}) for number in numbers)
    replies = await _in_groups(ask(server, wire.request("POST", "/api/agents", body=body)) for body in bodies)
    return [reply["token"] for reply in replies]


async def _in_groups(calls: Iterable[Awaitable[T]]) -> list[T]:
    pending, results = iter(calls), list[T]()
    while group := list(itertools.islice(pending, AT_ONCE)):
        results += await asyncio.gather(*group)
    return results


class Launchers:
    """`tokens` are those of `bot-0`, `bot-1` and so on."""

    def __init__(self, server: Server, tokens: list[str]) -> None:
        self.server, self.tokens = server, tokens
        self.polls = 0
        self._tasks: list[asyncio.Task[None]] = []
        self._awaited: dict[str, asyncio.Future[float]] = {}

    def __enter__(self) -> "Launchers":
        return self

    def __exit__(self, *_: object) -> None:
        for ended in [task for task in self._tasks if not task.cancel()]:
            ended.result()

    async def stand_by(self, bot: int) -> None:
        own = world.profile(bot)
        profile: dict[str, object] = {"launcher": own.launcher, "host": own.host, "harness": own.harness}
        profile |= {"watch": own.watch, "pool": own.is_pool, "session_scope": own.session_scope}
        profile |= {"steps": own.takes_steps}
        await ask(self.server, self._request(bot, "PUT", "/api/me/standby", profile))

    async def start(self) -> None:
        """Returns when they have done all that there was for them."""
        await _in_groups(map(self.stand_by, range(len(self.tokens))))
        self._tasks = [asyncio.create_task(self._poll(bot)) for bot in range(len(self.tokens))]
        await asyncio.sleep(1)
        await self.server.settle()

    def turn_with(self, text: str) -> asyncio.Future[float]:
        """When a launcher was given it."""
        return self._awaited.setdefault(text, asyncio.get_running_loop().create_future())

    async def _poll(self, bot: int) -> None:
        # The first polls end at different times, as those of launchers that were started one by one do.
        connection, wait = await wire.connect(self.server.port), random.Random(bot).uniform(0, POLL_SECONDS)
        try:
            while True:
                poll = self._request(bot, "POST", "/api/turns/next", {"launcher": world.LAUNCHER, "wait": wait})
                reply, wait = await connection.send(poll), POLL_SECONDS
                self.polls += 1
                if turn := orjson.loads(reply)["turn"]:
                    for text in [own for own in self._awaited if own.encode() in reply]:
                        self._awaited.pop(text).set_result(connection.done_at)
                    report = self._request(bot, "POST", f"/api/turns/{turn['id']}/finish", {"outcome": "ok"})
                    await connection.send(report)
        finally:
            connection.close()

    def _request(self, bot: int, method: str, target: str, body: object) -> bytes:
        return wire.request(method, target, {"Authorization": f"Bearer {self.tokens[bot]}"}, orjson.dumps(body))
