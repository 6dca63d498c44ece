"""What the turns cost. A figure that a CLI did not give is counted as unknown, and never as zero."""

import json
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypedDict

from botboard.core.clock import DAY
from botboard.core.days import Day
from botboard.store.base import Connection, agents, names
from botboard.store.tasks import records, subtasks
from botboard.store.wakes.brakes.budgets import TOKENS

MAX_DAYS = 366
MAX_EXPORTED = 100_000

By = Literal["day", "bot", "project", "task", "routine"]


class Totals(TypedDict):
    turns: int
    # Those that ended with no post, no change to a task and no finding.
    empty_turns: int
    # Each sum is of the turns that gave one, and null if none did.
    tokens: int | None
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    premium_requests: float | None
    turns_without_tokens: int
    turns_without_cost: int
    # Those that used at least the tokens that they gave.
    turns_with_floor: int
    # That the runs took, added up.
    seconds: float


class UsageRow(Totals):
    # Null for the turns that had no project, task or routine.
    name: str | None
    title: str | None


class Span(NamedTuple):
    since: float
    bot: str = ""
    project: str = ""
    # Also the turns that began earlier and ended since, or have not ended.
    with_unfinished: bool = False
    # From `since` on, where they are not those of UTC.
    days: Sequence[Day] = ()


def last_days(days: int, now: float) -> float:
    """The start of a span that ends with today, in UTC."""
    return (now // DAY - days + 1) * DAY


def _sums(share: str) -> str:
    known = "coalesce(input_tokens, cached_tokens, output_tokens) IS NOT NULL"
    counts = {"tokens": f"CASE WHEN {known} THEN {TOKENS} END"} | {
        name: name for name in ("input_tokens", "cached_tokens", "output_tokens")
    }
    return ", ".join(
        [
            "count(*) AS turns, CAST(total(has_produced = 0) AS INTEGER) AS empty_turns",
            *(f"CAST(round(sum(({value}) * {share})) AS INTEGER) AS {name}" for name, value in counts.items()),
            *(f"round(sum({name} * {share}), 6) AS {name}" for name in ("cost_usd", "premium_requests")),
            f"CAST(total(NOT {known}) AS INTEGER) AS turns_without_tokens",
            "count(*) - count(cost_usd) AS turns_without_cost",
            "CAST(total(is_usage_floor) AS INTEGER) AS turns_with_floor",
            f"round(total((ended_at - started_at) * {share}), 1) AS seconds",
        ]
    )


_TASKS_OF = "turn_items AS i CROSS JOIN tasks AS k USING (thread_id)"
_ROUTINES_OF = """turn_items AS i CROSS JOIN routines AS r ON r.id = coalesce(
    (SELECT routine_id FROM routine_jobs WHERE thread_id = i.thread_id),
    (SELECT routine_id FROM messages AS m, routine_items AS own WHERE m.id = i.thread_id
     AND own.routine_id = json_extract(m.meta, '$.routine') AND own.thread_id = m.id))"""
_ROUTINE_NAME = """(SELECT json_extract(definition, '$.name') FROM routine_versions
                    WHERE routine_id = r.id AND version = r.version)"""
_PARTS = {
    "task": f"SELECT DISTINCT turn_id, k.id AS name, k.title FROM chosen CROSS JOIN {_TASKS_OF}",
    "routine": f"SELECT DISTINCT turn_id, CAST(r.id AS TEXT) AS name, {_ROUTINE_NAME} AS title"
    f" FROM chosen CROSS JOIN {_ROUTINES_OF}",
}
_NAMES = {
    "day": "date(started_at, 'unixepoch')",
    "bot": "(SELECT handle FROM agents WHERE id = agent_id)",
    "project": "project",
}


def totals(db: Connection, span: Span) -> Totals:
    where, parameters = _within(db, span)
    found: Totals = db.record(f"SELECT {_sums('1')} FROM turns WHERE {where}", parameters)
    return found


def rows(db: Connection, by: By, span: Span, limit: int, offset: int = 0) -> list[UsageRow]:
    """Days are newest first, and the rest dearest first. A turn that was about several tasks is shared among them."""
    where, parameters = _within(db, span)
    if by in _NAMES:
        name = _day_among(span.days) if by == "day" and span.days else _NAMES[by]
        sql = f"SELECT {name} AS name, NULL AS title, {_sums('1')} FROM turns WHERE {where} GROUP BY 1"
    else:
        sql = f"""
            WITH chosen AS (SELECT * FROM turns WHERE {where}),
                 parts AS (SELECT *, 1.0 / count(*) OVER (PARTITION BY turn_id) AS share
                           FROM ({_PARTS[by]} WHERE turn_id = chosen.id))
            SELECT name, title, {_sums("coalesce(share, 1)")} FROM chosen LEFT JOIN parts ON turn_id = chosen.id
            GROUP BY 1"""
    order = "name DESC" if by == "day" else "name IS NULL, tokens DESC, turns DESC, name"
    with db.records(f"SELECT * FROM ({sql}) ORDER BY {order} LIMIT ? OFFSET ?", (*parameters, limit, offset)) as found:
        return list(found)


def of_task(db: Connection, task_id: str) -> Totals:
    """With all its pieces."""
    task = records.get(db, task_id)
    threads = json.dumps([task.thread_id, *(piece.thread_id for _, piece in subtasks.descendants(db, task))])
    among = "thread_id IN (SELECT value FROM json_each(?1))"
    counted = f"(SELECT count(DISTINCT k.id) FROM {_TASKS_OF} WHERE turn_id = turns.id"
    share = f"(1.0 * {counted} AND {among}) / {counted}))"
    sql = f"SELECT {_sums(share)} FROM turns WHERE id IN (SELECT turn_id FROM turn_items WHERE {among}) AND NOT is_step"
    found: Totals = db.record(sql, (threads,))
    return found


def each_turn(db: Connection, span: Span) -> list[dict[str, Any]]:
    """Newest first, for a spreadsheet."""
    where, parameters = _within(db, span)
    sql = f"""
        SELECT id AS turn, strftime('%Y-%m-%dT%H:%M:%SZ', started_at, 'unixepoch') AS started_at,
               round(ended_at - started_at, 1) AS seconds, {_NAMES["bot"]} AS bot, harness, project,
               (SELECT group_concat(DISTINCT k.id) FROM {_TASKS_OF} WHERE turn_id = turns.id) AS tasks,
               (SELECT {_ROUTINE_NAME} FROM {_ROUTINES_OF} WHERE turn_id = turns.id) AS routine,
               cause, message_id, (SELECT substr(body, 1, 100) FROM messages WHERE id = message_id) AS message,
               outcome, has_produced AS produced, input_tokens, cached_tokens, output_tokens, cost_usd, premium_requests
        FROM turns WHERE {where} ORDER BY started_at DESC, id DESC LIMIT {MAX_EXPORTED}"""
    with db.records(sql, parameters) as found:
        return list(found)


def _day_among(days: Sequence[Day]) -> str:
    """SQL that finds a turn's day by halving."""
    if len(days) == 1:
        return f"'{days[0].name}'"
    half = len(days) // 2
    return f"iif(started_at < {days[half].start}, {_day_among(days[:half])}, {_day_among(days[half:])})"


def _within(db: Connection, span: Span) -> tuple[str, tuple[object, ...]]:
    conditions: dict[str, object] = {
        "(ended_at >= ? OR ended_at IS NULL)" if span.with_unfinished else "started_at >= ?": span.since
    }
    if span.bot.strip():
        conditions["agent_id = ?"] = agents.actor_named(db, span.bot).id
    if span.project.strip():
        conditions["+project = ?"] = names.plain_slug(span.project)
    return " AND ".join([*conditions, "NOT is_step"]), tuple(conditions.values())
