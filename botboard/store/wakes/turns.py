"""A turn is one run of a standby bot. Its state changes only in `apply`."""

from enum import Enum
from typing import Literal, NamedTuple

from botboard.core.errors import Conflict
from botboard.store.base import Connection, publish

Reported = Literal["ok", "logged_out", "limited", "session_lost", "context_full", "timed_out", "failed", "killed"]
Outcome = Literal[Reported, "abandoned", "paused"]
# One that is cut keeps its work until its launcher has ended the run and said so.
State = Literal["running", "cut", "abandoned", "ended"]

# A turn whose launcher says nothing for this long is taken from it.
SILENCE_SECONDS = 90


class Transition(Enum):
    """The states that it may start from, and the one that it leads to. With none, the turn is forgotten."""

    CUT = ("running", "cut"), "cut"
    END = ("running", "cut"), "ended"
    ABANDON = ("running", "cut"), "abandoned"
    REPORT_LATE = ("abandoned",), "ended"
    TAKE_BACK = ("running", "cut"), None


class Turn(NamedTuple):
    id: int
    agent_id: int
    handle: str
    place: str
    project: str | None
    outcome: Outcome | None
    sees_through: int
    started_at: float
    is_cut: bool

    @property
    def state(self) -> State:
        if self.outcome:
            return "abandoned" if self.outcome == "abandoned" else "ended"
        return "cut" if self.is_cut else "running"


class TurnChanged(NamedTuple):
    """It was started, cut or taken back."""

    turn: Turn
    now: float


class TurnEnded(NamedTuple):
    turn: Turn
    now: float


def select(db: Connection, condition: str, *parameters: object) -> list[Turn]:
    columns = ", ".join(Turn._fields).replace("handle", "(SELECT handle FROM agents WHERE agents.id = agent_id)")
    return [Turn(*row) for row in db.execute(f"SELECT {columns} FROM turns WHERE {condition}", parameters).fetchall()]


def running(db: Connection, agent_id: int) -> Turn | None:
    return next(iter(select(db, "agent_id = ? AND ended_at IS NULL", agent_id)), None)


def start(db: Connection, now: float, **columns: object) -> Turn:
    (turn,) = select(db, "id = ?", db.insert("turns", **columns, started_at=now, silent_at=now + SILENCE_SECONDS))
    publish(db, TurnChanged(turn, now))
    return turn


def apply(db: Connection, turn: Turn, transition: Transition, now: float, **columns: object) -> None:
    sources, target = transition.value
    if turn.state not in sources:
        raise Conflict(f"Turn {turn.id} is {turn.state}, and cannot become {target or 'forgotten'}.")
    if target is None:
        db.execute("DELETE FROM turns WHERE id = ?", (turn.id,))
    else:
        db.update(
            "turns", "id = ?", (turn.id,), **columns | ({"is_cut": True} if target == "cut" else {"ended_at": now})
        )
    publish(db, (TurnChanged if target in (None, "cut") else TurnEnded)(turn, now))


def add_item(db: Connection, turn: Turn, message_id: int, why: str) -> None:
    sql = "INSERT OR IGNORE INTO turn_items SELECT ?, id, thread_id, ? FROM messages WHERE id = ?"
    db.execute(sql, (turn.id, why, message_id))
