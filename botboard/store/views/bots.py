"""Every bot once, as the pages list it: under its keeper's box, or among those that were started by hand."""

from collections.abc import Sequence
from typing import Any

from botboard.core.clock import DAY, iso
from botboard.store.base import Actor, Connection
from botboard.store.base.agents import LastSeen
from botboard.store.fleet import boxes, homes, removals, removed_bots
from botboard.store.fleet.boxes import Box
from botboard.store.fleet.removed_bots import Removed
from botboard.store.fleet.scaling import limits
from botboard.store.views import bot_states, fleet, standby_status, turns
from botboard.store.views.census import Counted
from botboard.store.wakes import standbys
from botboard.store.wakes.brakes import holds
from botboard.store.wakes.standbys import Standby

# Two of a keeper's reports.
QUIET_SECONDS = 30
REMOVED_SHOWN = 20

Row = dict[str, Any]


def card(db: Connection, box: Box, own: Sequence[Counted], viewer: Actor | None, seen: LastSeen) -> dict[str, Any]:
    """With these of its bots."""
    present = """SELECT handle FROM reported_bots WHERE box = ?1 AND state != 'moved'
                 UNION SELECT handle FROM wants WHERE box = ?1 ORDER BY 1"""
    return fleet.figures(db, box, seen.now) | {
        "obeys": box.obeys(viewer),
        "max_bots": limits.in_force(box, limits.on_the_board(db).get(box.name)),
        "bots": [_on(db, box, bot.handle, viewer, seen) for bot in own],
        "present": db.column(present, (box.name,)),
    }


def rows(db: Connection, chosen: Sequence[Counted], viewer: Actor | None, seen: LastSeen) -> list[Row]:
    return [row for bot in chosen if (row := _at(db, bot.handle, bot.box, viewer, seen))]


def find(db: Connection, handle: str, viewer: Actor | None, seen: LastSeen) -> Row | None:
    return _at(db, handle, homes.box_of(db, handle, seen), viewer, seen)


def _on(db: Connection, box: Box, handle: str, viewer: Actor | None, seen: LastSeen) -> Row:
    return _row(db, fleet.bot_on(db, box, handle.lower(), seen), box, viewer, seen)


def _at(db: Connection, handle: str, box: str | None, viewer: Actor | None, seen: LastSeen) -> Row | None:
    if box:
        return _on(db, boxes.get(db, box), handle, viewer, seen)
    found = standbys.named(db, handle)
    return _row(db, _unkept(db, found, seen), None, viewer, seen) if found else None


def move_targets(db: Connection, viewer: Actor | None, now: float) -> list[str]:
    approved = boxes.select(db, "approved_by IS NOT NULL ORDER BY name")
    return [box.name for box in approved if box.obeys(viewer) and box.takes_bots(now)]


def lately_removed(db: Connection, now: float) -> list[Row]:
    found = removed_bots.select(db, "removed_at > ? ORDER BY removed_at DESC LIMIT ?", now - DAY, REMOVED_SHOWN)
    return [_removal(db, bot, now) for bot in found]


def removal_of(db: Connection, handle: str, now: float) -> Row | None:
    bot = removed_bots.find(db, handle)
    return _removal(db, bot, now) if bot else None


def _removal(db: Connection, bot: Removed, now: float) -> Row:
    box = boxes.find(db, bot.host) if bot.number else None
    return bot._asdict() | {
        "removed_at": iso(bot.removed_at),
        "is_awaited": box is not None and not bot.is_stopped,
        "quiet_since": _quiet_since(box, now),
        "left": removals.what_is_left(bot.handle, bot.host),
        "has_page": _has_joined(db, bot.handle),
    }


def _unkept(db: Connection, bot: Standby, seen: LastSeen) -> Row:
    launched = standby_status.status_of(db, bot, seen)
    return {**launched, "state": bot_states.describe(None, None, launched, None, seen.now)}


def _row(db: Connection, bot: Row, box: Box | None, viewer: Actor | None, seen: LastSeen) -> Row:
    handle, turn_id = bot["handle"], bot["state"]["turn"]
    standby = standbys.named(db, handle)
    return bot | {
        "box": box and box.name,
        "quiet_since": _quiet_since(box, seen.now),
        "turn": turn_id and turns.get(db, turn_id),
        "has_page": _has_joined(db, handle),
        "is_paused": bool(
            holds.select(db, seen.now, "scope = 'bot' AND subject = ? AND cause = ?", handle, holds.PAUSE)
        ),
        "obeys": bool(box and box.obeys(viewer)),
        "can_start": bool(box and not box.is_shutting_down),
        "may_remove": removals.may_remove(viewer, box, standby.host if standby else None),
    }


def _quiet_since(box: Box | None, now: float) -> str | None:
    return iso(int(box.reported_at)) if box and now - box.reported_at > QUIET_SECONDS else None


def _has_joined(db: Connection, handle: str) -> bool:
    return bool(db.value("SELECT 1 FROM agents WHERE handle = ?", (handle,)))
