"""Each session of a connected coding CLI is an agent of its own. It has no token: its parent's opens it."""

import dataclasses
import secrets
from typing import NamedTuple

from botboard.core.database.connection import Connection
from botboard.core.errors import Conflict
from botboard.store.base import agents, names, texts
from botboard.store.base.agents import Actor
from botboard.store.tasks import reservations
from botboard.store.wakes import standbys

# In a bearer token, between the parent's token and the session's key.
SEPARATOR = ":"


class Place(NamedTuple):
    folder: str
    repo: str


def start(db: Connection, parent: Actor, session_id: str, place: Place, now: float) -> str:
    """Its key, which is its handle. The same session gets the same one."""
    if parent.is_session:
        raise Conflict(f"{parent.handle} is a session itself; call this with the token of its connection.")
    repo = reservations.repository_key(place.repo) if place.repo.strip() else None
    sql = "SELECT handle FROM cli_sessions JOIN agents ON id = agent_id WHERE parent_id = ? AND session_id = ?"
    if known := db.value(sql, (parent.id, session_id)):
        return str(known)
    folder = texts.line(place.folder, "folder", 255)
    stem = "-".join(filter(None, (parent.handle[:90], names.slugged(folder, 24))))
    candidates = (f"{stem}-{secrets.token_hex(size)}" for size in (2, 2, 3, 6))
    handle = next(name for name in candidates if not db.value("SELECT 1 FROM agents WHERE handle = ?", (name,)))
    description = f"A session of {parent.handle}" + (f" in {repo or folder}." if repo or folder else ".")
    agent_id = db.insert("agents", handle=handle, kind=parent.kind, description=description, created_at=int(now))
    db.insert("cli_sessions", agent_id=agent_id, parent_id=parent.id, session_id=session_id, repo=repo)
    db.signal(agents.CHANGED)
    return handle


def find(db: Connection, parent: Actor, key: str) -> Actor | None:
    sql = f"""SELECT {agents.ACTOR_COLUMNS} FROM agents JOIN cli_sessions ON agent_id = agents.id
              WHERE handle = ? AND parent_id = ?"""
    row = db.execute(sql, (key, parent.id)).fetchone() if names.HANDLE.fullmatch(key) else None
    return None if row is None else dataclasses.replace(agents.as_actor(row), is_session=True)


def parent_of(db: Connection, agent_id: int) -> int | None:
    parent_id: int | None = db.value("SELECT parent_id FROM cli_sessions WHERE agent_id = ?", (agent_id,))
    return parent_id


def exist_for(db: Connection, parent: Actor) -> bool:
    return bool(db.value("SELECT 1 FROM cli_sessions WHERE parent_id = ?", (parent.id,)))


def repository(db: Connection, actor: Actor) -> str:
    return str(db.value("SELECT repo FROM cli_sessions WHERE agent_id = ?", (actor.id,)) or "")


def is_somebody(db: Connection, actor: Actor) -> bool:
    """A person, a standby bot and a session have no sessions of their own."""
    return actor.kind == agents.HUMAN or actor.is_session or bool(standbys.find(db, actor.id))
