"""The standby bots and the offers that wait, as the dispatcher keeps them between passes, and who may take which.

Triggers on the writer's connection note each row that changes, whoever changes it, in a table that is in memory and
part of the transaction. A pass reads those rows anew and no others.
"""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from botboard.core import models
from botboard.store.base import Connection
from botboard.store.messages import channels
from botboard.store.wakes import offers, places, standbys
from botboard.store.wakes.bot_sets import BotSets, union
from botboard.store.wakes.offers import Offer
from botboard.store.wakes.places import Place
from botboard.store.wakes.resources import NO_NEEDS, Needs

# Offers that one pass reads, after a start.
PIECE = 250

# What changes with a row: the table, the columns that matter if not all, what kind of thing changes, and its key.
_SOURCES = (
    ("standbys", "", "bot", "agent_id"),
    ("pool_bots", "", "bot", "agent_id"),
    ("loop_members", "", "loop", "agent_id"),
    ("offers", "", "offer", "thread_id"),
    ("tasks", "model, needs, memory_mb, thread_id", "offer", "thread_id"),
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
    needs: Needs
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
        self.bots = BotSets()
        self._unread: set[int] = set()
        self._queues: dict[tuple[str, int | None], _Queue] = {}
        self._waiting: dict[int, Waiting] = {}

    def catch_up(self, db: Connection, now: float) -> bool:
        """Returns whether it has, or has more offers to read. It starts over after a rollback of what it had read."""
        changed = defaultdict(set)
        for kind, key in db.execute("SELECT * FROM roster_changes").fetchall() if _has_table(db) else ():
            changed[kind].add(key)
        is_current = changed.pop("stamp", None) == {self._stamp}
        if is_current and not changed and not self._unread:
            return True
        self._stamp = b""
        if is_current:
            known = self.bots.by_id
            in_loops = [own for own, bot in known.items() if bot.loop_mates] if changed["loop"] else []
            self._read_bots(db, known.keys() & {*changed["bot"], *changed["loop"], *in_loops})
            self._read_places(db, changed["place"])
            self._read_offers(db, changed["offer"], now)
        else:
            self._start_over()
            _note_changes(db)
            self._unread = set(db.column("SELECT thread_id FROM offers WHERE state = 'waiting'"))
        self._read_offers(db, [self._unread.pop() for _ in range(min(len(self._unread), PIECE))], now)
        db.execute("DELETE FROM roster_changes")
        self._leave_stamp(db)
        return not self._unread

    def rest(self, db: Connection) -> None:
        """While there are no bots. The triggers stay, so what they note is thrown away."""
        self._start_over()
        if _has_table(db):
            db.execute("DELETE FROM roster_changes")

    def set_of(self, db: Connection, agent_ids: set[int]) -> int:
        """A bot is read when it is first asked for, which spreads a fleet over its launchers' first polls."""
        if strangers := agent_ids.difference(self.bots.by_id):
            self._stamp = b""
            self._read_bots(db, strangers)
            self._leave_stamp(db)
        return self.bots.set_of(agent_ids)

    def wanted(self, bots: int, held: Collection[str]) -> int:
        """Those of the bots that may take any offer outside the places that are held."""
        return bots & union(self._reach(queue) for queue in self._queues.values() if queue.place.key not in held)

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
        queue, offer = self._queues[waiting.where], waiting.offer
        if offer.thread_id not in queue.takers:
            queue.takers[offer.thread_id] = self.bots.takers(
                queue.suited, offer, waiting.author, waiting.harness, waiting.needs
            )
        return queue.takers[offer.thread_id]

    def _reach(self, queue: _Queue) -> int:
        if queue.reach is None:
            for thread_id in queue.waiting.keys() - queue.takers.keys() if queue.suited else ():
                self.takers(queue.waiting[thread_id])
            queue.reach = union(queue.takers.values())
        return queue.reach

    def _leave_stamp(self, db: Connection) -> None:
        """After each read, so that a rollback of what was read shows."""
        self._stamp = os.urandom(8)
        db.execute("DELETE FROM roster_changes WHERE kind = 'stamp'")
        db.execute("INSERT INTO roster_changes VALUES ('stamp', ?)", (self._stamp,))

    def _read_bots(self, db: Connection, agent_ids: Collection[int]) -> None:
        found = {bot.agent_id: bot for bot in standbys.among(db, agent_ids)} if agent_ids else {}
        if changed := union([self.bots.put(agent_id, found.get(agent_id)) for agent_id in agent_ids]):
            queues = self._queues.values()
            for queue, suited in zip(queues, self.bots.suited((own.place for own in queues), changed), strict=True):
                if suited or queue.suited & changed:
                    queue.suited, queue.takers, queue.reach = queue.suited & ~changed | suited, {}, None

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
        return _Queue(place, next(self.bots.suited([place])))


def _select(db: Connection, thread_ids: Collection[int], now: float) -> Iterator[Waiting]:
    sql = f"""
        SELECT {", ".join(f"o.{name}" for name in Offer._fields)}, handle, t.model, t.needs, t.memory_mb,
               seed_thread_id
        FROM json_each(?) CROSS JOIN offers AS o ON o.thread_id = value
        CROSS JOIN messages AS m ON m.id = o.thread_id CROSS JOIN agents ON agents.id = author_id
        LEFT JOIN tasks AS t ON is_task AND t.thread_id = o.thread_id
        LEFT JOIN project_groups ON o.channel = '{channels.HELP}' AND seed_thread_id = o.thread_id
        WHERE state = 'waiting' AND (is_task OR opened_at > ?)"""
    rows = db.execute(sql, (json.dumps(list(thread_ids)), now - offers.STALE_SECONDS)).fetchall()
    for *columns, passed_by, opened_at, retry_at, author, model, labels, memory_mb, seed in rows:
        offer = Offer._make((*columns, [] if passed_by == "[]" else json.loads(passed_by), opened_at, retry_at))
        has_needs = memory_mb or labels not in (None, "[]")
        needs = Needs(tuple(json.loads(labels)), memory_mb) if has_needs else NO_NEEDS
        yield Waiting(offer, author, models.split(model)[0], needs, (offer.channel, seed))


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
