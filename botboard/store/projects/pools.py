"""Dedicated pools: the pool bots that serve one project, which the others then leave alone."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TypedDict

from botboard.core.errors import Conflict, Forbidden, Invalid
from botboard.store.base import Act, Actor, Connection, Hook, agents
from botboard.store.projects import areas, notices
from botboard.store.projects.areas import Area, Project

MAX_BOTS = 50

# Whether a launcher or a keeper has reported this agent as a pool bot.
IS_POOL_BOT: Hook[[Actor], bool] = Hook()


class Membership(TypedDict):
    configured: bool
    revision: int
    bots: list[str]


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


def leave(act: Act, bot: Actor) -> None:
    if slug := project_of(act.db, bot):
        area = areas.get(act.db, slug)
        others = [handle for handle in membership(act.db, area.project)["bots"] if handle != bot.handle]
        # An archived project takes no announcement, which comes last.
        with suppress(Forbidden):
            save(act, area, True, others, area.project.pool_revision)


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
        if project_of(db, bot) != project.slug and not IS_POOL_BOT(db, bot):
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
