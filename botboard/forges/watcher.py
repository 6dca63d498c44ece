"""A follower for each project that has a forge, so that one which is away holds up no other."""

import asyncio
import logging
from functools import partial
from typing import NamedTuple

import aiohttp

from botboard.core.clock import HOUR
from botboard.core.errors import Refusal
from botboard.forges import access
from botboard.forges.client import Client, Trouble
from botboard.forges.follower import Follower
from botboard.forges.forge import Forge
from botboard.forges.gitea import Gitea
from botboard.forges.github import GitHub
from botboard.runtime import signals
from botboard.runtime.board import Board
from botboard.store.delivery import pull_requests
from botboard.store.projects.forge_settings import ForgeSettings

KINDS: dict[str, type[Forge]] = {"github": GitHub, "gitea": Gitea}
# Anyone who may read can ask, and it costs some of the token's limit.
VERDICT_KEPT_SECONDS = 20
RETRY_SECONDS = 5

log = logging.getLogger(__name__)


class _Watched(NamedTuple):
    settings: ForgeSettings
    token: str | None
    follower: Follower
    running: asyncio.Task[None]
    forges: dict[str, Forge]
    verdicts: dict[str, tuple[float, list[str]]]


class Watcher:
    def __init__(self, board: Board, session: aiohttp.ClientSession) -> None:
        self._board, self._session = board, session
        self._projects: dict[str, _Watched] = {}
        # Limits are a token's, whichever project uses it.
        self._clients: dict[tuple[str, str], Client] = {}
        self._updating = asyncio.Lock()

    async def run(self) -> None:
        changes = self._board.db.changes
        try:
            while not changes.closed:
                seen, pause = changes.head, HOUR
                try:
                    await self._update()
                except Refusal:
                    pause = RETRY_SECONDS
                except Exception:
                    log.exception("reading which projects have a forge failed")
                await changes.wait([signals.PROJECTS, signals.SECRETS], seen, pause)
        finally:
            for watched in self._projects.values():
                watched.running.cancel()

    async def follower(self, project: str) -> Follower | None:
        await self._update()
        return self._projects[project].follower if project in self._projects else None

    async def problems(self, project: str, repo: str, base: str | None) -> list[str]:
        """What keeps the token from doing all that is needed."""
        await self._update()
        verdicts, now = self._projects[project].verdicts, self._board.clock.monotonic()
        if repo not in verdicts or now > verdicts[repo][0] + VERDICT_KEPT_SECONDS:
            try:
                verdicts[repo] = now, await access.problems(self._forge(project, repo), base)
            except Trouble as trouble:
                verdicts[repo] = now, [str(trouble)]
        return verdicts[repo][1]

    async def _update(self) -> None:
        async with self._updating:
            wanted = await self._board.db.read(pull_requests.forges)
            tokens, _ = await self._board.vault.current()
            for project, watched in list(self._projects.items()):
                if (wanted.get(project), tokens.get(watched.settings["secret"])) != watched[:2]:
                    self._projects.pop(project).running.cancel()
            self._clients = {key: own for key, own in self._clients.items() if key[1] in tokens.values()}
            for project in wanted.keys() - self._projects.keys():
                follower = Follower(self._board, project, partial(self._forge, project))
                token, running = tokens.get(wanted[project]["secret"]), asyncio.create_task(follower.run())
                self._projects[project] = _Watched(wanted[project], token, follower, running, {}, {})

    def _forge(self, project: str, repo: str) -> Forge:
        settings, token, _, _, forges, _ = self._projects[project]
        if not token:
            raise Trouble(f"The fleet has no secret {settings['secret']}; set it on the fleet's page.")
        kind = KINDS[settings["kind"]]
        key = kind.api_root(settings["url"]), token
        if key not in self._clients:
            self._clients[key] = Client(self._session, self._board.clock, self._board.vault.mask, *key, kind.PACE)
        return forges.setdefault(repo, kind(self._clients[key], repo))
