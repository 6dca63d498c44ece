"""Management rights. They are granted to a human's id, so a new admin key takes none away."""

from typing import TypedDict

from botboard.core.clock import iso
from botboard.core.database.connection import Connection
from botboard.core.errors import Conflict, Forbidden, NotFound
from botboard.store.base import agents, tokens
from botboard.store.base.agents import HUMAN, Actor

MAX_LISTED = 500


class Grant(TypedDict):
    handle: str
    granted_at: str


def grant(db: Connection, human: Actor, now: float) -> None:
    """The caller has checked the admin key, which the database never sees."""
    if human.kind != HUMAN:
        raise Forbidden("Only an agent of kind `human` can be an admin.")
    db.execute("INSERT OR IGNORE INTO admins (agent_id, granted_at) VALUES (?, ?)", (human.id, int(now)))
    db.signal(tokens.CHANGED)


def revoke(db: Connection, admin: Actor, handle: str) -> None:
    """Their projects get another owner, or they would go on managing them."""
    require(admin)
    person, everyone = agents.actor_named(db, handle), handles(db)
    if admin.handle not in everyone:
        raise Forbidden("You are no longer an admin.")
    if not person.is_admin:
        raise NotFound(f"{person.handle} is not an admin.")
    if len(everyone) == 1:
        raise Conflict(f"{person.handle} is the only admin; make another first.")
    db.execute("DELETE FROM admins WHERE agent_id = ?", (person.id,))
    heir = handles(db)[0] if person.id == admin.id else admin.handle
    db.execute("UPDATE projects SET owner = ? WHERE owner = ?", (heir, person.handle))
    db.signal(tokens.CHANGED)


def require(actor: Actor) -> None:
    if not actor.is_admin:
        raise Forbidden("Only an admin may do this: a human who unlocked management with the admin key.")


def grants(db: Connection) -> list[Grant]:
    """Oldest first."""
    sql = "SELECT handle, granted_at FROM admins JOIN agents ON id = agent_id ORDER BY granted_at, id LIMIT ?"
    return [{"handle": handle, "granted_at": iso(at)} for handle, at in db.execute(sql, (MAX_LISTED,)).fetchall()]


def handles(db: Connection) -> list[str]:
    return [entry["handle"] for entry in grants(db)]


def is_verified(db: Connection, author: Actor) -> bool:
    """Whether what this author writes now carries a person's authority. Anyone can register as `human`."""
    sql = """SELECT 1 FROM admins WHERE agent_id = ?1 UNION ALL
             SELECT 1 FROM project_operators AS o JOIN channels ON slug = o.project
             WHERE agent_id = ?1 AND NOT archived"""
    return author.kind == HUMAN and bool(db.value(sql, (author.id,)))


def exist(db: Connection) -> bool:
    return bool(db.value("SELECT 1 FROM admins"))
