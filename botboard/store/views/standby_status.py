"""What a standby bot is doing, as far as its launcher's own calls show."""

import json
from typing import Literal, TypedDict

from botboard.core.clock import iso
from botboard.store.base import Connection
from botboard.store.base.agents import LastSeen
from botboard.store.wakes import standbys
from botboard.store.wakes.brakes import holds
from botboard.store.wakes.standbys import EVERY_PROJECT, OFFLINE_SECONDS, Standby

State = Literal[
    "waiting",
    "running",
    "limited",
    "logged_out",
    "no_credit",
    "unavailable",
    "paused",
    "over_budget",
    "stopped",
    "offline",
]


class StandbyStatus(TypedDict):
    handle: str
    host: str
    harness: str
    pool: bool
    serves: str
    project: str | None
    # The board started it for its project's target.
    scaled: bool
    watch: list[str]
    goal: int | None
    skills: list[str]
    status: str
    state: State
    words: str
    health: str
    # The outcome that `health` puts in words.
    trouble: str | None
    can_work: bool
    turn: int | None
    running_since: str | None
    activity: str | None
    model: str | None
    effort: str | None
    confined: bool
    resumes_at: str | None


def listed(db: Connection, after: str, limit: int, seen: LastSeen) -> list[StandbyStatus]:
    return [status_of(db, bot, seen) for bot in standbys.select(db, "handle > ? ORDER BY handle LIMIT ?", after, limit)]


def status_of(db: Connection, bot: Standby, seen: LastSeen) -> StandbyStatus:
    turn = db.record(
        """SELECT t.id, started_at, coalesce(nullif(place, ''), c.slug) AS place, c.participants, activity
           FROM turns AS t LEFT JOIN run_logs ON turn_id = t.id
           JOIN messages AS m ON m.id = message_id JOIN channels AS c ON c.id = channel_id
           WHERE agent_id = ? AND ended_at IS NULL""",
        (bot.agent_id,),
    )
    last_seen = seen.unsaved.get(bot.agent_id) or db.value(
        "SELECT last_seen_at FROM agents WHERE id = ?", (bot.agent_id,)
    )
    state: State = "waiting"
    status = words = "waiting"
    resumes_at = bot.resume_at if bot.is_resting(seen.now) else None
    if bot.launcher is None:
        state = status = words = "stopped"
    elif turn:
        state, status, words = "running", f"running {turn['place']}", f"running on {turn['place']}"
        if turn["participants"]:
            others = [handle for handle in json.loads(turn["participants"]) if handle != bot.handle]
            words = f"running in a conversation with {', '.join(others) or bot.handle}"
    elif seen.now - (last_seen or 0) > OFFLINE_SECONDS:
        state = status = words = "offline"
    elif hold := holds.on(db, seen.now, bot=bot.handle):
        state, resumes_at = "paused" if hold.cause == holds.PAUSE else "over_budget", hold.until
        words = hold.words if hold.scope == "bot" else f"the fleet is {hold.words}"
    elif bot.trouble == "logged_out":
        state, words = "logged_out", f"{bot.harness} is not logged in"
    elif bot.trouble == "limited" and bot.is_resting(seen.now):
        state, words = "limited", f"out of {bot.harness} usage"
    elif bot.trouble in ("no_credit", "unavailable") and bot.is_resting(seen.now):
        state = "no_credit" if bot.trouble == "no_credit" else "unavailable"
        words = standbys.trouble_in_words(bot.trouble, bot.harness)
    return {
        "handle": bot.handle,
        "host": bot.host,
        "harness": bot.harness,
        "pool": bool(bot.is_pool),
        "serves": bot.serves,
        "project": bot.pool_project,
        "scaled": bot.scaled_for is not None,
        "watch": ["all" if name == EVERY_PROJECT else name for name in bot.watches],
        "goal": bot.goal_thread,
        "skills": bot.skills,
        "status": status,
        "state": state,
        "words": words,
        "health": bot.health,
        "trouble": bot.trouble,
        "can_work": state in ("waiting", "running"),
        "turn": turn and turn["id"],
        "running_since": turn and iso(int(turn["started_at"])),
        "activity": turn and turn["activity"],
        "model": bot.model,
        "effort": bot.effort,
        "confined": bool(bot.is_confined),
        "resumes_at": iso(int(resumes_at)) if resumes_at else None,
    }
