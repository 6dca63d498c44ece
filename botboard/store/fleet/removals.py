"""Removing a bot: its token ends, its keeper kills it, and its work goes to others. What it wrote and did stays."""

import os
from typing import NamedTuple

from botboard.core.errors import Conflict, NotFound, quoted
from botboard.store.base import HUMAN, Act, Actor, Connection, admins, agents, names, publish
from botboard.store.base.agents import LastSeen
from botboard.store.fleet import boxes, desired_states, homes, removed_bots, reported_bots
from botboard.store.fleet.boxes import Box
from botboard.store.fleet.removed_bots import Removed
from botboard.store.projects import pools
from botboard.store.tasks.model import Task
from botboard.store.wakes import dismissals, standbys
from botboard.store.wakes.launchers import StandbyStarted


class Plan(NamedTuple):
    """What removing a bot comes to."""

    handle: str
    host: str
    harness: str
    # None where no keeper has it.
    box: Box | None
    # None if it never joined the board.
    agent: Actor | None
    pool: str | None
    tasks: list[Task]
    # The file that it is in, between two boxes.
    archive: str | None

    @property
    def left(self) -> str:
        return what_is_left(self.handle, self.host)


def what_is_left(handle: str, host: str) -> str:
    return (
        f"Nothing is deleted on {host or 'its machine'}. Its checkouts and workspaces stay, with any work that was not"
        f" pushed, and so do `bots/{handle}` and `{handle}.token` in `~/.config/bot_board`, if it ever ran there."
    )


def plan(db: Connection, person: Actor, typed_handle: str, seen: LastSeen) -> Plan:
    """Refuses one who may not remove it."""
    handle = names.plain_handle(typed_handle).lower()
    standby, desired = standbys.named(db, handle), desired_states.find(db, handle)
    name = homes.box_of(db, handle, seen)
    box = boxes.get(db, name) if name else None
    if not may_remove(person, box, standby.host if standby else None):
        admins.require(person)
        boxes.controlled(db, person, name or "")
    if not (box or standby):
        was = removed_bots.find(db, handle)
        cause = f"{was.removed_by} has removed {handle}." if was else f"The fleet has no bot {quoted(handle)}."
        raise NotFound(f"{cause} GET /api/fleet lists its bots.")
    harnesses = [own.harness for own in (desired, *reported_bots.of_bot(db, handle), standby) if own and own.harness]
    is_proven = bool(standby or (box and box.approved_by and person.is_admin))
    agent = _agent_behind(db, handle) if is_proven else None
    return Plan(
        handle,
        name or (standby.host if standby else ""),
        next(iter(harnesses), "exec"),
        box,
        agent,
        pools.project_of(db, agent) if agent else None,
        dismissals.tasks_to_release(db, agent) if agent else [],
        desired.archive if desired else None,
    )


def may_remove(person: Actor | None, box: Box | None, launched_on: str | None) -> bool:
    """A box's word gives its operators no say over a bot that stood by on another."""
    is_admin = bool(person and person.is_admin)
    if box is None or box.approved_by is None:
        return is_admin
    return box.obeys(person) and (is_admin or launched_on in (None, box.name))


def remove(act: Act, handle: str, seen: LastSeen) -> Plan:
    return carry_out(act, plan(act.db, act.actor, handle, seen))


def carry_out(act: Act, it: Plan) -> Plan:
    db = act.db
    if it.agent:
        dismissals.dismiss(act, it.agent)
        pools.leave(act, it.agent)
        admins.take_token_from(act, it.agent)
        agents.set_removed(db, it.agent, True)
    ordered = db.column("SELECT box FROM wants WHERE handle = ?", (it.handle,))
    db.execute("DELETE FROM wants WHERE handle = ?", (it.handle,))
    db.execute("DELETE FROM reported_bots WHERE handle = ?", (it.handle,))
    number = os.urandom(6).hex() if it.box else None
    removed = Removed(it.handle, it.host, it.harness, act.actor.handle, int(act.now), number)
    removed_bots.forget(db, it.handle)
    db.insert("removed_bots", **removed._asdict())
    desired_states.tell(db, *ordered, *([it.box.name] if it.box else []))
    publish(db, boxes.BoxChanged(it.host))
    return it


def take_back(db: Connection, event: StandbyStarted) -> None:
    """It has a token again. Unless its keeper was starting it for the first time just then, an admin gave it that."""
    bot, now = event.act.actor, event.act.now
    if removed := removed_bots.find(db, bot.handle):
        is_fresh = now - removed.removed_at < removed_bots.SETTLING_SECONDS
        if removed.number and is_fresh and not agents.is_removed(db, bot):
            raise Conflict(f"{removed.removed_by} has just removed {bot.handle}.")
        removed_bots.forget(db, bot.handle)
        agents.set_removed(db, bot, False)
        desired_states.tell(db, removed.host)


def _agent_behind(db: Connection, handle: str) -> Actor | None:
    """A box may report any name, that of a person too."""
    sql = "SELECT 1 FROM agents WHERE handle = ? AND kind NOT IN (?, ?) AND token_hash IS NOT NULL"
    return agents.actor_named(db, handle) if db.value(sql, (handle, HUMAN, boxes.KEEPER)) else None
