"""The stored figures that Prometheus is given."""

from typing import Any, NamedTuple

from botboard.store.base import Connection
from botboard.store.base.agents import LastSeen
from botboard.store.tasks import listing
from botboard.store.views import scaling, usage


class Figures(NamedTuple):
    tasks: dict[str, int]
    turns: dict[str, int]
    tokens: dict[str, float]
    cost_usd: float
    waiting_offers: int
    need: scaling.Need
    holds: dict[str, int]


def get(db: Connection, seen: LastSeen) -> Figures:
    kinds = ("input", "cached", "output")
    outcomes: list[Any] = usage.by_outcome(db)
    in_force = "SELECT cause, count(*) FROM holds WHERE NOT is_lifted AND coalesce(until > ?, 1) GROUP BY 1"
    return Figures(
        tasks=listing.counts(db),
        turns=dict(sorted((row["name"], row["turns"]) for row in outcomes)),
        tokens={kind: float(sum(row[f"{kind}_tokens"] or 0 for row in outcomes)) for kind in kinds},
        cost_usd=float(sum(row["cost_usd"] or 0 for row in outcomes)),
        waiting_offers=db.value("SELECT count(*) FROM offers WHERE state = 'waiting'"),
        need=scaling.need(db, seen),
        holds=dict(db.execute(in_force, (seen.now,)).fetchall()),
    )
