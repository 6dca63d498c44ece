"""Dedicated pools: the pool bots that serve one project, which the others then leave alone."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, TypedDict

from botboard.core.database.connection import Connection
from botboard.core.errors import Conflict, Invalid
from botboard.store.base import agents, names
from botboard.store.base.agents import Actor, LastSeen
from botboard.store.fleet import desired_states
from botboard.store.projects import areas, notices
from botboard.store.projects.areas import Area, Project
from botboard.store.tasks.records import Act
from botboard.store.views import bot_states
from botboard.store.wakes import standbys

MAX_BOTS = 50

_NOWHERE = {"host": "", "status": "offline", "state": "offline", "words": "offline", "health": "", "can_work": False}


class Membership(TypedDict):
    configured: bool
    revision: int
    bots: list[str]


class Candidate(TypedDict):
    handle: str
    host: str
    status: str
    available: bool
    assigned_project: str | None
    state: str
    words: str
    health: str


def membership(db: Connection, project: Project) -> Membership:
    sql = "SELECT handle FROM pool_bots JOIN agents ON id = agent_id WHERE project = ? ORDER BY handle"
    return {
        "configured": bool(project.has_pool),
        "revision": project.pool_revision,
        "bots": db.column(sql, (project.slug,)),
    }


def project_of(db: Connection, bot: Actor) -> str | None:
    project: str | None = db.value("SELECT project FROM pool_bots WHERE agent_id = ?", (bot.id,))
    return project


def candidates(db: Connection, project: Project, after: str, limit: int, seen: LastSeen) -> list[Candidate]:
    """By handle. The project's own members are among them wherever they are."""
    sql = f"SELECT handle FROM agents WHERE handle > ?2 AND {_IS_CANDIDATE} ORDER BY handle LIMIT ?3"
    return [candidate(db, handle, seen) for handle in db.column(sql, (project.slug, names.plain_handle(after), limit))]


def candidate(db: Connection, handle: str, seen: LastSeen) -> Candidate:
    bot = agents.actor_named(db, handle)
    standing: Mapping[str, Any] = bot_states.of_bot(db, bot.handle, seen) or _NOWHERE
    return {
        "handle": bot.handle,
        "host": standing["host"],
        "status": standing["status"],
        "available": standing["can_work"],
        "assigned_project": project_of(db, bot),
        "state": standing["state"],
        "words": standing["words"],
        "health": standing["health"],
    }


def watchers(db: Connection, project: Project, seen: LastSeen) -> list[standbys.Standing]:
    """The bots outside any pool that watch the project or one of its groups."""
    watching = "SELECT agent_id FROM watches WHERE channel IN (SELECT slug FROM channels WHERE project = ?)"
    found = standbys.select(db, f"NOT is_pool AND s.agent_id IN ({watching}) LIMIT ?", project.slug, MAX_BOTS)
    return [standbys.standing(db, bot, seen) for bot in found]


def enrol(act: Act) -> None:
    """A bot that was asked for with a project joins its pool when it first stands by."""
    db, desired = act.db, desired_states.find(act.db, act.actor.handle)
    if desired and desired.project:
        db.execute("UPDATE wants SET project = NULL WHERE handle = ?", (desired.handle,))
        area = areas.get(db, desired.project)
        members = [*membership(db, area.project)["bots"], act.actor.handle]
        # Every check comes before any change, and a bot that cannot join still starts.
        with suppress(Conflict, Invalid):
            areas.require_active(area)
            save(
                Act(db, agents.actor_named(db, desired.set_by), act.now),
                area,
                True,
                members,
                area.project.pool_revision,
            )


def save(act: Act, area: Area, configured: bool, handles: Iterable[str], base_revision: int) -> None:
    db, project = act.db, area.project
    bots = {agents.recipient(db, handle, "bots") for handle in handles}
    if len(bots) > MAX_BOTS:
        raise Invalid(f"`bots` names {len(bots)} bots; send at most {MAX_BOTS}.")
    if bots and not configured:
        raise Invalid("`bots` must be empty unless the pool is dedicated (`configured`).")
    if base_revision != project.pool_revision:
        raise Conflict(
            f"The pool was changed meanwhile and is at revision {project.pool_revision}; look at it, and save again."
        )
    for bot in bots:
        if not db.value(f"SELECT 1 FROM agents WHERE id = ?2 AND {_IS_CANDIDATE}", (project.slug, bot.id)):
            raise Invalid(f"`bots` names {bot.handle}, which no launcher or keeper has reported as a pool bot.")
        if (other := project_of(db, bot)) not in (None, project.slug):
            raise Conflict(f"`bots` names {bot.handle}, which serves the project {other}; release it there first.")
    db.execute("DELETE FROM pool_bots WHERE project = ?", (project.slug,))
    for bot in bots:
        db.insert("pool_bots", agent_id=bot.id, project=project.slug)
    sql = "UPDATE projects SET has_pool = ?, pool_revision = pool_revision + 1, updated_at = ? WHERE id = ?"
    db.execute(sql, (configured, int(act.now), project.id))
    members = sorted(bot.handle for bot in bots)
    if members:
        text = f"This project's pool is now: {', '.join(members)}."
    else:
        text = "This project's pool is empty, which pauses it." if configured else "This project uses the shared pool."
    notices.announce(act, area, text, "project_pool", configured=configured, bots=members)


_IS_CANDIDATE = """
    id IN (SELECT agent_id FROM standbys WHERE is_pool UNION SELECT agent_id FROM pool_bots WHERE project = ?1
           UNION SELECT id FROM reported_bots CROSS JOIN agents ON agents.handle = reported_bots.handle
                 WHERE pool AND status != 'moved' AND kind != 'human')"""
