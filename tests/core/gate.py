import asyncio
import threading


class Gate:
    """Holds a thread until the block ends, however it ends: a held thread would hang the teardown."""

    def __init__(self):
        self._reached, self._open = threading.Event(), threading.Event()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._open.set()

    def hold(self, *_):
        self._reached.set()
        self._open.wait()

    async def reached(self):
        assert await asyncio.to_thread(self._reached.wait, 20), "nothing came to the gate"
