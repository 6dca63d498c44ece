"""Limits on turns, tokens and money for an hour or a day, both by the clock in UTC."""

from typing import TypedDict

from botboard.core.clock import DAY, HOUR
from botboard.core.errors import Conflict, Invalid, NotFound
from botboard.store.base import Act, Connection, admins, publish
from botboard.store.wakes import turns
from botboard.store.wakes.brakes import holds
from botboard.store.wakes.brakes.holds import Hold, Period, Scope
from botboard.store.wakes.run_events import UsageReported
from botboard.store.wakes.turns import Turn, TurnChanged, TurnEnded

# As a subject: each bot or project that has no budget of its own for that period.
EACH = "*"
MAX_BUDGETS = 200
SECONDS: dict[Period, int] = {"hour": HOUR, "day": DAY}
TOKENS = "coalesce(input_tokens, 0) + coalesce(cached_tokens, 0) + coalesce(output_tokens, 0)"


class Budget(TypedDict):
    scope: Scope
    subject: str
    period: Period
    # Null is no limit.
    turns: int | None
    tokens: int | None
    cost_usd: float | None


def listed(db: Connection) -> list[Budget]:
    with db.records("SELECT * FROM budgets ORDER BY scope DESC, subject, period DESC") as rows:
        return list(rows)


def find(db: Connection, scope: Scope, subject: str, period: Period) -> Budget | None:
    sql = "SELECT * FROM budgets WHERE scope = ? AND subject = ? AND period = ?"
    found: Budget | None = db.record(sql, (scope, _subject(db, scope, subject), period))
    return found


def put(act: Act, budget: Budget) -> None:
    """One with no limits exempts its subject from the budget for each."""
    admins.require(act.actor)
    db, subject = act.db, _subject(act.db, budget["scope"], budget["subject"])
    db.execute(
        "DELETE FROM budgets WHERE scope = ? AND subject = ? AND period = ?",
        (budget["scope"], subject, budget["period"]),
    )
    if db.value("SELECT count(*) FROM budgets") >= MAX_BUDGETS:
        raise Conflict(f"A board has at most {MAX_BUDGETS} budgets; use the subject * for the usual one.")
    db.insert("budgets", **{**budget, "subject": subject})
    _judge_all(db, budget["scope"], subject, act.now)


def remove(act: Act, scope: Scope, subject: str, period: Period) -> None:
    admins.require(act.actor)
    sql = "DELETE FROM budgets WHERE scope = ? AND subject = ? AND period = ?"
    if not act.db.execute(sql, (scope, subject := _subject(act.db, scope, subject), period)).rowcount:
        raise NotFound("There is no such budget; GET /api/brakes lists them.")
    _judge_all(act.db, scope, subject, act.now)


def lift(act: Act, scope: Scope, subject: str, period: Period) -> None:
    """Until its period ends."""
    admins.require(act.actor)
    sql = "UPDATE holds SET is_lifted = 1 WHERE scope = ? AND subject = ? AND cause = ? AND until > ?"
    if not act.db.execute(sql, (scope, holds.subject_of(act.db, scope, subject), period, act.now)).rowcount:
        raise Invalid(f"That `subject` is not over a budget for the {period}.")
    publish(act.db, holds.BrakesChanged())


def judge(db: Connection, event: TurnChanged | TurnEnded) -> None:
    """A turn counts when it starts, and its figures as they come in."""
    for scope, subject in _subjects(event.turn):
        _judge(db, scope, subject, event.now)


def cut_if_spent(db: Connection, event: UsageReported) -> None:
    """A budget of turns ends no run, since it was within it when it began."""
    if db.value("SELECT 1 FROM budgets WHERE tokens OR cost_usd") and not event.turn.is_cut:
        spent = [hold for subject in _subjects(event.turn) for hold in _judge(db, *subject, event.now)]
        for hold in spent[:1]:
            turns.cut(db, event.turn, "over_budget", f"{hold.name} is {hold.words}", event.now)
            publish(db, holds.BrakesChanged())


def _subjects(turn: Turn) -> list[tuple[Scope, str]]:
    own: list[tuple[Scope, str]] = [("fleet", ""), ("bot", turn.handle)]
    return [*own, ("project", turn.project)] if turn.project else own


def lifted(db: Connection, now: float) -> list[Hold]:
    sql = f"SELECT {', '.join(Hold._fields)} FROM holds WHERE is_lifted AND until > ? ORDER BY since"
    return [Hold(*row) for row in db.execute(sql, (now,)).fetchall()]


def forget_ended(db: Connection, now: float) -> None:
    if db.execute("DELETE FROM holds WHERE until <= ?", (now,)).rowcount:
        publish(db, holds.BrakesChanged())


def _judge_all(db: Connection, scope: Scope, subject: str, now: float) -> None:
    """After a change to this budget, which also ends any waiver of it."""
    sql = "DELETE FROM holds WHERE cause != ? AND (NOT is_lifted OR (scope = ? AND ? IN (subject, ?)))"
    db.execute(sql, (holds.PAUSE, scope, subject, EACH))
    _judge(db, "fleet", "", now)
    today = """FROM turns CROSS JOIN agents ON agents.id = agent_id WHERE turns.id IN (
                   SELECT id FROM turns WHERE started_at >= ?1 UNION ALL SELECT id FROM turns WHERE ended_at >= ?1)"""
    for handle in db.column(f"SELECT DISTINCT handle {today}", (now // DAY * DAY,)):
        _judge(db, "bot", handle, now)
    for project in filter(None, db.column(f"SELECT DISTINCT project {today}", (now // DAY * DAY,))):
        _judge(db, "project", project, now)
    publish(db, holds.BrakesChanged())


def _judge(db: Connection, scope: Scope, subject: str, now: float) -> list[Hold]:
    """Returns the holds that its tokens or its cost have brought about."""
    overspent: list[Hold] = []
    sql = """SELECT period, turns, tokens, cost_usd FROM budgets WHERE scope = ? AND subject IN (?, ?)
             ORDER BY subject != ?"""
    limits = {period: rest for period, *rest in db.execute(sql, (scope, subject, EACH, EACH)).fetchall()}
    index = "turns_by" if scope == "fleet" else f"turns_by_{scope}_and"
    for period, (runs, tokens, cost) in limits.items():
        start = now // SECONDS[period] * SECONDS[period]
        # A turn counts when it starts, and its figures when they come in, which may be in the next period.
        begun = f"""SELECT count(*) FROM turns INDEXED BY {index}_start
                    WHERE started_at >= ? AND NOT is_step AND {holds.TURNS_IN[scope]}"""
        own = f"SELECT id FROM turns INDEXED BY {index}_end WHERE {holds.TURNS_IN[scope]}"
        ended = f"""SELECT total({TOKENS}), round(total(cost_usd), 8) FROM turns
                    WHERE id IN ({own} AND ended_at >= ? UNION ALL {own} AND ended_at IS NULL)"""
        figures = db.execute(ended, (subject, start, subject)).fetchone() if tokens or cost else (0, 0)
        used = (db.value(begun, (start, subject)) if runs else 0, *figures)
        forms = ((runs, "{:,} turns"), (tokens, "{:,} tokens"), (cost, "${:,.2f}"))
        spent = [form.format(most) for (most, form), figure in zip(forms, used, strict=True) if most and figure >= most]
        key = (scope, subject, period)
        stale = "scope = ? AND subject = ? AND cause = ? AND (until <= ? OR (? AND NOT is_lifted))"
        db.execute(f"DELETE FROM holds WHERE {stale}", (*key, now, not spent))
        if spent:
            words = f"over its budget of {spent[0]} {'an hour' if period == 'hour' else 'a day'}"
            sql = "INSERT OR IGNORE INTO holds (scope, subject, cause, words, since, until) VALUES (?, ?, ?, ?, ?, ?)"
            db.execute(sql, (*key, words, now, start + SECONDS[period]))
        if (tokens and figures[0] >= tokens) or (cost and figures[1] >= cost):
            overspent += holds.select(db, now, "scope = ? AND subject = ? AND cause = ?", *key)
    return overspent


def _subject(db: Connection, scope: Scope, typed: str) -> str:
    return EACH if scope != "fleet" and typed.strip() in ("", EACH) else holds.subject_of(db, scope, typed)
