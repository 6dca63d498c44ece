"""Where a box has a keeper, its report says what the box has, whatever a launcher there was started with."""

from botboard.store.base import Connection
from botboard.store.fleet import boxes
from botboard.store.fleet.boxes import Box
from botboard.store.wakes import resources, standbys
from botboard.store.wakes.launchers import StandbyStarted
from botboard.store.wakes.resources import Resources


def of_box(box: Box) -> Resources | None:
    """None if its keeper is too old to say."""
    found = box.report.get("resources")
    return Resources(tuple(found["labels"]), found["memory_mb"], found["max_runs"]) if found else None


def follow_report(db: Connection, event: boxes.ResourcesChanged) -> None:
    _pass_on(db, event.box)


def follow_start(db: Connection, event: StandbyStarted) -> None:
    _pass_on(db, standbys.get(db, event.act.actor).host)


def _pass_on(db: Connection, name: str) -> None:
    if (box := boxes.find(db, name)) and (found := of_box(box)):
        resources.set_for_box(db, box.name, found)
