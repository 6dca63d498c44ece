"""The bots that a launcher stands by for, and what each watches."""

import json
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from botboard.core.clock import MINUTE
from botboard.core.errors import Conflict, NotFound
from botboard.store.base import Actor, Connection
from botboard.store.messages import channels

# Among a bot's watches: every channel that is not the fleet's.
EVERY_PROJECT = "*"
# A launcher calls at least once a minute.
OFFLINE_SECONDS = 3 * MINUTE


class Standby(NamedTuple):
    """A row of `standbys`, which schema.sql explains."""

    agent_id: int
    handle: str
    pool_project: str | None
    # Those whose messages the loop guard keeps from waking it, itself included.
    loop_mates: list[str]
    launcher: str | None
    host: str
    harness: str
    is_pool: bool
    serves: str
    watches: list[str]
    goal_thread: int | None
    skills: list[str]
    only_from: list[str]
    is_broadcast: bool
    sessions: list[str]
    checkouts: list[str]
    started_through: int
    told_through: int
    trouble: str | None
    trouble_detail: str | None
    resume_at: float | None
    knows_reset: bool
    noticed_at: float | None
    last_turn_at: float | None
    model: str | None
    effort: str | None
    session_scope: str | None
    outages: int
    displaced: list[str]
    takes_steps: bool
    labels: list[str]
    memory_mb: int | None
    max_runs: int | None
    is_confined: bool
    scaled_for: str | None
    is_retiring: bool
    unpushed: str | None

    def listens_to(self, handle: str) -> bool:
        return not self.only_from or handle.lower() in (*self.only_from, "board")

    def is_resting(self, now: float) -> bool:
        return (self.resume_at or 0) > now

    @property
    def likeness(self) -> Hashable:
        """All that decides which offers it may take, besides its checkouts, what its box has, and who it is."""
        lists = tuple(self.watches), tuple(self.only_from), tuple(self.loop_mates)
        broadcast_after = self.started_through if self.is_broadcast else None
        return (
            self.is_pool,
            self.is_retiring,
            self.pool_project,
            self.session_scope,
            self.harness,
            self.is_confined,
            broadcast_after,
            lists,
        )

    @property
    def health(self) -> str:
        """Empty, or what has been wrong since its last good run."""
        if self.trouble is None:
            return ""
        return ": ".join(filter(None, (trouble_in_words(self.trouble, self.harness), self.trouble_detail)))


_LISTS = [
    Standby._fields.index(name)
    for name in ("watches", "skills", "only_from", "sessions", "checkouts", "loop_mates", "displaced", "labels")
]
_SELECT = f"""
    SELECT s.agent_id, handle, coalesce(p.project, s.scaled_for) AS pool_project,
           (SELECT json_group_array(mate.handle) FROM loop_members AS own
            CROSS JOIN loop_members AS other USING (loop_id) CROSS JOIN agents AS mate ON mate.id = other.agent_id
            WHERE own.agent_id = s.agent_id) AS loop_mates,
           {", ".join(f"s.{name}" for name in Standby._fields[4:])}
    FROM standbys AS s CROSS JOIN agents ON agents.id = s.agent_id
    LEFT JOIN pool_bots AS p ON p.agent_id = s.agent_id"""


def select(db: Connection, condition: str, *parameters: object) -> list[Standby]:
    rows = list(map(list, db.execute(f"{_SELECT} WHERE {condition}", parameters).fetchall()))
    # One call for them all is many times quicker, in a large fleet.
    lists = iter(json.loads(f"[{','.join(row[column] for row in rows for column in _LISTS)}]"))
    for row in rows:
        for column in _LISTS:
            row[column] = next(lists)
    return list(map(Standby._make, rows))


def named(db: Connection, handle: str | None) -> Standby | None:
    return next(iter(select(db, "s.agent_id = (SELECT id FROM agents WHERE handle = ?)", handle)), None)


def handles(db: Connection, limit: int) -> list[str]:
    return db.column("SELECT handle FROM standbys CROSS JOIN agents ON id = agent_id ORDER BY 1 LIMIT ?", (limit,))


def among(db: Connection, agent_ids: Iterable[int]) -> list[Standby]:
    return select(db, "s.agent_id IN (SELECT value FROM json_each(?))", str(list(agent_ids)))


def find(db: Connection, agent_id: int) -> Standby | None:
    return next(iter(select(db, "s.agent_id = ?", agent_id)), None)


def get(db: Connection, bot: Actor) -> Standby:
    standby = find(db, bot.id)
    if standby is None:
        raise NotFound(f"No launcher stands by for {bot.handle}; begin with PUT /api/me/standby.")
    return standby


def of_launcher(db: Connection, bot: Actor, launcher: str) -> Standby:
    standby = get(db, bot)
    if launcher in standby.displaced and launcher != standby.launcher:
        raise Conflict(f"This launcher no longer runs {bot.handle}: it signed off, or another one took over.")
    # As after a restore from a backup that is older than the launcher.
    if launcher != standby.launcher:
        raise NotFound(f"This launcher does not stand by for {bot.handle}; begin with PUT /api/me/standby.")
    return standby


def imagined(**fields: object) -> Standby:
    """A pool bot that has yet to be started, to ask the scheduler's rules about."""
    blank: dict[str, object] = {
        name: [] if position in _LISTS else None for position, name in enumerate(Standby._fields)
    }
    pool_bot = {
        "is_pool": True,
        "watches": [EVERY_PROJECT, channels.HELP],
        "session_scope": "work",
        "takes_steps": True,
    }
    return Standby._make((blank | pool_bot | {"agent_id": 0, "handle": "", "host": ""} | fields).values())


def note_scaling(db: Connection, bot: Actor, project: str | None, is_retiring: bool) -> None:
    db.update("standbys", "agent_id = ?", (bot.id,), scaled_for=project, is_retiring=is_retiring)


def may_come(db: Connection) -> bool:
    """There are bots, or the board starts one for work that waits."""
    return bool(db.value("SELECT 1 FROM standbys UNION ALL SELECT 1 FROM targets"))


def exist(db: Connection) -> bool:
    return bool(db.value("SELECT 1 FROM standbys"))


def trouble_in_words(trouble: str, harness: str) -> str:
    return {
        "logged_out": "logged out",
        "limited": f"out of {harness} usage",
        "no_credit": f"out of {harness} credit",
        "unavailable": "waiting out an outage",
        "denied": "not allowed to use its tools",
    }.get(trouble, "last run failed")
