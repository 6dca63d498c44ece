"""Which of the board's own addresses lead somewhere. What looks like one is often a file's path or a PR's number."""

import asyncio
import re
from collections.abc import Callable, Collection
from urllib.parse import unquote

from aiohttp import web

from botboard.core.errors import Refusal
from botboard.store.base import Connection, agents
from botboard.store.messages import channels, threads
from botboard.store.projects import areas, context
from botboard.store.routines import records as routines
from botboard.store.tasks import documents, findings, records
from botboard.store.views import turns
from botboard.web.keys import BOARD

LOOKUP_SECONDS = 30

_ID, _NAME = r"([1-9][0-9]{0,17})", r"([^/]+)"
_AREA = rf"/projects/{_NAME}(?:/groups/{_NAME})?"
_LOOKUPS: dict[str, Callable[..., object]] = {
    f"/t/{_ID}": lambda db, number: threads.containing(db, int(number)),
    f"/[bc]/{_NAME}": channels.find,
    f"/a/{_NAME}": agents.actor_named,
    f"/tasks/{_NAME}": records.find,
    f"/documents/{_ID}(?:/html|/download)?": lambda db, number: documents.get(db, int(number)),
    f"/findings/{_ID}": lambda db, number: findings.get(db, int(number)),
    f"/turns/{_ID}": lambda db, number: turns.get(db, int(number)),
    f"/routines/{_ID}": lambda db, number: routines.get(db, int(number)),
    _AREA: areas.get,
    f"{_AREA}/context/{_ID}": lambda db, project, group, n: context.get(db, areas.get(db, project, group), int(n)),
}


class Links:
    def __init__(self, app: web.Application) -> None:
        self._app = app
        app.on_startup.append(self._start)

    async def _start(self, app: web.Application) -> None:
        self._loop = asyncio.get_running_loop()
        self._fixed = {
            route.resource.canonical
            for route in app.router.routes()
            if route.method == "GET" and isinstance(route.resource, web.PlainResource)
        }

    def live(self, paths: Collection[str]) -> frozenset[str]:
        """Those that exist. It waits for the event loop, so only a thread that renders a page may call it."""
        reading = self._app[BOARD].db.read(lambda db: [p for p in paths if p in self._fixed or _exists(db, p)])
        return frozenset(asyncio.run_coroutine_threadsafe(reading, self._loop).result(LOOKUP_SECONDS))


def _exists(db: Connection, path: str) -> bool:
    for pattern, look_up in _LOOKUPS.items():
        if match := re.fullmatch(pattern, path):
            try:
                return look_up(db, *map(unquote, match.groups(""))) is not None
            except Refusal:
                return False
    return False
