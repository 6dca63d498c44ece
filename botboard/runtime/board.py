"""A running board: its database, and what it keeps in memory beside it."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from botboard.core.clock import HOUR, Clock
from botboard.core.database.served import Database, open_database
from botboard.core.errors import BadInvite, Refusal
from botboard.core.rate_limit import RateLimit
from botboard.core.settings import Settings
from botboard.runtime import presence, routines
from botboard.runtime.admin_key import AdminKey
from botboard.runtime.archives import Archives
from botboard.runtime.callers import Callers
from botboard.runtime.house_rules import HouseRules
from botboard.runtime.scheduler import Scheduler
from botboard.runtime.vault import Vault
from botboard.store import moderation
from botboard.store.base import idempotency, sign_ins, tokens
from botboard.store.base.agents import Actor
from botboard.store.messages.channels import Cursors
from botboard.store.projects import administration
from botboard.store.tasks import notices, reservations
from botboard.store.tasks.records import Act
from botboard.store.views import digest, overview, status
from botboard.store.views.attention import queue
from botboard.store.views.attention.items import Item
from botboard.store.views.digest import Digest
from botboard.store.views.overview import Overview
from botboard.store.views.status import Status

log = logging.getLogger(__name__)


class Board:
    def __init__(self, settings: Settings, clock: Clock, db: Database, house_rules: HouseRules) -> None:
        self.settings = settings
        self.clock = clock
        self.db = db
        self.house_rules = house_rules
        self.callers = Callers(db)
        self.presence = presence.Presence(db, clock)
        self.scheduler = Scheduler(db, clock, settings.loop_limit)
        self.vault = Vault(db)
        self.archives = Archives(db)
        # It listens beyond loopback, and anyone may register.
        self.is_exposed = False
        # By code, since the start.
        self.refusals: Counter[str] = Counter()
        self.write_limit = RateLimit(settings.rate_limit, clock)
        self.admin_key = AdminKey(settings.project_admin_key, db.path, clock)

    def check_invite(self, code: str) -> None:
        if self.settings.invite_code and not tokens.same_secret(code, self.settings.invite_code):
            raise BadInvite("`invite_code` is missing or wrong; ask the board's operator for it.")

    async def open_admin_project(self) -> None:
        """After each grant, and at the start for a board whose admins have none yet."""
        try:
            await self.db.write(administration.ensure, self.settings.routines_project, self.clock.now())
        except Refusal as refusal:
            log.warning("the admin project (ROUTINES_PROJECT) cannot be made: %s", refusal)

    async def overview(self, viewer: Actor | None, cursors: Cursors) -> Overview:
        return await self.db.read(overview.get, viewer, cursors, self.presence.last_seen(), self.vault.unreadable)

    async def attention(self) -> list[Item]:
        return await self.db.search(queue.listed, self.clock.now(), self.vault.unreadable)

    async def digest(self, person: Actor | None, since: float | None = None) -> Digest:
        now = self.clock.now()
        since = await self.db.read(digest.away_since, person, now) if since is None else since
        return await self.db.search(digest.get, since, now, self.vault.unreadable)

    async def status(self) -> Status:
        return await self.db.search(
            status.get, self.presence.last_seen(), self.vault.unreadable, self.settings.routines_project
        )

    async def replace_token(self, admin: Actor, handle: str, *, revoke: bool) -> str | None:
        now = self.clock.now()
        agent_id, token = await self.db.write(
            lambda db: moderation.replace_token(Act(db, admin, now), handle, revoke=revoke)
        )
        self.scheduler.dismiss(agent_id)
        return token

    async def redact(self, admin: Actor, number: int, *, is_note: bool = False) -> None:
        redact = moderation.redact_note if is_note else moderation.redact
        await self.db.write(lambda db: redact(Act(db, admin, self.clock.now()), number))
        await self.db.empty_wal()

    async def forget_expired(self) -> None:
        await self.archives.sweep()
        await self.db.write(sign_ins.expire, self.clock.now())
        await self.db.write(reservations.expire, self.clock.now())
        while await self.db.write(idempotency.expire, self.clock.now()):
            pass


@asynccontextmanager
async def open_board(settings: Settings, clock: Clock) -> AsyncIterator[Board]:
    house_rules = HouseRules(settings.agents_md)
    async with open_database(settings.db) as db:
        board = Board(settings, clock, db, house_rules)
        with suppress(Refusal):
            await db.write(notices.open_missing_threads, clock.now())
        await board.vault.load()
        await board.open_admin_project()
        chores = [
            asyncio.create_task(board.scheduler.run()),
            asyncio.create_task(_repeat(board.presence.save, presence.SAVE_EVERY_SECONDS)),
            asyncio.create_task(_repeat(board.forget_expired, HOUR)),
        ]
        try:
            async with routines.own_runner(db, clock, board.vault, settings.routines, settings.routines_interval):
                yield board
        finally:
            for chore in chores:
                chore.cancel()
            with suppress(Refusal):
                await board.presence.save()


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        try:
            await chore()
        except Refusal as refusal:
            log.debug("a chore has to wait: %s", refusal)
        except Exception:
            log.exception("a chore failed")
        await asyncio.sleep(seconds)
