"""A form that is sent again under its key gets the answer to the first time, and is not acted on again.

An answer may hold a token, so it is kept only in memory. `Visit.act` also notes the key in its transaction, for a
repeat that comes after a restart.
"""

import asyncio
import hashlib
from collections.abc import Callable, Coroutine
from copy import copy
from typing import Any

from aiohttp import web

from botboard.core.clock import MINUTE
from botboard.web import bodies

KEPT = 200
KEPT_SECONDS = 30 * MINUTE


class AlreadyDone(Exception):
    pass


class Submissions:
    def __init__(self) -> None:
        self._answers: dict[str, asyncio.Task[web.StreamResponse]] = {}

    async def answer(self, key: str, handle: Callable[[], Coroutine[Any, Any, web.StreamResponse]]) -> web.Response:
        if (task := self._answers.get(key)) is None:
            task = self._answers[key] = asyncio.create_task(handle())
            task.add_done_callback(lambda done: self._keep_or_forget(key, done))
            if len(self._answers) > KEPT:
                del self._answers[next(iter(self._answers))]
        return _for_the_script(await asyncio.shield(task))

    def _keep_or_forget(self, key: str, task: asyncio.Task[web.StreamResponse]) -> None:
        if task.cancelled() or task.exception() or task.result().status >= 400:
            self._answers.pop(key, None)
        else:
            asyncio.get_running_loop().call_later(KEPT_SECONDS, self._answers.pop, key, None)


SUBMISSIONS = web.AppKey("submissions", Submissions)


async def key_of(request: web.Request) -> str | None:
    """It covers what was sent too, so a form that was changed is a new one."""
    if not (sent := request.headers.get("Idempotency-Key")):
        return None
    return hashlib.sha256(ascii((sent, request.raw_path, await bodies.read(request))).encode()).hexdigest()


def _for_the_script(first: web.StreamResponse) -> web.Response:
    """`fetch` would follow a redirect, and lose its fragment."""
    assert isinstance(first, web.Response)
    response = web.Response(status=204 if first.status == 303 else first.status, body=first.body, headers=first.headers)
    response.cookies.update({name: copy(morsel) for name, morsel in first.cookies.items()})
    return response
