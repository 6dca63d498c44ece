"""What a bot is doing, in words: from its keeper's report, what was asked of it, and its launcher's own calls."""

import json
from collections.abc import Iterable
from typing import TypedDict

from botboard.core.clock import DAY, HOUR, iso
from botboard.store.base import HUMAN, Connection
from botboard.store.base.agents import LastSeen
from botboard.store.fleet import boxes, desired_states, removed_bots, reported_bots
from botboard.store.fleet.boxes import Box
from botboard.store.fleet.desired_states import DesiredState
from botboard.store.fleet.reported_bots import BotReport
from botboard.store.fleet.scaling import records as scaled_bots
from botboard.store.projects import targets
from botboard.store.views import standby_status
from botboard.store.views.standby_status import StandbyStatus
from botboard.store.wakes import standbys
from botboard.store.wakes.health import BLOCKED

MAX_NAMED = 100


class State(TypedDict):
    state: str
    words: str
    reason: str
    can_work: bool
    turn: int | None
    running_since: str | None
    activity: str | None
    resumes_at: str | None
    # An order that its box has yet to carry out: start, stop, kill or restart.
    pending: str | None


class PlacedState(State):
    handle: str
    host: str
    status: str
    health: str


class Unavailable(TypedDict):
    handle: str
    state: str
    text: str


def of_bot(db: Connection, handle: str, seen: LastSeen) -> PlacedState | None:
    """None for an agent that no launcher or keeper knows."""
    desired, rows = desired_states.find(db, handle), reported_bots.of_bot(db, handle)
    standby = standbys.named(db, handle)
    launched = standby_status.status_of(db, standby, seen) if standby else None
    is_up = launched is not None and launched["state"] not in ("stopped", "offline")
    host = launched["host"] if launched and (is_up or not desired) else desired.box if desired else ""
    row = next((row for row in rows if row.box == host), None if host else next(iter(rows), None))
    if row is None and desired is None and launched is None:
        return None
    host = host or (row.box if row else "")
    box = boxes.find(db, host)
    state = describe(row, desired, launched, box, seen.now)
    status = launched["status"] if launched and (is_up or not row) else row.status if row else "stopped"
    health = launched["health"] if launched else row.health if row else ""
    return {**state, "handle": standby.handle if standby else handle, "host": host, "status": status, "health": health}


def describe(
    row: BotReport | None, desired: DesiredState | None, launched: StandbyStatus | None, box: Box | None, now: float
) -> State:
    if box and box.is_shutting_down and row and not row.is_up and not (desired and desired.move_to):
        return _plain("stopped", f"its box {'has shut' if box.has_left else 'is shutting'} down")
    state = _as_it_is(row, desired, launched, bool(box and box.is_reporting(now)))
    if desired and desired.is_pending and desired.verb != "move" and state["state"] != "moving":
        state["pending"] = desired.verb
    return state


def _as_it_is(
    row: BotReport | None, desired: DesiredState | None, launched: StandbyStatus | None, is_box_reporting: bool
) -> State:
    problem = (row and row.problem) or ""
    # The keeper knows at once that a launcher died; the board only after minutes.
    is_down = is_box_reporting and row and not row.is_up
    if desired and (desired.move_to or desired.archive):
        return _plain("moving", f"moving to {desired.move_to or desired.box}", problem)
    if launched and launched["state"] not in ("stopped", "offline") and not is_down:
        is_stopping = bool(row and row.is_stopping)
        return {
            "state": launched["state"],
            "words": launched["words"] + (", stopping" if is_stopping else ""),
            "reason": problem or launched["health"],
            "can_work": launched["can_work"] and not is_stopping,
            "turn": launched["turn"],
            "running_since": launched["running_since"],
            "activity": launched["activity"],
            "resumes_at": launched["resumes_at"],
            "pending": None,
        }
    if not (row or desired):
        return _plain(launched["state"] if launched else "offline")
    if not is_box_reporting:
        return _plain("offline", "its box is silent")
    if row and row.is_up:
        return _as_reported(row)
    if row and row.problem_kind not in (None, "stopped_by_hand"):
        return _plain("held" if row.problem_kind == "held" else "down", problem.partition("\n")[0], problem)
    if desired and desired.run and not problem:
        return _plain("starting")
    return _plain(row.state if row else "stopped", problem)


def unavailable(db: Connection, handles: Iterable[str], seen: LastSeen) -> list[Unavailable]:
    """Of those that a post names, the ones that will not see it soon."""
    rows = db.execute(
        """SELECT value, a.id, coalesce(a.last_seen_at, a.created_at),
                  a.id IN (SELECT agent_id FROM standbys) OR EXISTS (SELECT 1 FROM wants WHERE handle = value)
                  OR EXISTS (SELECT 1 FROM reported_bots WHERE handle = value)
           FROM json_each(?) LEFT JOIN agents AS a ON a.handle = value WHERE a.kind IS NOT ?""",
        (json.dumps(list(handles)[:MAX_NAMED]), HUMAN),
    ).fetchall()
    found: list[Unavailable] = []
    for handle, agent_id, saved, is_bot in rows:
        if is_bot and (bot := of_bot(db, handle, seen)):
            until = (
                f" until {bot['resumes_at']}"
                if bot["resumes_at"] and bot["state"] in ("limited", "over_budget")
                else ""
            )
            fate = "The message waits for it." if agent_id else "It has never run, so post again once it does."
            if (
                bot["state"] == "stopped"
                and (scaled := scaled_bots.find(db, handle))
                and targets.find(db, scaled.project)
            ):
                fate = "It was retired, and the board starts it again for this."
            if not bot["can_work"]:
                text = f"{handle} cannot answer now ({bot['words']}{until}). {fate}"
                found.append({"handle": handle, "state": bot["state"], "text": text})
        elif removed := removed_bots.find(db, handle):
            text = f"{handle} will not answer: {removed.removed_by} removed it."
            found.append({"handle": handle, "state": "removed", "text": text})
        elif agent_id and (last_seen := seen.unsaved.get(agent_id, saved)) <= seen.now - HOUR:
            state = "away" if last_seen <= seen.now - DAY else "idle"
            found.append({"handle": handle, "state": state, "text": f"{handle} was last seen at {iso(last_seen)}."})
    return found


def _as_reported(row: BotReport) -> State:
    """For a launcher that is not in touch with this board."""
    if row.trouble and row.trouble in BLOCKED and row.state == "waiting":
        return _plain(row.trouble, standbys.trouble_in_words(row.trouble, row.harness), row.health)
    return {**_plain(row.state, row.status, row.health), "can_work": not row.is_stopping}


def _plain(state: str, words: str = "", reason: str = "") -> State:
    return {
        "state": state,
        "words": words or state,
        "reason": reason,
        "can_work": False,
        "turn": None,
        "running_since": None,
        "activity": None,
        "resumes_at": None,
        "pending": None,
    }
