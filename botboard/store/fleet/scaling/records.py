"""The bots that the board started by itself, and its log of why."""

from typing import Literal, NamedTuple

from botboard.store.base import Connection, agents, names, publish
from botboard.store.fleet import desired_states
from botboard.store.wakes import standbys
from botboard.store.wakes.launchers import StandbyStarted

EVENTS_KEPT = 2000

# One that winds down takes no new work, and is retired once it holds none.
State = Literal["starting", "serving", "winding_down", "retired"]
Action = Literal["start", "wind_down", "keep", "retire", "give_up", "release"]

_LEADS_TO: dict[Action, State] = {
    "start": "starting",
    "wind_down": "winding_down",
    "keep": "serving",
    "retire": "retired",
    "give_up": "retired",
}


class ScalingChanged(NamedTuple):
    """The board has started or retired a bot, or a box may have more or fewer."""


class ScaledBot(NamedTuple):
    """A row of `scaled_bots`, which schema.sql explains."""

    handle: str
    project: str
    state: State
    since: float
    trouble: str | None = None
    needs_token: bool = False


class Event(NamedTuple):
    """A row of `scaling_events`."""

    id: int
    created_at: float
    project: str
    bot: str
    box: str
    action: Action
    reason: str


def state_after(action: Action) -> State:
    return _LEADS_TO.get(action, "retired")


def select(db: Connection, condition: str = "1", *parameters: object) -> list[ScaledBot]:
    sql = f"SELECT {', '.join(ScaledBot._fields)} FROM scaled_bots WHERE {condition}"
    return list(map(ScaledBot._make, db.execute(sql, parameters).fetchall()))


def find(db: Connection, handle: str) -> ScaledBot | None:
    return next(iter(select(db, "handle = ?", names.plain_handle(handle))), None)


def is_in_use(db: Connection) -> bool:
    return bool(db.value("SELECT 1 FROM targets UNION ALL SELECT 1 FROM scaled_bots WHERE state != 'retired'"))


def apply(db: Connection, action: Action, handle: str, project: str, box: str, reason: str, now: float) -> None:
    trouble, earlier = reason if action == "give_up" else None, find(db, handle)
    bot = ScaledBot(handle, project, state_after(action), now, trouble, bool(earlier and earlier.needs_token))
    db.execute("DELETE FROM scaled_bots WHERE handle = ?", (handle,))
    if action != "release":
        db.insert("scaled_bots", **bot._asdict())
    _tell_scheduler(db, handle, None if action == "release" else bot)
    event_id = db.insert(
        "scaling_events", created_at=now, project=project, bot=handle, box=box, action=action, reason=reason
    )
    db.execute("DELETE FROM scaling_events WHERE id <= ?", (event_id - EVENTS_KEPT,))
    publish(db, ScalingChanged())


def keep_name(db: Connection, handle: str, box: str, now: float) -> None:
    """Of a bot that was removed with its box. Pods come and go every day, and each would otherwise use up names."""
    if bot := find(db, handle):
        if bot.state != "retired":
            apply(db, "retire", bot.handle, bot.project, box, "its box is gone", now)
        db.update("scaled_bots", "handle = ?", (bot.handle,), needs_token=True, trouble=None)


def kept_names(db: Connection) -> list[str]:
    """But for one that a person has removed since."""
    return db.column(
        """SELECT handle FROM scaled_bots WHERE needs_token AND handle NOT IN (
               SELECT handle FROM wants UNION ALL SELECT handle FROM removed_bots WHERE removed_by != 'board')"""
    )


def follow_start(db: Connection, event: StandbyStarted) -> None:
    """A retired bot that stands by again, with no order under way, was started by hand."""
    if (bot := find(db, event.act.actor.handle)) is None:
        return
    desired, now = desired_states.find(db, bot.handle), event.act.now
    if desired is None or (bot.state == "retired" and not desired.is_pending):
        box = desired.box if desired else ""
        apply(db, "release", bot.handle, bot.project, box, "a person started it", now)
    else:
        if bot.state == "starting":
            db.update("scaled_bots", "handle = ?", (bot.handle,), state="serving", since=now, needs_token=False)
        _tell_scheduler(db, bot.handle, bot)


def events(db: Connection, project: str, before: int, limit: int) -> list[Event]:
    """Newest first."""
    sql = f"""SELECT {", ".join(Event._fields)} FROM scaling_events WHERE id < ?1 AND ?2 IN ('', project)
              ORDER BY id DESC LIMIT ?3"""
    return list(map(Event._make, db.execute(sql, (before, project, limit)).fetchall()))


def _tell_scheduler(db: Connection, handle: str, bot: ScaledBot | None) -> None:
    if standbys.named(db, handle):
        is_retiring = bot is not None and bot.state in ("winding_down", "retired")
        standbys.note_scaling(db, agents.actor_named(db, handle), bot.project if bot else None, is_retiring)
