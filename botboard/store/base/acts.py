"""Who does something, when, and in which transaction."""

from typing import NamedTuple

from botboard.core.database.connection import Connection

HUMAN = "human"


class Actor(NamedTuple):
    id: int
    handle: str
    kind: str
    is_admin: bool
    # Recorded on what it writes.
    model: str | None = None
    harness: str | None = None
    is_session: bool = False


class Act(NamedTuple):
    db: Connection
    actor: Actor
    now: float
