"""One tick of the scheduler: meet the deadlines that have come, and open a turn for each bot that has work."""

from collections.abc import Collection
from typing import NamedTuple

from botboard.store.base import Connection, Hook
from botboard.store.tasks import reservation_waits
from botboard.store.wakes import batches, briefing, leases, outcomes, standbys
from botboard.store.wakes.brakes import budgets, holds
from botboard.store.wakes.briefing import Briefing

# Meets the deadlines of what lies above, and gives those that are still to come.
MEET_DEADLINES: Hook[[float], list[float]] = Hook()
# When a step or a review that has to wait is next due.
NEXT_RETRY: Hook[[float], float | None] = Hook()


class Limits(NamedTuple):
    loop_turns: int
    lease: float


class Tick(NamedTuple):
    briefings: dict[int, Briefing]
    next_deadline: float | None
    # There are bots or jobs, for which changes to tasks and projects matter.
    is_busy: bool = True


def tick(db: Connection, idle: Collection[int], parked: Collection[int], limits: Limits, now: float) -> Tick:
    outcomes.abandon_silent(db, now)
    budgets.forget_ended(db, now)
    deadlines = [*MEET_DEADLINES(db, now), *filter(None, [reservation_waits.grant(db, now), NEXT_RETRY(db, now)])]
    if not standbys.exist(db):
        return Tick({}, min(deadlines, default=None), is_busy=bool(deadlines))
    leases.keep_during_turns(db, now)
    leases.release_expired(db, now)
    briefings = {}
    for batch in batches.assign(db, idle, parked, limits.loop_turns, now):
        # A turn that was opened just now may have used up a budget that this one shares.
        if batch.items[0].why in batches.STEPS or not any(
            holds.on(db, now, project=key) for key in {item.place.key for item in batch.items}
        ):
            briefings[batch.bot.agent_id] = briefing.open_turn(db, batch, limits.lease, now)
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
    return Tick(briefings, min([*deadlines, float("inf") if deadline is None else deadline]))
