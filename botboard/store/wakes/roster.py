"""The standby bots and the offers that wait, as the dispatcher keeps them between passes, and who may take which.

Triggers on the writer's connection note each row that changes, whoever changes it, in a table that is in memory and
part of the transaction. A pass reads those rows anew and no others. A set of bots is an integer with a bit for each.
"""

import functools
import json
import operator
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from botboard.core import models
from botboard.store.base import Connection
from botboard.store.messages import channels
from botboard.store.wakes import offers, places, standbys
from botboard.store.wakes.offers import Offer
from botboard.store.wakes.places import Place
from botboard.store.wakes.standbys import Standby

# What changes with a row: the table, the columns that matter if not all, what kind of thing changes, and its key.
_SOURCES = (
    ("standbys", "", "bot", "agent_id"),
    ("pool_bots", "", "bot", "agent_id"),
    ("loop_members", "", "loop", "agent_id"),
    ("offers", "", "offer", "thread_id"),
    ("tasks", "model, thread_id", "offer", "thread_id"),
    ("project_groups", "seed_thread_id", "offer", "seed_thread_id"),
    ("channels", "topic, project, archived", "place", "slug"),
    ("projects", "", "place", "slug"),
    ("project_groups", "", "place", "project"),
    ("context_revisions", "", "place", "channel"),
)


class Waiting(NamedTuple):
    offer: Offer
    author: str
    # That its task's model is for.
    harness: str | None
    # Its channel, and for a request to seed a group its thread, which is a place of its own.
    where: tuple[str, int | None]


@dataclass(slots=True)
class _Queue:
    """The offers in one place."""

    place: Place
    suited: int
    waiting: dict[int, Waiting] = field(default_factory=dict)
    # Who may take each, and who may take any. They are worked out when they are asked for.
    takers: dict[int, int] = field(default_factory=dict)
    reach: int | None = None


class Roster:
    def __init__(self) -> None:
        self._start_over()

    def _start_over(self) -> None:
        self._stamp = b""
        self._bots: dict[int, Standby] = {}
        self._bits: dict[int, int] = {}
        self._by_position: list[int] = []
        self._with_trait: defaultdict[tuple[str, str], int] = defaultdict(int)
        self._broadcast: set[int] = set()
        self._queues: dict[tuple[str, int | None], _Queue] = {}
        self._waiting: dict[int, Waiting] = {}

    def catch_up(self, db: Connection, now: float) -> None:
        """It starts over if the transaction in which it last caught up was rolled back."""
        changed = defaultdict(set)
        for kind, key in db.execute("SELECT * FROM roster_changes").fetchall() if _has_table(db) else ():
            changed[kind].add(key)
        is_current = changed.pop("stamp", None) == {self._stamp}
        if is_current and not changed:
            return
        self._stamp = b""
        if is_current:
            in_loops = [own for own, bot in self._bots.items() if bot.loop_mates] if changed["loop"] else []
            self._read_bots(db, self._bots.keys() & {*changed["bot"], *changed["loop"], *in_loops})
            self._read_places(db, changed["place"])
            self._read_offers(db, changed["offer"], now)
        else:
            self._start_over()
            _note_changes(db)
            self._read_offers(db, db.column("SELECT thread_id FROM offers WHERE state = 'waiting'"), now)
        db.execute("DELETE FROM roster_changes")
        self._leave_stamp(db)

    def rest(self, db: Connection) -> None:
        """While there are no bots. The triggers stay, so what they note is thrown away."""
        self._start_over()
        if _has_table(db):
            db.execute("DELETE FROM roster_changes")

    def among(self, db: Connection, agent_ids: Collection[int]) -> list[Standby]:
        """In the order of their ids."""
        self._meet(db, agent_ids)
        return [self._bots[own] for own in sorted(self._bots.keys() & agent_ids)]

    def set_of(self, db: Connection, agent_ids: Collection[int]) -> int:
        self._meet(db, agent_ids)
        return sum(filter(None, map(self._bits.get, agent_ids)))

    def bit(self, bot: Standby) -> int:
        return self._bits[bot.agent_id]

    def members(self, bots: int) -> list[Standby]:
        """In the order of their ids."""
        found = (own for own, digit in zip(self._by_position, f"{bots:b}"[::-1], strict=False) if digit == "1")
        return [self._bots[own] for own in sorted(found) if own in self._bots]

    def wanted(self, bots: int, held: Collection[str]) -> int:
        """Those of the bots that may take any offer outside the places that are held."""
        return bots & _union(self._reach(queue) for queue in self._queues.values() if queue.place.key not in held)

    def offers_for(self, bots: int, held: Collection[str]) -> list[tuple[Waiting, Place]]:
        """Oldest first, those that any of the bots may take."""
        found = [
            (queue.waiting[thread_id], queue.place)
            for queue in self._queues.values()
            if queue.place.key not in held and self._reach(queue) & bots
            for thread_id, takers in queue.takers.items()
            if takers & bots
        ]
        return sorted(found, key=lambda own: (own[0].offer.opened_at, own[0].offer.thread_id))

    def takers(self, waiting: Waiting) -> int:
        """Those for which `batches.bar` finds nothing."""
        queue, offer = self._queues[waiting.where], waiting.offer
        if (known := queue.takers.get(offer.thread_id)) is not None:
            return known
        trait = self._with_trait.get
        able = queue.suited & (trait(("hears", "*"), 0) | trait(("hears", waiting.author.lower()), 0))
        if waiting.harness is not None:
            able &= trait(("harness", waiting.harness), 0)
        barred = trait(("loop", waiting.author), 0)
        for agent_id in offer.passed_by:
            barred |= self._bits.get(agent_id, 0)
        if able and not offer.is_task:
            barred |= trait(("handle", waiting.author), 0)
            for agent_id in self._broadcast:
                barred |= self._bits[agent_id] if offer.thread_id > self._bots[agent_id].started_through else 0
        queue.takers[offer.thread_id] = able = able & ~barred
        return able

    def _reach(self, queue: _Queue) -> int:
        if queue.reach is None:
            for thread_id in queue.waiting.keys() - queue.takers.keys() if queue.suited else ():
                self.takers(queue.waiting[thread_id])
            queue.reach = _union(queue.takers.values())
        return queue.reach

    def _meet(self, db: Connection, agent_ids: Collection[int]) -> None:
        """A bot is read when it is first asked for, which spreads a fleet over its launchers' first polls."""
        if strangers := set(agent_ids).difference(self._bots):
            self._stamp = b""
            self._read_bots(db, strangers)
            self._leave_stamp(db)

    def _leave_stamp(self, db: Connection) -> None:
        """After each read, so that a rollback of what was read shows."""
        self._stamp = os.urandom(8)
        db.execute("DELETE FROM roster_changes WHERE kind = 'stamp'")
        db.execute("INSERT INTO roster_changes VALUES ('stamp', ?)", (self._stamp,))

    def _read_bots(self, db: Connection, agent_ids: Collection[int]) -> None:
        found = {bot.agent_id: bot for bot in standbys.among(db, agent_ids)} if agent_ids else {}
        for agent_id in agent_ids:
            before, bot = self._bots.pop(agent_id, None), found.get(agent_id)
            if bot:
                self._bots[agent_id] = bot
            if (before and _profile(before)) != (bot and _profile(bot)):
                self._file(agent_id, before, bot)

    def _file(self, agent_id: int, before: Standby | None, bot: Standby | None) -> None:
        if agent_id not in self._bits:
            self._bits[agent_id] = 1 << len(self._by_position)
            self._by_position.append(agent_id)
        bit = self._bits[agent_id]
        for trait in _traits(before) if before else ():
            self._with_trait[trait] &= ~bit
        for trait in _traits(bot) if bot else ():
            self._with_trait[trait] |= bit
        self._broadcast.discard(agent_id)
        if bot and bot.is_broadcast:
            self._broadcast.add(agent_id)
        for queue in self._queues.values():
            suits = bot is not None and queue.place.suits(bot)
            if suits or queue.suited & bit:
                queue.suited = queue.suited | bit if suits else queue.suited & ~bit
                queue.takers, queue.reach = {}, None

    def _read_places(self, db: Connection, slugs: set[str]) -> None:
        for where, queue in self._queues.items() if slugs else ():
            place = queue.place
            if place.is_seed or place.channel in slugs or place.key in slugs:
                self._queues[where] = replace(self._new_queue(db, where), waiting=queue.waiting)

    def _read_offers(self, db: Connection, thread_ids: Collection[int], now: float) -> None:
        emptied = set()
        for thread_id in self._waiting.keys() & thread_ids:
            where = self._waiting.pop(thread_id).where
            queue = self._queues[where]
            del queue.waiting[thread_id]
            queue.takers.pop(thread_id, None)
            queue.reach = None
            emptied.add(where)
        for waiting in _select(db, thread_ids, now) if thread_ids else ():
            if waiting.where not in self._queues:
                self._queues[waiting.where] = self._new_queue(db, waiting.where)
            queue = self._queues[waiting.where]
            queue.waiting[waiting.offer.thread_id] = self._waiting[waiting.offer.thread_id] = waiting
            queue.reach = None
        for where in emptied:
            if not self._queues[where].waiting:
                del self._queues[where]

    def _new_queue(self, db: Connection, where: tuple[str, int | None]) -> _Queue:
        place = places.of(db, *where)
        names = (*place.watch_names, place.key)
        watchers = self.members(_union(self._with_trait.get(("watches", name), 0) for name in names))
        return _Queue(place, sum(self.bit(bot) for bot in watchers if place.suits(bot)))


def _union(sets: Iterable[int]) -> int:
    return functools.reduce(operator.or_, sets, 0)


def _profile(bot: Standby) -> object:
    """All of a bot that decides what it may take."""
    return bot.likeness, bot.handle, bot.checkouts


def _traits(bot: Standby) -> Iterator[tuple[str, str]]:
    yield "handle", bot.handle
    yield "harness", bot.harness
    yield from (("hears", handle) for handle in ([*bot.only_from, "board"] if bot.only_from else ["*"]))
    yield from (("loop", handle) for handle in bot.loop_mates)
    yield from (("watches", name) for name in (*bot.watches, bot.pool_project) if name)


def _select(db: Connection, thread_ids: Collection[int], now: float) -> Iterator[Waiting]:
    sql = f"""
        SELECT {", ".join(f"o.{name}" for name in Offer._fields)}, handle, t.model, seed_thread_id
        FROM json_each(?) CROSS JOIN offers AS o ON o.thread_id = value
        CROSS JOIN messages AS m ON m.id = o.thread_id CROSS JOIN agents ON agents.id = author_id
        LEFT JOIN tasks AS t ON is_task AND t.thread_id = o.thread_id
        LEFT JOIN project_groups ON o.channel = '{channels.HELP}' AND seed_thread_id = o.thread_id
        WHERE state = 'waiting' AND (is_task OR opened_at > ?)"""
    rows = db.execute(sql, (json.dumps(list(thread_ids)), now - offers.STALE_SECONDS)).fetchall()
    for *columns, passed_by, opened_at, retry_at, author, model, seed in rows:
        offer = Offer._make((*columns, [] if passed_by == "[]" else json.loads(passed_by), opened_at, retry_at))
        yield Waiting(offer, author, models.split(model)[0], (offer.channel, seed))


def _has_table(db: Connection) -> bool:
    return bool(db.value("SELECT 1 FROM sqlite_temp_master WHERE name = 'roster_changes'"))


def _note_changes(db: Connection) -> None:
    db.execute("CREATE TEMP TABLE IF NOT EXISTS roster_changes (kind, key, PRIMARY KEY (kind, key)) WITHOUT ROWID")
    for table, columns, kind, key in _SOURCES:
        events = {"INSERT": ["new"], "DELETE": ["old"], f"UPDATE OF {columns}" if columns else "UPDATE": ["old", "new"]}
        for event, rows in events.items():
            # A trigger's OR IGNORE would give way to that of the statement which set it off.
            notes = "".join(
                f"INSERT INTO roster_changes SELECT '{kind}', {row}.{key} WHERE {row}.{key} IS NOT NULL"
                " ON CONFLICT DO NOTHING;"
                for row in rows
            )
            name = f"note_{kind}_on_{event[:6].lower()}_of_{table}"
            db.execute(f"CREATE TEMP TRIGGER IF NOT EXISTS {name} AFTER {event} ON main.{table} BEGIN {notes} END")
