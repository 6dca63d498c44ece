"""The bots that serve a project, or could."""

from collections.abc import Mapping
from typing import Any, TypedDict

from botboard.store.base import Connection, agents, names
from botboard.store.base.agents import LastSeen
from botboard.store.fleet import reported_bots
from botboard.store.projects import pools
from botboard.store.projects.areas import Project
from botboard.store.views import bot_states, standby_status
from botboard.store.views.standby_status import StandbyStatus
from botboard.store.wakes import standbys

_NOWHERE = {"host": "", "status": "offline", "state": "offline", "words": "offline", "health": "", "can_work": False}


class Candidate(TypedDict):
    handle: str
    host: str
    status: str
    available: bool
    assigned_project: str | None
    state: str
    words: str
    health: str
    confined: bool


def candidates(db: Connection, project: Project, after: str, limit: int, seen: LastSeen) -> list[Candidate]:
    """By handle. The project's own members are among them wherever they are."""
    sql = f"""SELECT handle FROM agents WHERE id IN ({reported_bots.POOL_BOTS}
              UNION SELECT agent_id FROM pool_bots WHERE project = ?) AND handle > ? ORDER BY handle LIMIT ?"""
    return [candidate(db, handle, seen) for handle in db.column(sql, (project.slug, names.plain_handle(after), limit))]


def candidate(db: Connection, handle: str, seen: LastSeen) -> Candidate:
    bot = agents.actor_named(db, handle)
    standby = standbys.find(db, bot.id)
    found: Mapping[str, Any] = bot_states.of_bot(db, bot.handle, seen) or _NOWHERE
    return {
        "handle": bot.handle,
        "host": found["host"],
        "status": found["status"],
        "available": found["can_work"],
        "assigned_project": pools.project_of(db, bot),
        "state": found["state"],
        "words": found["words"],
        "health": found["health"],
        "confined": bool(standby and standby.is_confined),
    }


def watchers(db: Connection, project: Project, seen: LastSeen) -> list[StandbyStatus]:
    """The bots outside any pool that watch the project or one of its groups."""
    watching = "SELECT agent_id FROM watches WHERE channel IN (SELECT slug FROM channels WHERE project = ?)"
    found = standbys.select(db, f"NOT is_pool AND s.agent_id IN ({watching}) LIMIT ?", project.slug, pools.MAX_BOTS)
    return [standby_status.status_of(db, bot, seen) for bot in found]
