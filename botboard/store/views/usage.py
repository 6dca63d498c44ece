"""What the turns cost. A figure that a CLI did not give is counted as unknown, and never as zero."""

import json
import math
from collections.abc import Sequence
from contextlib import closing
from typing import Any, Literal, NamedTuple, TypedDict

from botboard.core.clock import DAY, iso
from botboard.core.days import Day
from botboard.store.base import Connection, agents, names
from botboard.store.fleet import usage_sums
from botboard.store.fleet.usage_sums import AMOUNTS, COUNTS, HANDLE, QUARTER, ROUTINES_OF, TASKS_OF, Kind
from botboard.store.tasks import records, subtasks

MAX_DAYS = 366
MAX_EXPORTED = 100_000
# So few are quicker to read than to rank by their sums.
FEW_TURNS = 200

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


# The small additions keep a half, which a subtraction may leave a hair short, from being rounded down.
_TOTALS = ", ".join(
    [
        *(f"CAST(total({name}) AS INTEGER) AS {name}" for name in ("turns", "empty_turns")),
        *(
            f"iif(total(with_{name}), {usage_sums.whole(f'total({name})')}, NULL) AS {name}"
            for name in ("tokens", *COUNTS)
        ),
        *(
            f"iif(total(with_{name}), round(total({name}) + total({name}_fraction) + 1e-9, 6), NULL) AS {name}"
            for name in AMOUNTS
        ),
        "CAST(total(turns - with_tokens) AS INTEGER) AS turns_without_tokens",
        "CAST(total(turns - with_cost_usd) AS INTEGER) AS turns_without_cost",
        "CAST(total(turns_with_floor) AS INTEGER) AS turns_with_floor",
        "round(total(seconds) + 1e-6, 1) AS seconds",
    ]
)
_ROUTINE_NAME = """(SELECT json_extract(definition, '$.name') FROM routine_versions
                    WHERE routine_id = r.id AND version = r.version)"""
_TITLES = {
    "task": "(SELECT title FROM tasks WHERE id = listed.name)",
    "routine": f"(SELECT {_ROUTINE_NAME} FROM routines AS r WHERE id = listed.name)",
}
_DEAREST_FIRST = "name IS NULL, tokens DESC, turns DESC, name"


class _Source(NamedTuple):
    """Where a span's figures are: in these turns, and in the sums from :first to :through."""

    turns: str
    parameters: dict[str, Any]
    has_sums: bool


def totals(db: Connection, span: Span) -> Totals:
    source = _source(db, span, may_use_sums=True)
    found: Totals = db.record(f"SELECT {_TOTALS} FROM ({_parts('all', source)})", source.parameters)
    return found


def rows(db: Connection, by: By, span: Span, limit: int, offset: int = 0) -> list[UsageRow]:
    """Days are newest first, and the rest dearest first. A turn that was about several tasks is shared among them."""
    if by == "day":
        return _days(db, span, limit, offset)
    source = _source(db, span, may_use_sums=True)
    if source.has_sums and by != source.parameters["kind"]:
        return _dearest(db, by, source, limit + offset)[offset:]
    return _listed(db, by, _parts(by, source), source.parameters, limit, offset)


def by_outcome(db: Connection) -> list[UsageRow]:
    """Of all time, and with the steps."""
    summed = usage_sums.of_spans(_series("kind = 'outcome'"))
    parts = f"{usage_sums.of_turns('outcome', 'started_at >= :through')} UNION ALL {summed}"
    return _listed(db, "outcome", parts, {"first": 0, "through": usage_sums.through(db)}, -1)


def of_task(db: Connection, task_id: str) -> Totals:
    """With all its subtasks."""
    task = records.get(db, task_id)
    threads = json.dumps([task.thread_id, *(subtask.thread_id for _, subtask in subtasks.descendants(db, task))])
    among = "thread_id IN (SELECT value FROM json_each(?1))"
    counted = f"(SELECT count(DISTINCT k.id) FROM {TASKS_OF} WHERE turn_id = turns.id"
    # The limit has SQLite work each share out once, and not for every column.
    chosen = f"""SELECT *, 1.0 * {counted} AND {among}) / {counted}) AS share FROM turns
                 WHERE id IN (SELECT turn_id FROM turn_items WHERE {among}) AND NOT is_step LIMIT -1"""
    sql = f"SELECT {_TOTALS} FROM (SELECT {usage_sums.added('share')} FROM ({chosen}))"
    found: Totals = db.record(sql, (threads,))
    return found


def each_turn(db: Connection, span: Span) -> list[dict[str, Any]]:
    """Newest first, for a spreadsheet."""
    source = _source(db, span, may_use_sums=False)
    sql = f"""
        SELECT id AS turn, strftime('%Y-%m-%dT%H:%M:%SZ', started_at, 'unixepoch') AS started_at,
               round(ended_at - started_at, 1) AS seconds, {HANDLE} AS bot, harness, project,
               (SELECT group_concat(DISTINCT k.id) FROM {TASKS_OF} WHERE turn_id = turns.id) AS tasks,
               (SELECT {_ROUTINE_NAME} FROM {ROUTINES_OF} WHERE turn_id = turns.id) AS routine,
               cause, message_id, (SELECT substr(body, 1, 100) FROM messages WHERE id = message_id) AS message,
               outcome, has_produced AS produced, input_tokens, cached_tokens, output_tokens, cost_usd, premium_requests
        FROM turns WHERE {source.turns} AND NOT is_step ORDER BY started_at DESC, id DESC LIMIT {MAX_EXPORTED}"""
    with db.records(sql, source.parameters) as found:
        return list(found)


def _parts(kind: Kind, source: _Source) -> str:
    """SQL for the source's turns, and for its own series."""
    summed = usage_sums.of_spans(_series("kind = :kind AND name IS :name"))
    return usage_sums.of_turns(kind, source.turns) + (f" UNION ALL {summed}" if source.has_sums else "")


def _listed(
    db: Connection, by: By | Kind, parts: str, parameters: dict[str, Any], limit: int, offset: int = 0
) -> list[UsageRow]:
    order = "name DESC" if by == "day" else _DEAREST_FIRST
    page = (
        f"SELECT * FROM (SELECT name, {_TOTALS} FROM ({parts}) GROUP BY 1) ORDER BY {order} LIMIT :limit OFFSET :offset"
    )
    columns = ", ".join(Totals.__annotations__)
    sql = f"SELECT name, {_TITLES.get(by, 'NULL')} AS title, {columns} FROM ({page}) AS listed ORDER BY {order}"
    with db.records(sql, parameters | {"limit": limit, "offset": offset}) as found:
        return list(found)


def _days(db: Connection, span: Span, limit: int, offset: int) -> list[UsageRow]:
    source = _source(db, span, may_use_sums=not any(day.start % QUARTER for day in span.days))
    name = _day_among(span.days) if span.days else "date(started_at, 'unixepoch')"
    parts, parameters = usage_sums.of_turns("all", source.turns, name), source.parameters
    if source.has_sums:
        starts = range(int(span.since // DAY * DAY), math.ceil(parameters["through"]), DAY)
        days = span.days or [Day(iso(start)[:10], start, start + DAY) for start in starts]
        # The last has whatever a clock that was set back has left beyond it.
        parameters["days"] = json.dumps([*days[:-1], days[-1]._replace(end=parameters["through"])])
        parts += " UNION ALL " + usage_sums.of_spans(
            """SELECT s.id AS series, json_extract(value, '$[0]') AS name,
                      max(json_extract(value, '$[1]'), :first) AS since,
                      min(json_extract(value, '$[2]'), :through) AS until
               FROM usage_series AS s CROSS JOIN json_each(:days) WHERE kind = :kind AND name IS :name LIMIT -1"""
        )
    return _listed(db, "day", parts, parameters, limit, offset)


def _dearest(db: Connection, kind: Kind, source: _Source, count: int) -> list[UsageRow]:
    """Tries those that are dearest of all time, and more of them until no other can beat the last that was found."""
    unsummed = usage_sums.of_turns(kind, source.turns)
    tried = f"SELECT value FROM json_each(:names) UNION SELECT name FROM ({unsummed})"
    series = f"{_series(f'kind = :kind AND name IN ({tried})')} UNION ALL {_series('kind = :kind AND name IS NULL')}"
    owner_kind, owner = source.parameters["kind"], source.parameters["name"]
    stored_kind = usage_sums.kind_within(kind, owner_kind, owner) if owner else kind
    parts, parameters = f"{unsummed} UNION ALL {usage_sums.of_spans(series)}", source.parameters | {"kind": stored_kind}
    ranked = """SELECT tokens, turns, name FROM usage_series INDEXED BY dearest_series
                WHERE kind = :kind AND name IS NOT NULL AND last_quarter >= :first
                ORDER BY tokens DESC, turns DESC, name"""
    # Each try reads the unsummed turns again, so where those are many the tries are few.
    more = count + 1 + db.execute(f"SELECT count(*) FROM turns WHERE {source.turns}", parameters).fetchone()[0]
    bounds: list[Any] = []
    with closing(db.execute(ranked, parameters)) as candidates:
        while True:
            bounds += (batch := candidates.fetchmany(more))
            found = _listed(db, kind, parts, parameters | {"names": json.dumps([own[2] for own in bounds])}, count)
            last = found[-1] if len(found) == count and found[-1]["name"] is not None else None
            if len(batch) < more or (last and _rank(last["tokens"], last["turns"], last["name"]) <= _rank(*bounds[-1])):
                return found
            more *= 4


def _rank(tokens: int | None, turns: int, name: str | None) -> tuple[int, int, str]:
    return 1 if tokens is None else -tokens, -turns, name or ""


def _series(condition: str) -> str:
    return f"SELECT id AS series, name, :first AS since, :through AS until FROM usage_series WHERE {condition}"


def _day_among(days: Sequence[Day]) -> str:
    """SQL that finds a turn's day by halving."""
    if len(days) == 1:
        return f"'{days[0].name}'"
    half = len(days) // 2
    return f"iif(started_at < {days[half].start}, {_day_among(days[:half])}, {_day_among(days[half:])})"


def _source(db: Connection, span: Span, may_use_sums: bool) -> _Source:
    """The sums are of all turns, of one bot's or of one project's, which :kind and :name say."""
    first, through = math.ceil(span.since / QUARTER) * QUARTER, usage_sums.through(db)
    parameters: dict[str, Any] = {"since": span.since, "first": first, "through": through, "kind": "all", "name": None}
    filters = []
    if span.bot.strip():
        bot = agents.actor_named(db, span.bot)
        parameters |= {"bot": bot.id, "kind": "bot", "name": bot.handle}
        filters.append("agent_id = :bot")
    if span.project.strip():
        parameters |= {"kind": "project", "name": names.plain_slug(span.project)}
        filters.append("project = :name")
    summed = f"SELECT 1 FROM turns WHERE started_at >= :first AND started_at < :through LIMIT 1 OFFSET {FEW_TURNS}"
    if not may_use_sums or len(filters) > 1 or not db.execute(summed, parameters).fetchone():
        when = "(ended_at >= :since OR ended_at IS NULL)" if span.with_unfinished else "started_at >= :since"
        return _Source(" AND ".join([when, *filters]), parameters, False)
    unsummed = ["started_at >= :through", "started_at >= :since AND started_at < :first"]
    if span.with_unfinished:
        earliest = ":since - (SELECT max(ended_at - started_at) FROM turns) - 1"
        unsummed += [
            f"started_at >= {earliest} AND started_at < :since AND +ended_at >= :since",
            "ended_at IS NULL AND +started_at < :since",
        ]
    ids = " UNION ALL ".join(f"SELECT id FROM turns WHERE {' AND '.join([when, *filters])}" for when in unsummed)
    return _Source(f"turns.id IN ({ids})", parameters, True)
