"""A turn is one run of a standby bot. Its state changes only in `apply`."""

from collections.abc import Mapping
from enum import Enum
from typing import Literal, NamedTuple

from botboard.core.errors import Conflict, NotFound
from botboard.core.runs import Reported
from botboard.store.base import Actor, Connection, publish

# Why the board has a launcher end a run. `retry` is a stop after which the work runs again.
CutReason = Literal["paused", "stopped", "retry", "called_off", "over_budget"]
Outcome = Literal[Reported, "abandoned", "paused", "stopped", "called_off", "over_budget"]
# One that is cut keeps its work until its launcher has ended the run and said so.
State = Literal["running", "cut", "abandoned", "ended"]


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
    cut_reason: CutReason | None
    cut_detail: str | None
    lease: float
    cause: str
    message_id: int
    is_step: bool

    @property
    def state(self) -> State:
        if self.outcome:
            return "abandoned" if self.outcome == "abandoned" else "ended"
        return "cut" if self.is_cut else "running"


class Report(NamedTuple):
    """How a run went."""

    outcome: Outcome
    detail: str = ""
    resets_at: float | None = None
    session: str | None = None
    usage: Mapping[str, float | None] = {}
    is_usage_floor: bool = False
    last_words: str = ""
    # The model said or did something.
    has_acted: bool = True

    @property
    def is_an_outage(self) -> bool:
        return self.outcome == "unavailable" or (self.outcome == "stalled" and not self.has_acted)

    @property
    def is_a_failure(self) -> bool:
        return self.outcome in ("failed", "timed_out", "stalled") and not self.is_an_outage

    @property
    def uses_a_try(self) -> bool:
        """The others say nothing about the work."""
        return self.is_a_failure or self.outcome in ("denied", "killed", "abandoned")

    def columns(self) -> dict[str, object]:
        """What it does not say stays as the run's events left it."""
        known: dict[str, object] = {name: value for name, value in self.usage.items() if value is not None}
        known |= {"is_usage_floor": self.is_usage_floor} if known else {}
        known |= {"session": self.session} if self.session else {}
        return {"outcome": self.outcome, "detail": self.detail or None, **known}


class Item(NamedTuple):
    message_id: int
    thread_id: int
    why: str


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


def own(db: Connection, bot: Actor, turn_id: int) -> Turn:
    found = select(db, "id = ? AND agent_id = ?", turn_id, bot.id)
    if not found:
        raise NotFound(f"You have no turn {turn_id}.")
    return found[0]


def start(db: Connection, now: float, lease: float, **columns: object) -> Turn:
    """It is taken from a launcher that says nothing for `lease` seconds."""
    (turn,) = select(db, "id = ?", db.insert("turns", **columns, started_at=now, lease=lease, silent_at=now + lease))
    publish(db, TurnChanged(turn, now))
    return turn


def cut(db: Connection, turn: Turn, reason: CutReason, detail: str, now: float) -> None:
    """Work that is not wanted any more stays so, whatever else ends its run."""
    if turn.cut_reason not in ("stopped", "called_off") or reason in ("stopped", "retry"):
        apply(db, turn, Transition.CUT, now, cut_reason=reason, cut_detail=detail)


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


def items(db: Connection, turn: Turn) -> list[Item]:
    sql = "SELECT message_id, thread_id, why FROM turn_items WHERE turn_id = ?"
    return [Item(*row) for row in db.execute(sql, (turn.id,)).fetchall()]


def on_thread(db: Connection, thread_id: int | None) -> list[Turn]:
    """Those that are open, and were not merely shown something of it."""
    about_it = "EXISTS (SELECT 1 FROM turn_items WHERE thread_id = ? AND turn_id = turns.id AND why != 'mid_run')"
    return select(db, f"id IN (SELECT id FROM turns WHERE ended_at IS NULL) AND {about_it}", thread_id)


def thread_of_open_turn(db: Connection, bot: Actor) -> int | None:
    """That of a task which it holds, or else of its first message."""
    thread_id: int | None = db.value(
        """SELECT i.thread_id FROM turns CROSS JOIN turn_items AS i ON turn_id = turns.id
           LEFT JOIN tasks AS t ON t.thread_id = i.thread_id AND assignee = ? AND status = 'in_progress'
           WHERE agent_id = ? AND ended_at IS NULL ORDER BY t.claimed_at DESC, i.message_id != turns.message_id""",
        (bot.handle, bot.id),
    )
    return thread_id
