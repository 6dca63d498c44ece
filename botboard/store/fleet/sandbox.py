"""Asking a box to confine a bot."""

from botboard.core.errors import Conflict
from botboard.store.base import Act, Connection, names
from botboard.store.fleet import boxes, desired_states
from botboard.store.fleet.boxes import Box
from botboard.store.wakes import standbys
from botboard.store.wakes.launchers import StandbyStarted


def choose(act: Act, handle: str, is_wanted: bool | None) -> None:
    """For a bot that was just asked for. It holds from the bot's next start, and None changes nothing."""
    if is_wanted is not None and (desired := desired_states.find(act.db, handle)):
        if is_wanted:
            require(boxes.get(act.db, desired.box))
        act.db.update("wants", "handle = ?", (names.plain_handle(handle),), sandbox=is_wanted)


def confirm_unconfined(db: Connection, event: StandbyStarted) -> None:
    """The bot remembers that now. An order that stayed would undo a `--sandbox` that is typed on its box later."""
    desired = desired_states.find(db, event.act.actor.handle)
    if desired and desired.sandbox == 0 and not standbys.get(db, event.act.actor).is_confined:
        db.update("wants", "handle = ?", (desired.handle,), sandbox=None)
        desired_states.tell(db, desired.box)


def obstacle(box: Box) -> str | None:
    """An older keeper would pass over the order, and start the bot as it always has."""
    reported: str | None = box.report.get("sandbox_obstacle")
    return "its keeper is too old" if reported is None else reported or None


def require(box: Box) -> None:
    if why := obstacle(box):
        raise Conflict(f"The box {box.name} cannot run a bot in a sandbox: {why}.")
