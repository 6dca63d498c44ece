"""What a run says and does, as its launcher sends it. It is bulky and expendable, so it is capped and pruned."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import orjson

from botboard.core import quoting, runs
from botboard.core.clock import iso_precise
from botboard.core.paging import Listed
from botboard.store.base import Act, Connection, publish, redactions
from botboard.store.base.redactions import Owed
from botboard.store.wakes import turns
from botboard.store.wakes.turns import Turn

ACTIVITY_BYTES = 160
FIGURES = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd")
PRUNED_BYTES_PER_JOB = 500_000
# A redacted text is looked for by its first stretch of this kind, which no prompt or command has to escape.
_STRETCH = re.compile(r"[\w.,:/=+-][\w .,:/=+-]{10,38}[\w.,:/=+-]")

_INSERT = "INSERT OR REPLACE INTO run_events (turn_id, position, kind, at, facts, text) VALUES (?, ?, ?, ?, ?, ?)"


class _Facts(TypedDict, total=False):
    tool: str
    # A call and its result have the same.
    call: str
    is_error: bool
    files: list[str]
    # So far in the run.
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    cost_usd: float


class EventJson(_Facts):
    kind: runs.Kind
    text: str
    at: str


class Event(NamedTuple):
    kind: runs.Kind
    text: str
    facts: Mapping[str, Any] = {}


class Log(NamedTuple):
    last_number: int = 0
    size: int = 0
    activity: str | None = None
    files: str = "[]"


class RunEventsAdded(NamedTuple):
    turn_id: int


class UsageReported(NamedTuple):
    turn: Turn
    now: float


def log_of(db: Connection, turn_id: int) -> Log:
    return Log(
        *db.execute(f"SELECT {', '.join(Log._fields)} FROM run_logs WHERE turn_id = ?", (turn_id,)).fetchone() or ()
    )


def append(act: Act, turn_id: int, number: int, events: Sequence[Event], session: str | None) -> None:
    """A batch that came before, or after a later one, is dropped."""
    db, turn = act.db, turns.own(act.db, act.actor, turn_id)
    log = log_of(db, turn_id)
    if number <= log.last_number:
        return
    if number > log.last_number + 1:
        events = [Event("notice", "Some events did not reach the board, and are only in the bot's log."), *events]
    _write(db, turn_id, log._replace(last_number=number), events, act.now)
    if turn.outcome in (None, "abandoned"):
        usage: Mapping[str, Any] = next((event.facts for event in reversed(events) if event.kind == "usage"), {})
        figures = {name: usage[name] for name in FIGURES if name in usage}
        if known := ({"session": session} if session else {}) | (figures and {**figures, "is_usage_floor": True}):
            db.update("turns", "id = ?", (turn_id,), **known)
        if figures and turn.outcome is None:
            publish(db, UsageReported(turn, act.now))


def listed(db: Connection, after: tuple[Any, ...], turn_id: int) -> Listed:
    sql = "SELECT position, kind, at, facts, text FROM run_events WHERE turn_id = ? AND position > ? ORDER BY position"
    with db.records(sql, (turn_id, *after)) as rows:
        for row in rows:
            event = {"kind": row["kind"], "text": row["text"], "at": iso_precise(row["at"])}
            yield event | orjson.loads(row["facts"]), (row["position"],)


def outdated(db: Connection, before: float, max_bytes: int) -> list[list[int]]:
    """The turns that have ended and whose logs are to go, oldest first, in groups for `prune`."""
    kept = f"min(size, {runs.START_BYTES + runs.END_BYTES})"
    sql = f"""SELECT turn_id, {kept} FROM (SELECT turn_id, updated_at, size,
                                                  total({kept}) OVER (ORDER BY turn_id DESC) AS bytes FROM run_logs)
              WHERE (updated_at < ? OR bytes > ?) AND (SELECT ended_at FROM turns WHERE id = turn_id) IS NOT NULL
              ORDER BY turn_id"""
    groups: list[list[int]] = []
    room = 0
    for turn_id, size in db.execute(sql, (before, max_bytes)).fetchall():
        if size >= room:
            groups.append([])
            room = PRUNED_BYTES_PER_JOB
        groups[-1].append(turn_id)
        room -= size + runs.OVERHEAD_BYTES
    return groups


def prune(db: Connection, turn_ids: list[int]) -> None:
    db.executemany("DELETE FROM run_logs WHERE turn_id = ?", [(turn_id,) for turn_id in turn_ids])


def copies(db: Connection, owed: Sequence[Owed]) -> set[int]:
    """A run may have reworded what it read, so its whole log goes: if it was there, or names its words or files."""
    found: set[int] = set()
    sql = """SELECT turn_id FROM messages AS m JOIN turn_items USING (thread_id) JOIN run_logs USING (turn_id)
             WHERE m.id = ?1 AND updated_at >= m.created_at
             UNION SELECT turn_id FROM messages AS m JOIN turns ON agent_id = author_id
             JOIN run_logs ON turn_id = turns.id
             WHERE m.id = ?1 AND sees_through < m.id AND coalesce(ended_at, m.created_at) >= m.created_at"""
    for event in owed:
        found.update(db.column(sql, (event.id,)) if event.kind == "message" else ())
    # In a bot's folder, a file's name has only the start of its id.
    files = {own[:8] for event in owed for own in event.files}
    for stretch in files | {match[0] for event in owed for text in event.texts if (match := _STRETCH.search(text))}:
        found.update(db.column("SELECT DISTINCT turn_id FROM run_events WHERE instr(text, ?)", (stretch,)))
    return found


def clear_copies(db: Connection, turn_id: int, redacted_by: str, now: float) -> None:
    if db.execute("DELETE FROM run_events WHERE turn_id = ?", (turn_id,)).rowcount:
        gone = Event("notice", "The events up to here were removed, since they had something that was redacted.")
        _write(db, turn_id, log_of(db, turn_id)._replace(activity=None, files="[]"), [gone], now)
        redactions.record_run(db, turn_id, redacted_by, now)


def _write(db: Connection, turn_id: int, log: Log, events: Sequence[Event], now: float) -> None:
    rows, size, activity, edited = [], log.size, None, []
    for kind, whole, facts in events:
        text, encoded = runs.capped(kind, whole), orjson.dumps(facts)
        size += len(text.encode()) + len(encoded) + runs.OVERHEAD_BYTES
        rows.append((turn_id, size, kind, now, encoded.decode(), text))
        activity = text if kind in ("text", "tool_call") and text.strip() else activity
        edited += facts.get("files", ())
    line = (
        quoting.clipped(" ".join(activity[: 2 * ACTIVITY_BYTES].split()), ACTIVITY_BYTES) if activity else log.activity
    )
    files = (
        json.dumps(list(dict.fromkeys([*json.loads(log.files), *edited]))[: runs.MAX_FILES]) if edited else log.files
    )
    db.execute(
        """INSERT INTO run_logs (turn_id, last_number, size, activity, files, updated_at)
           VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (turn_id)
           DO UPDATE SET last_number = ?2, size = ?3, activity = ?4, files = ?5, updated_at = ?6""",
        (turn_id, log.last_number, size, line, files, now),
    )
    db.executemany(_INSERT, rows)
    middle = "DELETE FROM run_events WHERE turn_id = ? AND position > ? AND position <= ?"
    end_begins = size - runs.END_BYTES + runs.MAX_PROMPT_BYTES
    if end_begins > runs.START_BYTES and db.execute(middle, (turn_id, runs.START_BYTES, end_begins)).rowcount:
        db.execute(_INSERT, (turn_id, runs.START_BYTES, "notice", now, "{}", runs.LEFT_OUT))
    publish(db, RunEventsAdded(turn_id))
