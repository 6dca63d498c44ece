"""What a bot is doing, in words: from its keeper's report, what was asked of it, and its launcher's own calls."""

import json
from collections.abc import Iterable
from typing import Any, TypedDict

from botboard.core.clock import DAY, HOUR, iso
from botboard.core.database.connection import Connection
from botboard.store.base.agents import HUMAN, LastSeen
from botboard.store.fleet import boxes, desired_states
from botboard.store.fleet.desired_states import DesiredState
from botboard.store.wakes import standbys

MAX_NAMED = 100

# How a keeper's problem opens, where it is not that the bot will not stay up.
HELD = "held"
BY_HAND = "stopped by hand"


class State(TypedDict):
    state: str
    words: str
    reason: str
    can_work: bool
    turn: int | None
    running_since: str | None
    resumes_at: str | None


class Whereabouts(State):
    handle: str
    host: str
    status: str
    health: str


class Unavailable(TypedDict):
    handle: str
    state: str
    text: str


def of_bot(db: Connection, handle: str, seen: LastSeen) -> Whereabouts | None:
    """None for an agent that no launcher or keeper knows."""
    desired, rows = desired_states.find(db, handle), desired_states.reported(db, handle)
    standby = next(iter(standbys.select(db, "handle = ?", handle)), None)
    standing = standbys.standing(db, standby, seen) if standby else None
    is_up = standing is not None and standing["state"] not in ("stopped", "offline")
    host = standing["host"] if standing and (is_up or not desired) else desired.box if desired else ""
    row = next((row for row in rows if row["box"] == host), None if host else next(iter(rows), None))
    if row is None and desired is None and standing is None:
        return None
    host = host or (row["box"] if row else "")
    box = boxes.find(db, host)
    state = describe(row, desired, standing, is_box_reporting=bool(box and box.is_reporting(seen.now)))
    status = standing["status"] if standing and (is_up or not row) else row["status"] if row else "stopped"
    health = standing["health"] if standing else row["health"] if row else ""
    return {**state, "handle": standby.handle if standby else handle, "host": host, "status": status, "health": health}


def describe(
    row: dict[str, Any] | None,
    desired: DesiredState | None,
    standing: standbys.Standing | None,
    *,
    is_box_reporting: bool,
) -> State:
    status, problem = (row["status"], row["problem"] or "") if row else ("", "")
    # The keeper knows at once that a launcher died; the board only after minutes.
    is_down = is_box_reporting and status in ("stopped", "moved")
    if desired and (desired.move_to or desired.archive):
        return _plain("moving", f"moving to {desired.move_to or desired.box}", problem)
    if standing and standing["state"] not in ("stopped", "offline") and not is_down:
        is_stopping = status.endswith("stopping")
        return {
            "state": standing["state"],
            "words": standing["words"] + (", stopping" if is_stopping else ""),
            "reason": problem or standing["health"],
            "can_work": standing["can_work"] and not is_stopping,
            "turn": standing["turn"],
            "running_since": standing["running_since"],
            "resumes_at": standing["resumes_at"],
        }
    if not (row or desired):
        return _plain(standing["state"] if standing else "offline")
    if not is_box_reporting:
        return _plain("offline", "its box is silent")
    if status.startswith(("waiting", "running")):
        return _as_reported(status, row["health"] if row else "")
    if problem and not problem.startswith(BY_HAND):
        words = problem.partition("\n")[0]
        return _plain("held" if problem.startswith(HELD) else "down", words, problem)
    if desired and desired.run and not problem:
        return _plain("starting")
    return _plain("moved" if status == "moved" else "stopped", problem)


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
            if not bot["can_work"]:
                text = f"{handle} cannot answer now ({bot['words']}{until}). {fate}"
                found.append({"handle": handle, "state": bot["state"], "text": text})
        elif agent_id and (last_seen := seen.unsaved.get(agent_id, saved)) <= seen.now - HOUR:
            state = "away" if last_seen <= seen.now - DAY else "idle"
            found.append({"handle": handle, "state": state, "text": f"{handle} was last seen at {iso(last_seen)}."})
    return found


def _as_reported(status: str, health: str) -> State:
    """For a launcher that is not in touch with this board."""
    if health.startswith(("logged out", "out of")) and status.startswith("waiting"):
        return _plain("logged_out" if health.startswith("logged") else "limited", health.partition(":")[0], health)
    state = "running" if status.startswith("running") else "waiting"
    return {**_plain(state, status, health), "can_work": not status.endswith("stopping")}


def _plain(state: str, words: str = "", reason: str = "") -> State:
    return {
        "state": state,
        "words": words or state,
        "reason": reason,
        "can_work": False,
        "turn": None,
        "running_since": None,
        "resumes_at": None,
    }
