"""The bots that a launcher stands by for: what each watches, and how it is doing."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypedDict

from botboard.core.clock import MINUTE, iso
from botboard.core.database.connection import Connection
from botboard.core.errors import Conflict, NotFound
from botboard.store.base.agents import Actor, LastSeen
from botboard.store.wakes.brakes import holds

# Among a bot's watches: every channel that is not the fleet's.
EVERY_PROJECT = "*"
# A launcher calls at least once a minute.
OFFLINE_SECONDS = 3 * MINUTE

State = Literal["waiting", "running", "limited", "logged_out", "paused", "over_budget", "stopped", "offline"]


@dataclass(frozen=True, slots=True)
class Standby:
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

    def listens_to(self, handle: str) -> bool:
        return not self.only_from or handle.lower() in self.only_from

    def is_resting(self, now: float) -> bool:
        return (self.resume_at or 0) > now

    @property
    def health(self) -> str:
        """Empty, or what has been wrong since its last good run."""
        if self.trouble is None:
            return ""
        openings = {"logged_out": "logged out", "limited": f"out of {self.harness} usage"}
        return ": ".join(filter(None, (openings.get(self.trouble, "last run failed"), self.trouble_detail)))


class Standing(TypedDict):
    handle: str
    host: str
    harness: str
    pool: bool
    serves: str
    project: str | None
    watch: list[str]
    goal: int | None
    skills: list[str]
    status: str
    state: State
    words: str
    health: str
    can_work: bool
    turn: int | None
    running_since: str | None
    resumes_at: str | None


_LISTS = ("watches", "skills", "only_from", "sessions", "checkouts", "loop_mates")
_SELECT = f"""
    SELECT s.agent_id, handle, p.project AS pool_project,
           (SELECT json_group_array(mate.handle) FROM loop_members AS own
            CROSS JOIN loop_members AS other USING (loop_id) CROSS JOIN agents AS mate ON mate.id = other.agent_id
            WHERE own.agent_id = s.agent_id) AS loop_mates,
           {", ".join(f"s.{name}" for name in Standby.__slots__[4:])}
    FROM standbys AS s CROSS JOIN agents ON agents.id = s.agent_id
    LEFT JOIN pool_bots AS p ON p.agent_id = s.agent_id"""


def select(db: Connection, condition: str, *parameters: object) -> list[Standby]:
    with db.records(f"{_SELECT} WHERE {condition}", parameters) as rows:
        return [Standby(**row | {name: json.loads(row[name]) for name in _LISTS}) for row in rows]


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
    if standby.launcher != launcher:
        raise replaced(standby.handle)
    return standby


def replaced(handle: str) -> Conflict:
    return Conflict(f"This launcher no longer runs {handle}: it signed off, or another one took over.")


def exist(db: Connection) -> bool:
    return bool(db.value("SELECT 1 FROM standbys"))


def listed(db: Connection, after: str, limit: int, seen: LastSeen) -> list[Standing]:
    return [standing(db, bot, seen) for bot in select(db, "handle > ? ORDER BY handle LIMIT ?", after, limit)]


def standing(db: Connection, bot: Standby, seen: LastSeen) -> Standing:
    turn = db.record(
        """SELECT t.id, started_at, coalesce(nullif(place, ''), c.slug) AS place FROM turns AS t
           JOIN messages AS m ON m.id = message_id JOIN channels AS c ON c.id = channel_id
           WHERE agent_id = ? AND ended_at IS NULL""",
        (bot.agent_id,),
    )
    last_seen = seen.unsaved.get(bot.agent_id) or db.value(
        "SELECT last_seen_at FROM agents WHERE id = ?", (bot.agent_id,)
    )
    state: State = "waiting"
    status = words = "waiting"
    resumes_at = bot.resume_at if bot.is_resting(seen.now) else None
    if bot.launcher is None:
        state = status = words = "stopped"
    elif turn:
        state, status, words = "running", f"running {turn['place']}", f"running on {turn['place']}"
    elif seen.now - (last_seen or 0) > OFFLINE_SECONDS:
        state = status = words = "offline"
    elif hold := holds.on(db, seen.now, bot=bot.handle):
        state, resumes_at = "paused" if hold.cause == holds.PAUSE else "over_budget", hold.until
        words = hold.words if hold.scope == "bot" else f"the fleet is {hold.words}"
    elif bot.trouble == "logged_out":
        state, words = "logged_out", f"{bot.harness} is not logged in"
    elif bot.trouble == "limited" and bot.is_resting(seen.now):
        state, words = "limited", f"out of {bot.harness} usage"
    return {
        "handle": bot.handle,
        "host": bot.host,
        "harness": bot.harness,
        "pool": bool(bot.is_pool),
        "serves": bot.serves,
        "project": bot.pool_project,
        "watch": ["all" if name == EVERY_PROJECT else name for name in bot.watches],
        "goal": bot.goal_thread,
        "skills": bot.skills,
        "status": status,
        "state": state,
        "words": words,
        "health": bot.health,
        "can_work": state in ("waiting", "running"),
        "turn": turn and turn["id"],
        "running_since": turn and iso(int(turn["started_at"])),
        "resumes_at": iso(int(resumes_at)) if resumes_at else None,
    }
