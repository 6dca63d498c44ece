"""Stands between every client and the board, loses some answers after they were given, and cuts boxes off."""

import asyncio
import random
import re
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

CHUNK_BYTES = 65536
CROWD = "crowd"
LOSS = 0.05


class Proxy:
    def __init__(self, board_port: int, seed: int, boxes: Iterable[str]) -> None:
        """Each box has a port of its own, which is how its connections are told apart."""
        self._listeners = {side: socket.create_server(("127.0.0.1", 0), backlog=512) for side in (CROWD, *boxes)}
        self._board_port, self._dice = board_port, random.Random(seed)
        self.urls = {side: f"http://127.0.0.1:{own.getsockname()[1]}" for side, own in self._listeners.items()}
        self._swallowed: set[str] = set()
        self._dropped: set[str] = set()
        self.loss = 0.0
        self.loses_keys = False
        self.answers = self.lost = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        ending = threading.Event()

        async def serve() -> None:
            servers = [
                await asyncio.start_server(partial(self._relay, side), sock=listener, backlog=512)
                for side, listener in self._listeners.items()
            ]
            await asyncio.to_thread(ending.wait)
            for server in servers:
                server.close()

        thread = threading.Thread(target=asyncio.run, args=(serve(),))
        thread.start()
        try:
            yield
        finally:
            ending.set()
            thread.join()

    @contextmanager
    def partition(self, box: str, *, swallows: bool) -> Iterator[None]:
        """What is swallowed arrives once the partition is over, as TCP would send it again."""
        cut_off = self._swallowed if swallows else self._dropped
        cut_off.add(box)
        try:
            yield
        finally:
            cut_off.remove(box)

    async def _cross(self, side: str) -> None:
        while True:
            if side in self._dropped:
                raise ConnectionResetError
            if side not in self._swallowed:
                return
            await asyncio.sleep(0.05)

    async def _relay(self, side: str, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        """Our clients make a connection for each request."""
        with suppress(OSError, asyncio.CancelledError):
            await self._cross(side)
            from_board, to_board = await asyncio.open_connection("127.0.0.1", self._board_port)
            asking = asyncio.create_task(self._pass_request(from_client, to_board))
            try:
                if answer := await from_board.read():
                    await self._cross(side)
                    to_client.write(self._what_is_left_of(answer))
            finally:
                asking.cancel()
                to_board.close()
        to_client.close()

    async def _pass_request(self, from_client: asyncio.StreamReader, to_board: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while chunk := await from_client.read(CHUNK_BYTES):
                to_board.write(re.sub(rb"Idempotency-Key: .*\r\n", b"", chunk) if self.loses_keys else chunk)
        to_board.close()

    def _what_is_left_of(self, answer: bytes) -> bytes:
        self.answers += 1
        if self._dice.random() >= self.loss:
            return answer
        self.lost += 1
        return answer[: self._dice.choice((0, self._dice.randrange(len(answer))))]
