"""The record of every run of a standby bot: why it ran, how it went and what it cost."""

import json
from datetime import timezone, tzinfo
from typing import Any, NamedTuple, TypedDict

from botboard.core import days
from botboard.core.clock import with_times
from botboard.core.errors import NotFound
from botboard.core.paging import MAX_ID, Listed, first
from botboard.store.base import Connection, agents, names
from botboard.store.messages import reading
from botboard.store.tasks import records
from botboard.store.wakes.batches import Why
from botboard.store.wakes.turns import Outcome

START = (MAX_ID,)
MAX_RUNNING = 500


class TurnItem(TypedDict):
    message_id: int
    thread_id: int
    why: str
    task: str | None


class TurnJson(TypedDict):
    id: int
    bot: str
    harness: str
    project: str | None
    cause: Why
    message_id: int
    items: list[TurnItem]
    is_repeat: bool
    started_at: str
    ended_at: str | None
    duration: float | None
    outcome: Outcome | None
    detail: str | None
    session: str | None
    # Each is null where the CLI did not say. Cached tokens are not among the input tokens.
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    premium_requests: float | None
    # Whether it posted, changed a task or published a finding; null while it runs.
    has_produced: bool | None
    # It used at least these: it is running, was cut short, or has a part that its CLI does not count.
    is_usage_floor: bool
    model: str | None
    effort: str | None
    # Its launcher has been told to end it.
    is_stopping: bool
    # While it runs: when the board gives it up, if its launcher says no more.
    silent_at: str | None
    # A check or a merge, with no model.
    is_step: bool
    # What it is doing, while it runs.
    activity: str | None


class Filters(NamedTuple):
    """Cursors hold the checksum of its repr."""

    bot: str = ""
    task: str = ""
    thread: int | None = None
    project: str = ""
    day: str = ""


_SELECT = """
    SELECT t.id, handle AS bot, t.harness, project, cause, message_id, is_repeat, started_at, ended_at,
           round(ended_at - started_at, 3) AS duration, outcome, detail, session, input_tokens, cached_tokens,
           output_tokens, cost_usd, premium_requests, has_produced, is_usage_floor, t.model, effort, is_step,
           is_cut AND ended_at IS NULL AS is_stopping, iif(ended_at IS NULL, silent_at, NULL) AS silent_at,
           (SELECT activity FROM run_logs WHERE turn_id = t.id AND ended_at IS NULL) AS activity,
           (SELECT json_group_array(json_object(
                'message_id', i.message_id, 'thread_id', i.thread_id, 'why', why,
                'task', (SELECT id FROM tasks WHERE thread_id = i.thread_id)))
            FROM turn_items AS i WHERE turn_id = t.id) AS items
    FROM turns AS t CROSS JOIN agents ON agents.id = agent_id"""
_FLAGS = ("is_repeat", "is_usage_floor", "is_stopping", "is_step")
_ON_THREAD = "t.id IN (SELECT turn_id FROM turn_items WHERE thread_id = ?)"


def listed(db: Connection, after: tuple[Any, ...], filters: Filters, zone: tzinfo = timezone.utc) -> Listed:
    """Newest first."""
    conditions: list[tuple[str, object]] = [("t.id < ?", after[0])]
    if filters.bot:
        conditions.append(("agent_id = ?", agents.actor_named(db, filters.bot).id))
    if filters.task:
        conditions.append((_ON_THREAD, records.get(db, filters.task).thread_id))
    if filters.thread is not None:
        conditions.append((_ON_THREAD, reading.get(db, filters.thread).thread_id))
    if filters.project:
        conditions.append(("project = ?", names.plain_slug(filters.project)))
    if filters.day:
        day = days.named(filters.day, zone)
        conditions += [("started_at >= ?", day.start), ("started_at < ?", day.end)]
    return _select(db, conditions)


def get(db: Connection, turn_id: int) -> TurnJson:
    found: list[TurnJson] = first(_select(db, [("t.id = ?", turn_id)]), 1)
    if not found:
        raise NotFound(f"There is no turn {turn_id}; GET /api/turns lists them.")
    return found[0]


def running(db: Connection, thread_id: int | None = None) -> list[TurnJson]:
    conditions: list[tuple[str, object]] = [("t.id IN (SELECT id FROM turns WHERE ended_at IS NULL) AND ?", True)]
    if thread_id is not None:
        conditions.append((_ON_THREAD, thread_id))
    return first(_select(db, conditions), MAX_RUNNING)


def _select(db: Connection, conditions: list[tuple[str, object]]) -> Listed:
    where, parameters = zip(*conditions, strict=True)
    with db.records(f"{_SELECT} WHERE {' AND '.join(where)} ORDER BY t.id DESC", parameters) as rows:
        for row in rows:
            decoded = {"items": json.loads(row["items"]), **{name: bool(row[name]) for name in _FLAGS}}
            decoded["has_produced"] = None if row["ended_at"] is None else bool(row["has_produced"] != 0)
            yield with_times(row, "started_at", "ended_at", "silent_at") | decoded, (row["id"],)
