"""A running board: its database, and what it keeps in memory beside it."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from botboard.core.clock import HOUR, MINUTE, Clock
from botboard.core.database import health, wal
from botboard.core.database.served import Database, open_database
from botboard.core.errors import BadInvite, Refusal
from botboard.core.rate_limit import RateLimit
from botboard.core.settings import Settings
from botboard.runtime import absences, attention, presence, routines, search, signals
from botboard.runtime.admin_key import AdminKey
from botboard.runtime.archives import Archives
from botboard.runtime.attention import Digest, Queue, Status, Wanted
from botboard.runtime.callers import Callers
from botboard.runtime.cancellations import Cancellations
from botboard.runtime.follow_ups import FollowUps
from botboard.runtime.house_rules import HouseRules
from botboard.runtime.purges import Purges
from botboard.runtime.scaling import Scaler
from botboard.runtime.scheduler import Scheduler
from botboard.runtime.tabs import Tabs
from botboard.runtime.upkeep import Upkeep
from botboard.runtime.vault import Vault
from botboard.store.base import Act, Actor, admins, looks, redactions, sign_ins, tokens
from botboard.store.base.health import try_a_write
from botboard.store.fleet import reported_bots
from botboard.store.messages import attachments, redaction
from botboard.store.projects import administration
from botboard.store.subscribers import SUBSCRIBERS
from botboard.store.tasks import notices
from botboard.store.views import digest, overview, status
from botboard.store.views.overview import Overview
from botboard.store.wakes.scheduler import Limits

log = logging.getLogger(__name__)


class Board:
    def __init__(self, settings: Settings, clock: Clock, db: Database, house_rules: HouseRules) -> None:
        self.settings = settings
        self.clock = clock
        self.db = db
        self.house_rules = house_rules
        self.callers = Callers(db)
        self.cancellations = Cancellations()
        self.follow_ups = FollowUps(db, clock)
        self.presence = presence.Presence(db, clock)
        self.scheduler = Scheduler(db, clock, Limits(settings.loop_limit, settings.turn_lease))
        self.scaler = Scaler(db, clock, self.presence)
        self.wal = wal.WriteAheadLog(db.writing, db.path)
        self.purges = Purges(db, clock, self.wal)
        self.archives = Archives(db)
        self.upkeep = Upkeep(db, clock, settings, self.archives)
        self.absences = absences.Absences(db, clock, self.scheduler, settings.box_gone_after)
        self.tabs = Tabs(db.changes)
        # It listens beyond loopback, and anyone may register.
        self.is_exposed = False
        # Beside those of its database, for sandboxes on this machine to hide.
        self.other_files: list[Path] = []
        # By code, since the start.
        self.refusals: Counter[str] = Counter()
        # For each agent with a long inbox, where its hooks are in it. After a restart they go through it from the top.
        self.stretches: dict[int, int] = {}
        # For each agent, how far it has read its inbox by cursor since the start.
        self.inbox_cursors: dict[int, int] = {}
        self.attachment_limits = attachments.Limits(settings.attachment_megabytes, settings.attachments_total_megabytes)
        self.write_limit = RateLimit(settings.rate_limit, clock)
        self.admin_key = AdminKey(settings.project_admin_key, db.path, clock)
        self.vault = Vault(db, [*self.admin_key.values, settings.invite_code, settings.join_key])

    def check_invite(self, code: str) -> None:
        if self.settings.invite_code and not tokens.same_secret(code, self.settings.invite_code):
            raise BadInvite("`invite_code` is missing or wrong; ask the board's operator for it.")

    def note_inbox_cursor(self, reader: Actor, cursor: int) -> None:
        self.inbox_cursors[reader.id] = max(self.inbox_cursors.get(reader.id, 0), min(cursor, self.db.messages.head))

    async def open_admin_project(self) -> None:
        """After each grant, and at the start for a board whose admins have none yet."""
        try:
            await self.db.write(administration.ensure, self.settings.routines_project, self.clock.now())
        except Refusal as refusal:
            log.warning("the admin project (ROUTINES_PROJECT) cannot be made: %s", refusal)

    async def sign_in_link(self, person: Actor | None) -> str:
        """Its path. With no person, it makes an admin."""
        return f"/signin/{await self.db.write(sign_ins.make_link, person, self.clock.now())}"

    async def overview(self, viewer: Actor | None, needs: int) -> Overview:
        return await self.db.read(overview.get, viewer, self.presence.last_seen(), needs)

    async def attention(self, wanted: Wanted) -> Queue:
        of_health, seen = attention.of_health(self.db.health), self.presence.last_seen()
        return await self.db.read(attention.queued, seen, self.vault.unreadable, of_health, wanted)

    async def digest(self, person: Actor | None, since: float | None = None) -> Digest:
        since = await self.db.read(looks.away_since, person, self.clock.now()) if since is None else since
        done = await self.db.search(digest.get, since, person)
        return attention.with_stuck(done, await self.attention(Wanted(digest.LISTED)))

    async def status(self) -> Status:
        figures = await self.db.search(status.get, self.presence.last_seen(), self.settings.routines_project)
        return attention.with_alerts(figures, await self.attention(attention.ALERTS))

    async def replace_token(self, admin: Actor, handle: str) -> str:
        agent, token = await self.db.write(lambda db: admins.replace_token(Act(db, admin, self.clock.now()), handle))
        self.scheduler.dismiss(agent.id)
        return token

    async def examine_health(self) -> None:
        await self.db.health.examine(self.settings.low_disk_megabytes, lambda: self.db.write(try_a_write))

    async def redact(self, admin: Actor, verb: Callable[[Act], None]) -> bool:
        """Whether the words have left the files too. If not, they do as soon as the log's readers allow."""
        return await asyncio.shield(self.purges.redact(lambda db: verb(Act(db, admin, self.clock.now()))))


@asynccontextmanager
async def open_board(settings: Settings, clock: Clock) -> AsyncIterator[Board]:
    house_rules = HouseRules(settings.agents_md)
    async with open_database(settings.db, SUBSCRIBERS, signals.announce) as db:
        board = Board(settings, clock, db, house_rules)
        with suppress(Refusal):
            await db.write(notices.open_missing_threads, clock.now())
            await db.write(reported_bots.add_missing_facts, clock.now())
            await db.write(attachments.abandon_all)
            await db.write(redaction.clear_leftovers)
        if await db.read(redactions.latest):
            await board.wal.purge()
        await board.vault.load()
        await board.open_admin_project()
        await board.examine_health()
        chores = [
            asyncio.create_task(_repeat(board.examine_health, health.EXAMINE_EVERY_SECONDS)),
            asyncio.create_task(_repeat(db.health.check_damage, health.EXAMINE_EVERY_SECONDS)),
            asyncio.create_task(board.scheduler.run()),
            asyncio.create_task(_repeat(board.presence.save, presence.SAVE_EVERY_SECONDS)),
            asyncio.create_task(board.scheduler.keep_time()),
            asyncio.create_task(_repeat(board.scaler.keep_up, 1)),
            asyncio.create_task(_repeat(board.follow_ups.keep_up, 1)),
            asyncio.create_task(_repeat(board.absences.look, absences.LOOK_EVERY_SECONDS)),
            asyncio.create_task(_repeat(board.upkeep.prune_run_logs, MINUTE)),
            asyncio.create_task(_repeat(board.upkeep.sum_usage, MINUTE)),
            asyncio.create_task(_repeat(board.upkeep.forget_expired, HOUR)),
            asyncio.create_task(_repeat(search.Indexer(db).keep_up, search.LOOK_EVERY_SECONDS)),
            asyncio.create_task(_repeat(lambda: search.complete_index(db, board.purges), MINUTE)),
            asyncio.create_task(_repeat(board.purges.resume, wal.RETRY_SECONDS)),
        ]
        try:
            async with routines.own_runner(db, clock, board.vault, settings.routines, settings.routines_interval):
                yield board
        finally:
            for chore in chores:
                chore.cancel()
            board.purges.stop()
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
