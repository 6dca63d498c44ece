"""The most bots that a box runs. Its keeper may say, and so may a person here; the lower of the two counts."""

from botboard.store.base import Act, Connection, publish
from botboard.store.fleet import boxes
from botboard.store.fleet.boxes import Box
from botboard.store.fleet.scaling.records import ScalingChanged

# Below a keeper's limit on orders, which also counts bots that are stopped.
MOST_BOTS = 400


def on_the_board(db: Connection) -> dict[str, int]:
    return dict(db.execute("SELECT box, max_bots FROM box_limits").fetchall())


def of_its_keeper(box: Box) -> int | None:
    found: int | None = (box.report.get("new_bots") or {}).get("max_bots")
    return found


def in_force(box: Box, set_here: int | None) -> int:
    """With no limit at all the board starts nothing there."""
    given = [own for own in (of_its_keeper(box), set_here) if own is not None]
    return min(given, default=0) if box.report.get("new_bots") else 0


def put(act: Act, name: str, max_bots: int | None) -> None:
    db, box = act.db, boxes.controlled(act.db, act.actor, name)
    db.execute("DELETE FROM box_limits WHERE box = ?", (box.name,))
    if max_bots is not None:
        db.insert("box_limits", box=box.name, max_bots=max_bots)
    publish(db, ScalingChanged())


def close_drained(db: Connection, event: boxes.BoxDrained) -> None:
    """Or the board would start new bots in the room that was just made."""
    if in_force(boxes.get(db, event.box), on_the_board(db).get(event.box)):
        put(event.act, event.box, 0)
