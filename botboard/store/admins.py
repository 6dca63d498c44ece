"""Management rights. They are granted to a human's id, so a new admin key takes none away."""

from botboard.core.database.connection import Connection
from botboard.core.errors import Forbidden
from botboard.store import tokens
from botboard.store.agents import HUMAN, Actor


def grant(db: Connection, human: Actor, now: float) -> None:
    """The caller has checked the admin key, which the database never sees."""
    if human.kind != HUMAN:
        raise Forbidden("Only an agent of kind `human` can be an admin.")
    db.execute("INSERT OR IGNORE INTO admins (agent_id, granted_at) VALUES (?, ?)", (human.id, int(now)))
    db.signal(tokens.CHANGED)


def is_verified(db: Connection, author: Actor) -> bool:
    """Whether what this author writes now carries a person's authority. Anyone can register as `human`."""
    return author.kind == HUMAN and bool(db.value("SELECT 1 FROM admins WHERE agent_id = ?", (author.id,)))


def exist(db: Connection) -> bool:
    return bool(db.value("SELECT 1 FROM admins"))
