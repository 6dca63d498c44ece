"""Which keeper a bot belongs to. Several boxes may have its files, and it may run on a machine with no keeper."""

from botboard.store.base import Connection, agents
from botboard.store.base.agents import LastSeen
from botboard.store.fleet import boxes, desired_states, reported_bots
from botboard.store.wakes import standbys


def box_of(db: Connection, handle: str, seen: LastSeen) -> str | None:
    desired, rows = desired_states.find(db, handle), reported_bots.of_bot(db, handle)
    if desired and (desired.move_to or desired.archive):
        return desired.box
    asked_on = desired.box if desired else None
    places = sorted({row.box for row in rows} | ({asked_on} if asked_on else set()))
    launched_on = bot.host if (bot := standbys.named(db, handle)) and bot.launcher is not None else None
    if launched_on in places:
        return launched_on
    # Any agent can report a box with any bots on it.
    approved = {name for name in places if boxes.get(db, name).approved_by}
    up = {row.box for row in rows if row.is_up}
    is_elsewhere = launched_on is not None and agents.get(db, handle, seen)["presence"] == "active"
    if is_elsewhere and not (up & approved or (desired and desired.run)):
        return None
    return max(places, key=lambda name: (name in approved, name in up, name == asked_on), default=None)
