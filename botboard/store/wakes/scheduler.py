"""One round of the dispatcher: meet the deadlines that have come, and open a turn for each bot that has work."""

from collections.abc import Collection
from typing import NamedTuple

from botboard.core.database.connection import Connection
from botboard.store.routines import jobs
from botboard.store.wakes import batches, briefing, leases, outcomes, standbys
from botboard.store.wakes.brakes import budgets, holds
from botboard.store.wakes.briefing import Brief


class Round(NamedTuple):
    briefs: dict[int, Brief]
    next_deadline: float | None
    # There are bots or jobs, for which changes to tasks and projects matter.
    is_busy: bool = True


def play(db: Connection, idle: Collection[int], parked: Collection[int], loop_limit: int, now: float) -> Round:
    outcomes.abandon_silent(db, now)
    budgets.forget_ended(db, now)
    job_deadlines = jobs.follow(db, now)
    if not standbys.exist(db):
        return Round({}, min(job_deadlines, default=None), is_busy=bool(job_deadlines))
    leases.keep_during_turns(db, now)
    leases.release_expired(db, now)
    briefs = {}
    for batch in batches.deal(db, idle, parked, loop_limit, now):
        # A turn that was opened just now may have used up a budget that this one shares.
        if not any(holds.on(db, now, project=key) for key in {item.place.key for item in batch.items}):
            briefs[batch.bot.agent_id] = briefing.open_turn(db, batch, now)
    deadline = db.value(
        """SELECT min(at) FROM (
               SELECT ?2 AS at UNION ALL SELECT silent_at FROM turns WHERE ended_at IS NULL
               UNION ALL SELECT until FROM holds
               UNION ALL SELECT resume_at FROM standbys WHERE resume_at IS NOT NULL
               UNION ALL SELECT retry_at FROM offers WHERE state = 'waiting'
               UNION ALL SELECT retry_at FROM deliveries WHERE wake = 'due' AND wake IS NOT NULL AND state != 'handled'
           ) WHERE at > ?1""",
        (now, leases.next_deadline(db, now)),
    )
    return Round(briefs, min([*job_deadlines, float("inf") if deadline is None else deadline]))
