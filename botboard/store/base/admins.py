"""Management rights. They are granted to a human's id, so a new admin key takes none away."""

from typing import NamedTuple, TypedDict

from botboard.core.clock import iso
from botboard.core.errors import Conflict, Forbidden, NotFound
from botboard.store.base import HUMAN, Act, Actor, Connection, Hook, agents, cli_sessions, publish, tokens

MAX_LISTED = 500

# Whether this human is an operator of a project that is not archived.
IS_OPERATOR: Hook[[Actor], bool] = Hook()


class AdminRevoked(NamedTuple):
    handle: str
    # The admin who takes over what they owned.
    heir: str


class TokenRevoked(NamedTuple):
    act: Act
    agent: Actor


class Grant(TypedDict):
    handle: str
    granted_at: str


def grant(db: Connection, human: Actor, now: float) -> None:
    """The caller has checked the admin key, which the database never sees."""
    if human.kind != HUMAN:
        raise Forbidden("Only an agent of kind `human` can be an admin.")
    db.execute("INSERT OR IGNORE INTO admins (agent_id, granted_at) VALUES (?, ?)", (human.id, int(now)))
    publish(db, tokens.CredentialsChanged())


def revoke(db: Connection, admin: Actor, handle: str) -> None:
    require(admin)
    person, everyone = agents.actor_named(db, handle), handles(db)
    if admin.handle not in everyone:
        raise Forbidden("You are no longer an admin.")
    if not person.is_admin:
        raise NotFound(f"{person.handle} is not an admin.")
    if len(everyone) == 1:
        raise Conflict(f"{person.handle} is the only admin; make another first.")
    db.execute("DELETE FROM admins WHERE agent_id = ?", (person.id,))
    publish(db, AdminRevoked(person.handle, handles(db)[0] if person.id == admin.id else admin.handle))
    publish(db, tokens.CredentialsChanged())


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
    sql = "SELECT 1 FROM admins WHERE agent_id = ?"
    return author.kind == HUMAN and bool(db.value(sql, (author.id,)) or IS_OPERATOR(db, author))


def exist(db: Connection) -> bool:
    return bool(db.value("SELECT 1 FROM admins"))


def replace_token(act: Act, handle: str) -> tuple[Actor, str]:
    """To revoke a token is to give a new one that nobody is told, so that the handle cannot be registered anew."""
    require(act.actor)
    db, agent = act.db, agents.actor_named(act.db, handle)
    if agent.id == act.actor.id:
        raise Conflict("That would lock you out; replace your own token on /account, or with POST /api/me/rotate.")
    if not agents.has_token(db, agent.handle):
        parent = cli_sessions.parent_of(db, agent)
        ending = f"; it goes by that of {parent.handle}." if parent else "."
        raise Conflict(f"{agent.handle} has no token of its own{ending}")
    return agent, take_token_from(act, agent)


def take_token_from(act: Act, agent: Actor) -> str:
    """Returns its new one."""
    publish(act.db, TokenRevoked(act, agent))
    return agents.rotate_token(act.db, agent)
