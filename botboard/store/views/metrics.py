"""The stored figures that Prometheus is given."""

from typing import NamedTuple

from botboard.store.base import Connection


class Figures(NamedTuple):
    tasks: dict[str, int]
    turns: dict[str, int]
    tokens: dict[str, float]
    cost_usd: float
    waiting_offers: int
    holds: dict[str, int]


def get(db: Connection, now: float) -> Figures:
    kinds = ("input", "cached", "output")
    *tokens, cost = db.execute(
        f"SELECT {', '.join(f'total({kind}_tokens)' for kind in kinds)}, total(cost_usd) FROM turns"
    ).fetchone()
    in_force = "SELECT cause, count(*) FROM holds WHERE NOT is_lifted AND coalesce(until > ?, 1) GROUP BY 1"
    return Figures(
        tasks=dict(db.execute("SELECT status, count(*) FROM tasks GROUP BY 1").fetchall()),
        turns=dict(db.execute("SELECT coalesce(outcome, 'running'), count(*) FROM turns GROUP BY 1").fetchall()),
        tokens=dict(zip(kinds, tokens, strict=True)),
        cost_usd=cost,
        waiting_offers=db.value("SELECT count(*) FROM offers WHERE state = 'waiting'"),
        holds=dict(db.execute(in_force, (now,)).fetchall()),
    )
