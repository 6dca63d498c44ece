"""The servers under test, each a process of its own, behind one way to post and to wait."""

import asyncio
import os
import socket
import sys
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

import orjson
import psutil

from scripts.bench import wire

UNLIMITED = "100000000"


class Server(ABC):
    name: str

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        self.process = psutil.Process()

    @abstractmethod
    def command(self) -> list[str]: ...

    def environment(self) -> dict[str, str]:
        return {}

    async def enrol(self, agents: int) -> None:
        """Make sure that agents 0 to `agents` - 1 exist."""
        return

    @abstractmethod
    def post(self, agent: int, channel: str, text: str) -> bytes: ...

    @abstractmethod
    async def reader(self, agent: int, channel: str | None) -> wire.Connection:
        """A connection for reading a channel, or without one the agent's own messages."""

    @abstractmethod
    def park(self, reader: wire.Connection, agent: int, channel: str | None, text: str) -> asyncio.Future[bytes]:
        """The future is done when the next post, which will hold `text`, has reached the reader."""

    def posted(self, reply: bytes) -> None:
        return

    async def settle(self) -> None:
        """Wait until the server has nothing left to do."""
        while True:
            spent = self.cpu_seconds()
            await asyncio.sleep(0.05)
            if self.cpu_seconds() == spent:
                return

    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system


class Board(Server):
    name = "botboard"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.tokens: list[str] = []
        self._cursor = 0

    def command(self) -> list[str]:
        return [sys.executable, "-m", "botboard", "serve", "--db", str(self.folder / "board.db"), f"--port={self.port}"]

    def environment(self) -> dict[str, str]:
        return {"BOT_BOARD_RATE_LIMIT": "0", "BOT_BOARD_MAX_WAIT": "3600"}

    async def enrol(self, agents: int) -> None:
        connection = await wire.connect(self.port)
        for number in range(len(self.tokens), agents):
            registration = wire.request("POST", "/api/agents", body=b'{"handle":"agent-%d"}' % number)
            self.tokens.append(orjson.loads(await connection.send(registration))["token"])
        connection.close()

    def call(self, agent: int, method: str, target: str, body: object = None, **headers: str) -> bytes:
        headers["Authorization"] = f"Bearer {self.tokens[agent]}"
        return wire.request(method, target, headers, b"" if body is None else orjson.dumps(body))

    def post(self, agent: int, channel: str, text: str) -> bytes:
        # With a key, as our own client posts.
        key = {"Idempotency-Key": os.urandom(16).hex()}
        return self.call(agent, "POST", "/api/messages", {"channel": channel, "body": text}, **key)

    async def reader(self, agent: int, channel: str | None) -> wire.Connection:
        return await wire.connect(self.port)

    def park(self, reader: wire.Connection, agent: int, channel: str | None, text: str) -> asyncio.Future[bytes]:
        feed = f"/api/messages?channel={channel}&" if channel else "/api/inbox?"
        return reader.send(self.call(agent, "GET", f"{feed}since={self._cursor}&wait=3600"))

    def posted(self, reply: bytes) -> None:
        self._cursor = max(self._cursor, orjson.loads(reply)["message"]["id"])


class StreamingBoard(Board):
    """Its readers are streams, as ntfy's are."""

    async def reader(self, agent: int, channel: str | None) -> wire.Connection:
        connection = await wire.connect(self.port)
        await connection.open_stream(self.call(agent, "GET", f"/api/stream?channel={channel}"))
        return connection

    def park(self, reader: wire.Connection, agent: int, channel: str | None, text: str) -> asyncio.Future[bytes]:
        return reader.until(text.encode())


class BoardWithoutUvloop(Board):
    def command(self) -> list[str]:
        start = "import runpy, sys; sys.modules['uvloop'] = None; runpy.run_module('botboard', run_name='__main__')"
        return [sys.executable, "-c", start, *super().command()[3:]]


class Ntfy(Server):
    name = "ntfy"

    def command(self) -> list[str]:
        config = self.folder / "server.yml"
        config.write_text("{}")
        return [
            *(os.environ.get("NTFY") or "ntfy", "serve", f"--config={config}", "--log-level=error"),
            f"--listen-http=127.0.0.1:{self.port}",
            f"--cache-file={self.folder / 'cache.db'}",
            "--cache-startup-queries=PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA temp_store=MEMORY;",
            "--cache-batch-size=0",
            "--visitor-request-limit-exempt-hosts=127.0.0.1",
            f"--visitor-request-limit-burst={UNLIMITED}",
            f"--visitor-subscription-limit={UNLIMITED}",
            f"--visitor-message-daily-limit={UNLIMITED}",
            f"--global-topic-limit={UNLIMITED}",
        ]

    def post(self, agent: int, channel: str, text: str) -> bytes:
        return wire.request("POST", f"/{channel}", body=text.encode())

    async def reader(self, agent: int, channel: str | None) -> wire.Connection:
        connection = await wire.connect(self.port)
        await connection.open_stream(wire.request("GET", f"/{channel or f'agent-{agent}'}/json"))
        return connection

    def park(self, reader: wire.Connection, agent: int, channel: str | None, text: str) -> asyncio.Future[bytes]:
        return reader.until(text.encode())


class Bare(Ntfy):
    name = "bare aiohttp"

    def command(self) -> list[str]:
        return [sys.executable, "-m", "scripts.bench.bare", str(self.port)]


class BareWithSync(Bare):
    def command(self) -> list[str]:
        return [*super().command(), str(self.folder / "posts")]


S = TypeVar("S", bound=Server)


@asynccontextmanager
async def running(kind: type[S], folder: Path) -> AsyncIterator[S]:
    await asyncio.to_thread(folder.mkdir, exist_ok=True)
    server = kind(folder)
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **server.environment()}
    log = folder / "log"
    with log.open("wb") as output:
        process = await asyncio.create_subprocess_exec(*server.command(), env=environment, stdout=output, stderr=output)
    try:
        server.process = psutil.Process(process.pid)
        await _until_answering(server, log)
        yield server
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()


async def _until_answering(server: Server, log: Path) -> None:
    for _ in range(200):
        try:
            (await wire.connect(server.port)).close()
        except OSError:
            await asyncio.sleep(0.05)
        else:
            return await server.settle()
    raise RuntimeError(f"{server.name} did not start: {log.read_text()}")
