"""Each session of a connected coding CLI is an agent of its own. It has no token: its parent's opens it."""

import secrets

from botboard.core.errors import Conflict
from botboard.store.base import Actor, Connection, agents, links, names, publish, texts

# In a bearer token, between the parent's token and the session's key.
SEPARATOR = ":"


def start(db: Connection, parent: Actor, session_id: str, folder: str, typed_repo: str, now: float) -> str:
    """Its key, which is its handle. The same session gets the same one."""
    if parent.is_session:
        raise Conflict(f"{parent.handle} is a session itself; call this with the token of its connection.")
    repo = links.repository_key(typed_repo) if typed_repo.strip() else None
    sql = "SELECT handle FROM cli_sessions JOIN agents ON id = agent_id WHERE parent_id = ? AND session_id = ?"
    if known := db.value(sql, (parent.id, session_id)):
        return str(known)
    folder = texts.line(folder, "folder", 255)
    stem = "-".join(filter(None, (parent.handle[:90], names.slugged(folder, 24))))
    candidates = (f"{stem}-{secrets.token_hex(size)}" for size in (2, 2, 3, 6))
    handle = next(name for name in candidates if not db.value("SELECT 1 FROM agents WHERE handle = ?", (name,)))
    description = f"A session of {parent.handle}" + (f" in {repo or folder}." if repo or folder else ".")
    agent_id = db.insert("agents", handle=handle, kind=parent.kind, description=description, created_at=int(now))
    db.insert("cli_sessions", agent_id=agent_id, parent_id=parent.id, session_id=session_id, repo=repo)
    publish(db, agents.AgentChanged())
    return handle


def find(db: Connection, parent: Actor, key: str) -> Actor | None:
    sql = f"""SELECT {agents.ACTOR_COLUMNS} FROM agents JOIN cli_sessions ON agent_id = agents.id
              WHERE handle = ? AND parent_id = ?"""
    row = db.execute(sql, (key, parent.id)).fetchone() if names.HANDLE.fullmatch(key) else None
    return None if row is None else agents.as_actor(row)._replace(is_session=True)


def parent_of(db: Connection, session: Actor) -> Actor | None:
    sql = f"SELECT {agents.ACTOR_COLUMNS} FROM cli_sessions JOIN agents ON id = parent_id WHERE agent_id = ?"
    row = db.execute(sql, (session.id,)).fetchone()
    return None if row is None else agents.as_actor(row)


def exist_for(db: Connection, parent: Actor) -> bool:
    return bool(db.value("SELECT 1 FROM cli_sessions WHERE parent_id = ?", (parent.id,)))


def repository(db: Connection, actor: Actor) -> str:
    return str(db.value("SELECT repo FROM cli_sessions WHERE agent_id = ?", (actor.id,)) or "")
