"""Stands between every client and the board, and loses some answers after the board has given them."""

import asyncio
import random
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

CHUNK_BYTES = 65536


class Proxy:
    def __init__(self, board_port: int, seed: int) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self._board_port, self._dice = board_port, random.Random(seed)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.loss = 0.0
        self.loses_keys = False
        self.answers = self.lost = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        ending = threading.Event()

        async def serve() -> None:
            server = await asyncio.start_server(self._relay, sock=self._listener, backlog=512)
            await asyncio.to_thread(ending.wait)
            server.close()

        thread = threading.Thread(target=asyncio.run, args=(serve(),))
        thread.start()
        try:
            yield
        finally:
            ending.set()
            thread.join()

    async def _relay(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        """Our clients make a connection for each request."""
        with suppress(OSError, asyncio.CancelledError):
            from_board, to_board = await asyncio.open_connection("127.0.0.1", self._board_port)
            asking = asyncio.create_task(self._pass_request(from_client, to_board))
            try:
                if answer := await from_board.read():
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
