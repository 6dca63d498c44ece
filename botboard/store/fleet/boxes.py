"""Boxes: who owns each name, whether an admin approved it, and what its keeper last reported."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from botboard.core.clock import HOUR, MINUTE
from botboard.core.errors import Conflict, Forbidden, HandleTaken, Invalid, NotFound, quoted
from botboard.store.base import HUMAN, Act, Actor, Connection, admins, agents, names, publish, tokens
from botboard.store.fleet import reported_bots

KEEPER = "keeper"
REPORT_SECONDS = 15
SILENT_SECONDS = 3 * MINUTE
MAX_BOXES = 1000
CHARTED_MINUTES = 60
JOIN_CODE_SECONDS = HOUR

# The last three are the steps of an ephemeral box that shuts down.
Phase = Literal["up", "upgrading", "draining", "ending_runs", "left"]
HAS_LEFT = "json_extract(report, '$.phase') IS 'left'"


@dataclass(frozen=True, slots=True)
class Box:
    name: str
    keeper_id: int
    keeper: str
    approved_by: str | None
    joined_at: float
    reported_at: float
    # Without its bots, which are rows of their own.
    report: dict[str, Any]

    @property
    def operators(self) -> list[str]:
        return [handle.lower() for handle in self.report.get("operators", ())]

    @property
    def phase(self) -> str:
        return str(self.report.get("phase", "up"))

    @property
    def is_ephemeral(self) -> bool:
        return bool(self.report.get("is_ephemeral"))

    @property
    def is_shutting_down(self) -> bool:
        return self.phase in ("draining", "ending_runs", "left")

    @property
    def has_left(self) -> bool:
        return self.phase == "left"

    @property
    def unsaved(self) -> list[str]:
        """The work that it could not save before it left, in words."""
        return list(self.report.get("unsaved", ()))

    def is_reporting(self, now: float) -> bool:
        return now - self.reported_at < SILENT_SECONDS and not self.has_left

    def takes_bots(self, now: float) -> bool:
        return self.is_reporting(now) and self.phase == "up"

    def obeys(self, person: Actor | None) -> bool:
        """Where a box names its operators, they stand in place of the admins."""
        if person is None or person.kind != HUMAN:
            return False
        return person.handle.lower() in self.operators if self.operators else person.is_admin


class BoxChanged(NamedTuple):
    """What it reports of itself."""

    name: str


class ResourcesChanged(NamedTuple):
    box: str


class BoxDrained(NamedTuple):
    act: Act
    box: str


class OrdersChanged(NamedTuple):
    """Its keeper has something new to do."""

    box: str


def select(db: Connection, condition: str, *parameters: object) -> list[Box]:
    sql = f"""SELECT name, keeper_id, handle AS keeper, approved_by, joined_at, reported_at, report FROM
              (SELECT boxes.*, handle FROM boxes CROSS JOIN agents ON id = keeper_id) WHERE {condition}"""
    with db.records(sql, parameters) as rows:
        return [Box(**row | {"report": json.loads(row["report"])}) for row in rows]


def find(db: Connection, name: str) -> Box | None:
    return next(iter(select(db, "name = ?", names.plain_slug(name))), None)


def get(db: Connection, name: str) -> Box:
    if box := find(db, name):
        return box
    raise NotFound(f"No box is named {quoted(name)}; GET /api/fleet lists them.")


def own(db: Connection, keeper: Actor, name: str) -> Box:
    box = get(db, name)
    if box.keeper_id != keeper.id:
        raise Forbidden(
            f"The box name {box.name} belongs to {box.keeper}. Set KEEPER_HOST to another, or have an admin"
            " give it back on /fleet."
        )
    return box


def controlled(db: Connection, person: Actor, name: str) -> Box:
    """A box that the person is about to give an order to."""
    box = find(db, name)
    if box is None or not box.operators:
        admins.require(person)
    if box is None:
        raise Conflict(f"No box is named {quoted(name)}; start a keeper there first.")
    if not box.obeys(person):
        raise Conflict(f"The box {box.name} takes orders only from {', '.join(box.operators)} (KEEPER_OPERATORS).")
    return box


def require_approved(db: Connection, keeper: Actor, name: str) -> None:
    if own(db, keeper, name).approved_by is None:
        raise Forbidden("This box waits for an admin's approval on /fleet.")


def refuse_if_shutting_down(box: Box) -> None:
    if box.is_shutting_down:
        raise Conflict(f"The box {box.name} {'has shut' if box.has_left else 'is shutting'} down; choose another.")


def is_approved_keeper(db: Connection, caller: Actor) -> bool:
    sql = "SELECT 1 FROM boxes WHERE keeper_id = ? AND approved_by IS NOT NULL"
    return caller.kind == KEEPER and bool(db.value(sql, (caller.id,)))


def take_report(act: Act, name: str, report: Mapping[str, Any]) -> None:
    db, name = act.db, _claim(act, name)
    kept_apart = ("bots", "problems", "problem_kinds", "upgrade")
    figures = {key: value for key, value in report.items() if key not in kept_apart}
    is_stale = any(credential["state"] == "stale" for credential in report["credentials"])
    was = get(db, name)
    sql = "UPDATE boxes SET reported_at = ?, has_stale_secrets = ?, report = ? WHERE name = ?"
    db.execute(sql, (act.now, is_stale, json.dumps(figures), name))
    has_news = [
        reported_bots.replace(db, name, report, act.now),
        _sample(db, name, report, act.now),
        not was.is_reporting(act.now) or was.report.get("credentials") != report["credentials"],
        any(was.report.get(key) != report.get(key) for key in ("phase", "build")),
    ]
    if was.report.get("resources") != report.get("resources"):
        publish(db, ResourcesChanged(name))
    if any(has_news):
        publish(db, BoxChanged(name))


def approve(act: Act, name: str) -> None:
    admins.require(act.actor)
    _approve(act.db, get(act.db, name).name, act.actor.handle)


def give_back(act: Act, name: str) -> None:
    """Its approval and its orders go with it. Its bots are not stopped."""
    db, box = act.db, find(act.db, name)
    if not (box and box.obeys(act.actor)):
        admins.require(act.actor)
    name = get(db, name).name
    if arriving := db.value("SELECT handle FROM wants WHERE box = ? AND archive IS NOT NULL", (name,)):
        raise Conflict(f"{arriving} is on its way to {name}; move it to another box first.")
    delete(db, name)


def delete(db: Connection, name: str) -> None:
    for source in db.column("SELECT box FROM wants WHERE move_to = ?", (name,)):
        publish(db, OrdersChanged(source))
    db.execute("UPDATE wants SET move_to = NULL WHERE move_to = ?", (name,))
    db.execute("DELETE FROM boxes WHERE name = ?", (name,))
    publish(db, OrdersChanged(name))


def expire_join_codes(db: Connection, now: float) -> None:
    db.execute("DELETE FROM join_codes WHERE expires_at <= ?", (now,))


def make_join_code(act: Act) -> str:
    admins.require(act.actor)
    code = tokens.generate("bbj")
    expires_at = act.now + JOIN_CODE_SECONDS
    act.db.insert("join_codes", code_hash=tokens.digest(code), made_by=act.actor.handle, expires_at=expires_at)
    return code


def code_maker(db: Connection, code: str, now: float) -> str:
    sql = "SELECT made_by FROM join_codes WHERE code_hash = ? AND expires_at > ?"
    maker: str | None = db.value(sql, (tokens.digest(code.strip()), now))
    if maker is None or maker not in admins.handles(db):
        raise NotFound("This join code was used or has expired; get another on /fleet.")
    return maker


def join(db: Connection, code: str, name: str, caller: Actor | None, now: float) -> tuple[str, str | None]:
    """The keeper's handle, and its token unless it came with one."""
    joined = admit(db, name, caller, code_maker(db, code, now), now)
    db.execute("DELETE FROM join_codes WHERE code_hash = ?", (tokens.digest(code.strip()),))
    return joined


def admit(db: Connection, typed_name: str, caller: Actor | None, approver: str, now: float) -> tuple[str, str | None]:
    name, token = valid_name(typed_name), None
    if caller is None or caller.kind != KEEPER:
        try:
            agent, token = agents.register(db, f"keeper-{name}", KEEPER, f"The keeper of {name}.", now)
        except HandleTaken:
            agent, token = agents.register(db, f"keeper-{name}-{os.urandom(2).hex()}", KEEPER, "", now)
        caller = agents.actor_named(db, agent["handle"])
    _approve(db, _claim(Act(db, caller, now), name), approver)
    return caller.handle, token


def samples(db: Connection, name: str, now: float) -> list[tuple[int, float | None, float | None]]:
    """How many minutes ago, the load for each core, and the share of memory in use."""
    sql = "SELECT ?2 - minute, load, memory FROM box_samples WHERE box = ?1 AND minute > ?2 - ?3 ORDER BY minute"
    return db.execute(sql, (name, int(now // MINUTE), CHARTED_MINUTES)).fetchall()


def valid_name(typed: str) -> str:
    name = names.valid_slug(typed, "name")
    if name.endswith("."):
        raise Invalid("A box's `name` cannot end in a dot.")
    return name


def _claim(act: Act, typed: str) -> str:
    db, name = act.db, valid_name(typed)
    if find(db, name) is None:
        if db.value("SELECT count(*) FROM boxes") >= MAX_BOXES:
            raise Conflict(f"A board has at most {MAX_BOXES} boxes; give the names of retired ones back on /fleet.")
        times = {"joined_at": act.now, "reported_at": act.now}
        db.insert("boxes", name=name, keeper_id=act.actor.id, has_stale_secrets=False, report="{}", **times)
    return own(db, act.actor, name).name


def _approve(db: Connection, name: str, admin: str) -> None:
    db.execute("UPDATE boxes SET approved_by = ? WHERE name = ?", (admin, name))
    publish(db, OrdersChanged(name))


def _sample(db: Connection, name: str, report: Mapping[str, Any], now: float) -> bool:
    """The first report of each minute."""
    minute, total, free = int(now // MINUTE), report["mem_total_mb"], report["mem_free_mb"]
    load = None if report["load"] is None else report["load"] / (report["cores"] or 1)
    memory = max(1 - free / total, 0) if total and free is not None else None
    db.execute("DELETE FROM box_samples WHERE box = ? AND minute <= ?", (name, minute - CHARTED_MINUTES))
    sql = "INSERT OR IGNORE INTO box_samples (box, minute, load, memory) VALUES (?, ?, ?, ?)"
    return bool(db.execute(sql, (name, minute, load, memory)).rowcount)
