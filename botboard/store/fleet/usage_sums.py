"""Running totals of the turns, so that the sum of a day, or of any other span, is one subtraction.

They are kept by the quarter of an hour, on which a day begins in every time zone. They hold the turns that began before
`through`, and a reader adds the later ones. A trigger moves `through` back when such a turn changes, whichever release
changes it, and the totals from there on are then made again.
"""

from typing import Literal, get_args

from botboard.core.clock import HOUR
from botboard.store.base import Connection
from botboard.store.wakes.brakes.budgets import TOKENS

QUARTER = 900
# Younger turns are likely to change.
SETTLED_SECONDS = HOUR
TURNS_PER_JOB = 40
DROPPED_PER_JOB = 1000

# What a series is of. Only `outcome` counts the turns that are steps.
Kind = Literal["all", "bot", "project", "task", "routine", "outcome"]
# Each bot and each project also has series of its own turns, of these kinds.
WITHIN: dict[Kind, tuple[Kind, ...]] = {"bot": ("project", "task", "routine"), "project": ("bot", "task", "routine")}

COUNTS = ("input_tokens", "cached_tokens", "output_tokens")
AMOUNTS = ("cost_usd", "premium_requests")
# What a turn adds to each column. An amount is in two, or one absurd report would blur the cents of all that follow.
_ADDED = {
    "turns": "1",
    "empty_turns": "has_produced IS 0",
    "turns_with_floor": "is_usage_floor",
    "seconds": "(ended_at - started_at) * {share}",
    "with_tokens": f"coalesce({', '.join(COUNTS)}) IS NOT NULL",
    "tokens": f"({TOKENS}) * {{share}}",
    **{f"with_{name}": f"{name} IS NOT NULL" for name in (*COUNTS, *AMOUNTS)},
    **{name: f"{name} * {{share}}" for name in COUNTS},
    **{name: f"CAST({name} AS INTEGER) * {{share}}" for name in AMOUNTS},
    **{f"{name}_fraction": f"({name} - CAST({name} AS INTEGER)) * {{share}}" for name in AMOUNTS},
}

TASKS_OF = "turn_items AS i CROSS JOIN tasks AS k USING (thread_id)"
ROUTINES_OF = """turn_items AS i CROSS JOIN routines AS r ON r.id = coalesce(
    (SELECT routine_id FROM routine_jobs WHERE thread_id = i.thread_id),
    (SELECT routine_id FROM messages AS m, routine_items AS own WHERE m.id = i.thread_id
     AND own.routine_id = json_extract(m.meta, '$.routine') AND own.thread_id = m.id))"""
HANDLE = "(SELECT handle FROM agents WHERE id = agent_id)"
_NAMES = {"all": "NULL", "bot": HANDLE, "project": "project", "outcome": "coalesce(outcome, 'running')"}
_SHARED_AMONG = {
    "task": f"SELECT json_group_array(DISTINCT k.id) FROM {TASKS_OF} WHERE turn_id = turns.id",
    "routine": f"SELECT json_group_array(DISTINCT CAST(r.id AS TEXT)) FROM {ROUTINES_OF} WHERE turn_id = turns.id",
}


def added(share: str = "1") -> str:
    """SQL for the columns, from a row of `turns`."""
    return ", ".join(f"{value.format(share=share)} AS {column}" for column, value in _ADDED.items())


def kind_within(kind: Kind, owner_kind: Kind, owner: str = "") -> str:
    return f"{kind} of {owner_kind} {owner}"


def of_turns(kind: Kind, where: str, name: str = "", leading: str = "") -> str:
    """SQL for a name and the columns, of each turn. One that was about several tasks is shared among them."""
    where = where if kind == "outcome" else f"{where} AND NOT is_step"
    if kind in _NAMES:
        return f"SELECT {leading}{name or _NAMES[kind]} AS name, started_at, {added()} FROM turns WHERE {where}"
    share = "(1.0 / max(json_array_length(among.json), 1))"
    return f"""SELECT {leading}among.value AS name, started_at, {added(f"coalesce({share}, 1)")}
               FROM turns LEFT JOIN json_each(({_SHARED_AMONG[kind]})) AS among WHERE {where}"""


def of_spans(spans: str) -> str:
    """SQL for the same, of each span that has turns. `spans` gives `series`, `name`, `since` and `until`."""
    last = "(SELECT max(quarter) FROM usage_sums WHERE series = span.series AND quarter < span.{})"
    differences = ", ".join(f"late.{column} - coalesce(early.{column}, 0) AS {column}" for column in _ADDED)
    return f"""
        SELECT span.name, span.since AS started_at, {differences} FROM ({spans}) AS span
        CROSS JOIN usage_sums AS late ON late.series = span.series AND late.quarter = {last.format("until")}
        LEFT JOIN usage_sums AS early ON early.series = span.series AND early.quarter = {last.format("since")}
        WHERE late.quarter >= span.since"""


def whole(tokens: str) -> str:
    """SQL that rounds. A half that a subtraction has left a hair short still goes up."""
    return f"CAST({tokens} + 0.5001 AS INTEGER)"


def through(db: Connection) -> float:
    return float(db.value("SELECT through FROM usage_progress"))


def is_behind(db: Connection, now: float) -> bool:
    sql = "SELECT 1 FROM turns WHERE started_at >= ? AND started_at < ?"
    return bool(db.value(sql, (through(db), now - SETTLED_SECONDS)))


def catch_up(db: Connection, now: float) -> bool:
    """By a few turns. Says whether there may be more to do."""
    start = through(db)
    outdated = f"SELECT series, quarter FROM usage_sums WHERE quarter >= ? LIMIT {DROPPED_PER_JOB}"
    if db.execute(f"DELETE FROM usage_sums WHERE (series, quarter) IN ({outdated})", (start,)).rowcount:
        return True
    later = f"SELECT started_at FROM turns WHERE started_at > ? ORDER BY started_at LIMIT 1 OFFSET {TURNS_PER_JOB}"
    end = min(db.value(later, (start,)) or now, now - SETTLED_SECONDS)
    if end <= start:
        return False
    for kind in get_args(Kind):
        _add(db, kind, f"'{kind}'", start, end)
    for owner_kind, kinds in WITHIN.items():
        for kind in kinds:
            _add(db, kind, f"'{kind_within(kind, owner_kind)}' || {_NAMES[owner_kind]}", start, end)
    db.execute("UPDATE usage_progress SET through = ?", (end,))
    return is_behind(db, now)


def _add(db: Connection, kind: Kind, stored_kind: str, start: float, end: float) -> None:
    """`stored_kind` is SQL for the kind of a turn's series, or for null if it is in none."""
    totals = ", ".join(f"total({column})" for column in _ADDED)
    turns = of_turns(kind, "started_at >= ? AND started_at < ?", leading=f"{stored_kind} AS kind, ")
    sql = f"""SELECT kind, name, CAST(started_at AS INTEGER) / {QUARTER} * {QUARTER}, {totals}
              FROM ({turns}) WHERE kind IS NOT NULL GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"""
    columns = ", ".join(_ADDED)
    latest = f"SELECT {columns} FROM usage_sums WHERE series = ? ORDER BY quarter DESC LIMIT 1"
    rows: list[tuple[float, ...]] = []
    ranks: dict[tuple[str, str | None], tuple[float, ...]] = {}
    for own_kind, name, quarter, *figures in db.execute(sql, (start, end)).fetchall():
        if (key := (own_kind, name)) in ranks:
            series, _, *before = ranks[key]
        else:
            found = db.value("SELECT id FROM usage_series WHERE kind = ? AND name IS ?", key)
            series = found or db.insert("usage_series", kind=own_kind, name=name)
            before = db.execute(latest, (series,)).fetchone() or [0] * len(_ADDED)
        ranks[key] = (series, quarter, *map(sum, zip(before, figures, strict=True)))
        rows.append(ranks[key])
    marks = ", ".join("?" * len(_ADDED))
    db.executemany(f"INSERT OR REPLACE INTO usage_sums (series, quarter, {columns}) VALUES (?, ?, {marks})", rows)
    db.executemany(
        f"""UPDATE usage_series SET (tokens, turns, last_quarter) = (
                SELECT iif(with_tokens, {whole("tokens")}, NULL), turns, quarter FROM usage_sums
                WHERE series = ?1 AND quarter = ?2) WHERE id = ?1""",
        [row[:2] for row in ranks.values()],
    )
