"""Bringing keepers to the board's own build, one box at a time. The first that fails holds the others back."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypedDict

from botboard import __version__
from botboard.core.clock import iso
from botboard.core.errors import Conflict
from botboard.store.base import Act, Actor, Connection, admins, publish
from botboard.store.fleet import boxes
from botboard.store.fleet.boxes import Box

Step = Literal["installing", "waiting", "trying", "done", "failed"]
State = Literal["queued", "started", Step, "called_off"]

UNDER_WAY = ("started", "installing", "waiting", "trying")
UNFINISHED = ("queued", *UNDER_WAY)
# Once the new keeper is on trial, its box alone decides.
_CAN_BE_CALLED_OFF = UNFINISHED[:-1]


class Upgrade(NamedTuple):
    """A row of `upgrades`, which schema.sql explains."""

    box: str
    number: str
    state: State
    problem: str
    asked_by: str
    asked_at: int


class UpgradeJson(TypedDict):
    state: State
    problem: str
    asked_by: str
    asked_at: str


class Order(TypedDict):
    id: str
    asked_by: str
    version: str


def select(db: Connection, condition: str, *parameters: object) -> list[Upgrade]:
    sql = f"SELECT {', '.join(Upgrade._fields)} FROM upgrades WHERE {condition}"
    return [Upgrade(*row) for row in db.execute(sql, parameters).fetchall()]


def latest(db: Connection, box: str) -> UpgradeJson | None:
    for own in select(db, "box = ?", box):
        return {"state": own.state, "problem": own.problem, "asked_by": own.asked_by, "asked_at": iso(own.asked_at)}
    return None


def order_for(db: Connection, box: str) -> Order | None:
    for own in select(db, f"box = ? AND state IN {UNDER_WAY}", box):
        return {"id": own.number, "asked_by": own.asked_by, "version": __version__}
    return None


def why_not(box: Box, build: str, now: float) -> str | None:
    if box.report.get("build") == build:
        return "It has the board's build."
    if not box.report.get("build"):
        return "Its keeper is too old to upgrade itself. Run a new command from Add a box there, once."
    if reason := box.report.get("cannot_upgrade"):
        return str(reason)
    if box.approved_by is None:
        return "It waits for approval."
    return None if box.is_reporting(now) else "It is silent."


def possible(db: Connection, person: Actor | None, build: str, now: float) -> list[str]:
    """The boxes that the person could ask to upgrade."""
    behind = boxes.select(
        db,
        f"""json_extract(report, '$.build') != ?
            AND name NOT IN (SELECT box FROM upgrades WHERE state IN {UNFINISHED}) ORDER BY name""",
        build,
    )
    return [box.name for box in behind if box.obeys(person) and not why_not(box, build, now)]


def ask(act: Act, names: Sequence[str], build: str) -> list[str]:
    """With no names, for every box that can be upgraded. Returns the boxes that it has added to the queue."""
    db = act.db
    if not names:
        admins.require(act.actor)
    chosen = [boxes.controlled(db, act.actor, name) for name in names or possible(db, act.actor, build, act.now)]
    queued = []
    for box in chosen:
        if reason := why_not(box, build, act.now):
            raise Conflict(f"The box {box.name} cannot be upgraded. {reason}")
        if not select(db, f"box = ? AND state IN {UNFINISHED}", box.name):
            db.execute("DELETE FROM upgrades WHERE box = ?", (box.name,))
            upgrade = Upgrade(box.name, os.urandom(6).hex(), "queued", "", act.actor.handle, int(act.now))
            db.insert("upgrades", **upgrade._asdict())
            publish(db, boxes.BoxChanged(box.name))
            queued.append(box.name)
    advance(db, act.now)
    return queued


def call_off(act: Act) -> list[str]:
    """Those of the boxes that obey the person."""
    db = act.db
    found = select(db, f"state IN {_CAN_BE_CALLED_OFF} ORDER BY rowid")
    own = [upgrade for upgrade in found if act.actor.is_admin or boxes.get(db, upgrade.box).obeys(act.actor)]
    if not own:
        admins.require(act.actor)
    for upgrade in own:
        _move(db, upgrade, "called_off", f"{act.actor.handle} called it off.")
    advance(db, act.now)
    return [upgrade.box for upgrade in own]


def follow_report(db: Connection, box: str, progress: Mapping[str, str] | None, now: float) -> None:
    """A box that was given up as silent may still say how it went."""
    if progress is None:
        return
    for upgrade in select(db, "box = ? AND number = ? AND state != ?", box, progress["id"], progress["step"]):
        if progress["step"] == "failed":
            _fail(db, upgrade, progress["problem"])
        elif progress["step"] == "done" or upgrade.state in UNDER_WAY:
            _move(db, upgrade, progress["step"], "")
        advance(db, now)


def are_any_unfinished(db: Connection) -> bool:
    return bool(db.value(f"SELECT 1 FROM upgrades WHERE state IN {UNFINISHED}"))


def give_up_on_silent(db: Connection, now: float) -> None:
    for upgrade in select(db, f"state IN {UNDER_WAY}"):
        if not boxes.get(db, upgrade.box).is_reporting(now):
            _fail(db, upgrade, "The box fell silent.")
    advance(db, now)


def advance(db: Connection, now: float) -> None:
    if select(db, f"state IN {UNDER_WAY}"):
        return
    for upgrade in select(db, "state = 'queued' ORDER BY rowid"):
        if boxes.get(db, upgrade.box).is_reporting(now):
            _move(db, upgrade, "started", "")
            return
        _move(db, upgrade, "called_off", "The box was silent when its turn came.")


def _fail(db: Connection, upgrade: Upgrade, problem: str) -> None:
    _move(db, upgrade, "failed", problem)
    for waiting in select(db, "state = 'queued'") if upgrade.state in UNDER_WAY else ():
        _move(db, waiting, "called_off", f"The upgrade of {upgrade.box} failed.")


def _move(db: Connection, upgrade: Upgrade, state: str, problem: str) -> None:
    db.update("upgrades", "box = ?", (upgrade.box,), state=state, problem=problem)
    publish(db, boxes.OrdersChanged(upgrade.box))
