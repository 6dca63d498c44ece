"""What people have asked of each bot. The board only records it; the keeper of its box carries it out."""

import itertools
import os
from contextlib import suppress
from typing import Literal, NamedTuple, TypedDict

from botboard.core import first_names
from botboard.core.clock import iso
from botboard.core.errors import Conflict, Invalid, NotFound, quoted
from botboard.core.models import HARNESSES
from botboard.store.base import Act, Connection, admins, agents, names, publish, texts
from botboard.store.fleet import boxes, removed_bots, reported_bots
from botboard.store.fleet.boxes import Box
from botboard.store.fleet.reported_bots import BotReport
from botboard.store.projects import areas, pools
from botboard.store.wakes.launchers import StandbyStarted

MAX_PER_BOX = 500

Verb = Literal["start", "stop", "kill", "restart", "move"]


class DesiredStateJson(TypedDict):
    handle: str
    host: str
    harness: str
    run: bool
    set_by: str
    set_at: str
    problem: str | None
    project: str | None
    # New with each request, so that a keeper can tell "again" from "still".
    order: str
    kill: str | None
    restart: bool
    # The box that it is to be packed for; and there, the archive to fetch.
    move_to: str | None
    fetch: str | None
    # Null leaves the bot's own, and empty clears it.
    model: str | None
    effort: str | None
    # Whether it is to be confined. Null leaves that as it is.
    sandbox: bool | None
    # It has run before, on a box that is gone, so its keeper asks the board for a token before it starts it.
    needs_token: bool


class DesiredState(NamedTuple):
    handle: str
    box: str
    harness: str
    run: bool
    verb: Verb
    number: str
    set_by: str
    set_at: int
    project: str | None = None
    move_to: str | None = None
    archive: str | None = None
    model: str | None = None
    effort: str | None = None
    is_pending: bool = False
    sandbox: bool | None = None

    def json(self, problem: str | None = None, *, needs_token: bool = False) -> DesiredStateJson:
        return {
            "handle": self.handle,
            "host": self.box,
            "harness": self.harness,
            "run": bool(self.run) and not self.move_to,
            "set_by": self.set_by,
            "set_at": iso(self.set_at),
            "problem": problem,
            "project": self.project,
            "order": self.number,
            "kill": iso(self.set_at) if self.verb == "kill" else None,
            "restart": self.verb == "restart",
            "move_to": self.move_to,
            "fetch": self.archive,
            "model": self.model,
            "effort": self.effort,
            "sandbox": None if self.sandbox is None else bool(self.sandbox),
            "needs_token": needs_token,
        }


def select(db: Connection, condition: str, *parameters: object) -> list[DesiredState]:
    return [
        DesiredState(*row)
        for row in db.execute(f"SELECT {', '.join(DesiredState._fields)} FROM wants WHERE {condition}", parameters)
    ]


def find(db: Connection, handle: str) -> DesiredState | None:
    return next(iter(select(db, "handle = ?", names.plain_handle(handle))), None)


def of_box(db: Connection, name: str) -> list[DesiredStateJson]:
    problems = dict(db.execute("SELECT handle, problem FROM reported_bots WHERE box = ?", (name,)).fetchall())
    kills = [
        DesiredState(bot.handle, name, bot.harness, False, "kill", bot.number or "", bot.removed_by, bot.removed_at)
        for bot in removed_bots.to_kill(db, name)
    ]
    orders, tokenless = (*select(db, "box = ? ORDER BY handle", name), *kills), without_a_token(db, name)
    return [own.json(problems.get(own.handle), needs_token=own.handle in tokenless) for own in orders]


def without_a_token(db: Connection, box: str) -> list[str]:
    return db.column(
        "SELECT handle FROM wants CROSS JOIN scaled_bots USING (handle) WHERE box = ? AND needs_token", (box,)
    )


def ask(act: Act, typed_handle: str, host: str, verb: Verb, harness: str = "", project: str = "") -> None:
    """This also calls off a move, as long as the bot has not left."""
    db, box = act.db, boxes.controlled(act.db, act.actor, host)
    handle, earlier = names.valid_handle(typed_handle).lower(), find(db, typed_handle)
    seen = {row.box: row for row in reported_bots.of_bot(db, handle) if row.harness}
    if earlier and earlier.archive:
        raise Conflict(f"{handle} is on its way to {earlier.box}; wait for it, or move it to another box.")
    if earlier and earlier.box != box.name:
        # Any agent can report a box with any bots on it, so an approved box's order is not another's to replace.
        is_contested = boxes.get(db, earlier.box).approved_by is not None or not act.actor.is_admin
        if is_contested and (earlier.run or not boxes.get(db, earlier.box).obeys(act.actor)):
            raise Conflict(f"{handle} was asked for on {earlier.box}; stop it there, or move it.")
    is_here, run = box.name in seen or bool(earlier and earlier.box == box.name), verb in ("start", "restart")
    if run:
        boxes.refuse_if_shutting_down(box)
        _refuse_if_elsewhere(act, handle, box, seen, is_here)
    elif not is_here:
        raise Conflict(f"The box {box.name} has no bot {handle}.")
    own_harness = seen[box.name].harness if box.name in seen else earlier.harness if earlier and is_here else ""
    harness = harness.strip().lower() or own_harness
    if not harness:
        raise Conflict(f"{handle} is new on {box.name}, so name its `harness`: {', '.join(HARNESSES)}.")
    if harness not in (*HARNESSES, own_harness):
        raise Invalid(f"`harness` must be one of {', '.join(HARNESSES)}, not {quoted(harness)}.")
    slug = areas.managed(db, act.actor, project).channel if project else earlier and earlier.project
    desired = DesiredState(handle, box.name, harness, run, verb, "", "", 0, slug, is_pending=True)
    if earlier and earlier.harness == harness:
        desired = desired._replace(model=earlier.model, effort=earlier.effort)
    save(act, desired._replace(sandbox=earlier.sandbox if earlier else None))


def choose_model(act: Act, handle: str, model: str | None, effort: str | None) -> None:
    """For a bot that was just asked for. It holds from the bot's next start, and None changes nothing."""
    for field, typed in (("model", model), ("effort", effort)):
        if typed is not None:
            act.db.update(
                "wants", "handle = ?", (names.plain_handle(handle),), **{field: texts.model_choice(typed, field)}
            )


def ask_for_new(act: Act, host: str, harness: str, project: str) -> str:
    handle = free_name(act.db)
    ask(act, handle, host, "start", harness, project)
    return handle


def free_name(db: Connection) -> str:
    sql = """SELECT 1 FROM agents WHERE handle = ?1 UNION ALL SELECT 1 FROM wants WHERE handle = ?1
             UNION ALL SELECT 1 FROM reported_bots WHERE handle = ?1
             UNION ALL SELECT 1 FROM removed_bots WHERE handle = ?1"""
    # The name of a bot that was removed stays taken, so a fleet of pods would come to the end of any list.
    endless = (f"{name}-{os.urandom(3).hex()}" for name in itertools.cycle(first_names.in_turn(rounds=1)))
    return next(name for name in itertools.chain(first_names.in_turn(rounds=9), endless) if not db.value(sql, (name,)))


def forget(act: Act, handle: str) -> None:
    """The keeper then leaves the bot as it is, as if it had been started by hand."""
    desired = find(act.db, handle)
    if desired is None:
        admins.require(act.actor)
        raise NotFound(f"Nobody has asked a keeper for {quoted(handle)}.")
    boxes.controlled(act.db, act.actor, desired.box)
    if desired.move_to or desired.archive:
        raise Conflict(f"{desired.handle} is being moved; wait for that first.")
    if any(row.box == desired.box and row.is_up for row in reported_bots.of_bot(act.db, desired.handle)):
        raise Conflict(f"{desired.handle} is still up on {desired.box}; stop it first.")
    act.db.execute("DELETE FROM wants WHERE handle = ?", (desired.handle,))
    tell(act.db, desired.box)


def save(act: Act, desired: DesiredState) -> None:
    db, earlier = act.db, find(act.db, desired.handle)
    if (
        db.value("SELECT count(*) FROM wants WHERE box = ? AND handle != ?", (desired.box, desired.handle))
        >= MAX_PER_BOX
    ):
        raise Conflict(f"A keeper runs at most {MAX_PER_BOX} bots.")
    desired = desired._replace(number=os.urandom(6).hex(), set_by=act.actor.handle, set_at=int(act.now))
    db.execute("DELETE FROM wants WHERE handle = ?", (desired.handle,))
    removed_bots.forget(db, desired.handle)
    db.insert("wants", **desired._asdict())
    tell(db, desired.box, *([earlier.box] if earlier else []))


def tell(db: Connection, *box_names: str) -> None:
    for name in box_names:
        publish(db, boxes.OrdersChanged(name))


def confirm_by_report(db: Connection, typed_box: str) -> None:
    """An order is over once its box shows the bot as it was asked to be, or says why it is not."""
    box = names.plain_slug(typed_box)
    for desired in select(db, "box = ? AND is_pending AND move_to IS NULL AND archive IS NULL", box):
        row = next(iter(reported_bots.select(db, "box = ? AND handle = ?", box, desired.handle)), BotReport(box, ""))
        # A bot that is up may be the one that a restart has yet to end.
        is_as_asked = row.is_up and not row.is_stopping and desired.verb != "restart" if desired.run else not row.is_up
        if is_as_asked or row.problem_kind in ("held", "down"):
            db.update("wants", "handle = ?", (desired.handle,), is_pending=False)
            publish(db, boxes.BoxChanged(box))


def confirm_by_start(db: Connection, event: StandbyStarted) -> None:
    """A new launcher is what a start or a restart asks for. After a stop that its box has heard, it is a person's."""
    is_answered = "handle = ? AND (run OR set_at < (SELECT reported_at FROM boxes WHERE name = box))"
    db.update("wants", is_answered, (event.act.actor.handle,), is_pending=False)


def join_pool(db: Connection, event: StandbyStarted) -> None:
    """A bot that was asked for with a project joins its pool when it first stands by."""
    desired = find(db, event.act.actor.handle)
    if desired and desired.project:
        db.update("wants", "handle = ?", (desired.handle,), project=None)
        area, asker = areas.get(db, desired.project), event.act._replace(actor=agents.actor_named(db, desired.set_by))
        members = [*pools.membership(db, area.project)["bots"], desired.handle]
        # Every check comes before any change, and a bot that cannot join still starts.
        with suppress(Conflict, Invalid):
            areas.require_active(area)
            pools.save(asker, area, True, members, area.project.pool_revision)


def _refuse_if_elsewhere(act: Act, handle: str, box: Box, seen: dict[str, BotReport], is_here: bool) -> None:
    for name, row in seen.items():
        other = boxes.get(act.db, name)
        is_believed = other.is_reporting(act.now) and (other.approved_by or not box.approved_by or not is_here)
        if name != box.name and row.is_up and is_believed:
            raise Conflict(f"{handle} is up on {name}; stop it there, or move it.")
    if (removed := removed_bots.find(act.db, handle)) and act.db.value(
        "SELECT 1 FROM agents WHERE handle = ?", (handle,)
    ):
        raise Conflict(f"The `handle` {handle} is that of a bot which {removed.removed_by} removed; choose another.")
    if not is_here and (
        handle in agents.RESERVED_HANDLES or act.db.value("SELECT 1 FROM agents WHERE handle = ?", (handle,))
    ):
        advice = f"it is on {next(iter(seen))}, so move it" if seen else "choose another name"
        raise Conflict(f"The `handle` {handle} is taken, and {box.name} does not have its token; {advice}.")
