"""A routine as it is stored, with its current version."""

import json
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from botboard.core import addresses
from botboard.core.errors import NotFound
from botboard.store.base import Act, Connection, agents, publish
from botboard.store.routines import recipes

State = Literal["paused", "enabled", "failed", "deleted"]


@dataclass(frozen=True, slots=True)
class Routine:
    """A row of `routines` and one of `routine_versions`, which schema.sql explains."""

    id: int
    state: State
    version: int
    thread_id: int
    failure: str | None
    problem: str | None
    watermark: str
    next_at: float | None
    checked_at: float | None
    test_asked: int
    test_done: int
    last_test: str | None
    run: str | None
    run_test: int | None
    created_at: int
    updated_at: int
    author: str
    announcement_id: int
    approver: str | None
    approval_id: int | None
    definition: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.definition["name"])

    @property
    def link(self) -> str:
        return f"[{self.name}]({addresses.routine(self.id)})"


class RoutineChanged(NamedTuple):
    """Also its approval, or its job."""

    routine_id: int


def select(db: Connection, condition: str, *parameters: object) -> list[Routine]:
    sql = f"""SELECT {", ".join(Routine.__slots__)} FROM
              (SELECT r.*, author, announcement_id, approver, approval_id, definition FROM routines AS r
               CROSS JOIN routine_versions AS v ON routine_id = r.id AND v.version = r.version) WHERE {condition}"""
    with db.records(sql, parameters) as rows:
        return [Routine(**row | {"definition": recipes.up_to_date(json.loads(row["definition"]))}) for row in rows]


def get(db: Connection, routine_id: int) -> Routine:
    if found := select(db, "id = ? AND state != 'deleted'", routine_id):
        return found[0]
    raise NotFound(f"There is no routine {routine_id}; GET /api/routines lists them.")


def change(db: Connection, routine: Routine, **columns: object) -> None:
    db.update("routines", "id = ?", (routine.id,), **columns)
    publish(db, RoutineChanged(routine.id))


def last_approved(db: Connection, routine: Routine) -> tuple[int, dict[str, Any]] | None:
    """The newest earlier version that a manager approved."""
    sql = """SELECT version, definition FROM routine_versions
             WHERE routine_id = ? AND version < ? AND approver IS NOT NULL ORDER BY version DESC"""
    row = db.execute(sql, (routine.id, routine.version)).fetchone()
    return (row[0], recipes.up_to_date(json.loads(row[1]))) if row else None


def as_routines(db: Connection, now: float) -> Act:
    """Jobs are posted by this agent, wherever their check ran. It has no token."""
    return Act(
        db, agents.own(db, "routines", "cron", "Posts what the routines' checks find, and is not a model.", now), now
    )
