"""One tick of the scheduler: meet the deadlines that have come, and open a turn for each bot that has work."""

from collections.abc import Collection
from typing import NamedTuple

from botboard.store.base import Connection, Hook
from botboard.store.tasks import reservation_waits
from botboard.store.wakes import batches, briefing, leases, offers, outcomes, standbys
from botboard.store.wakes.brakes import budgets, holds
from botboard.store.wakes.briefing import Briefing
from botboard.store.wakes.resources import Load
from botboard.store.wakes.roster import Roster

# Of silent turns, and of claims, in one tick. A network that fails ends hundreds at once.
MAX_ENDINGS = 10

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
    # It did only a piece of what is due.
    has_more: bool = False


def tick(
    db: Connection, roster: Roster, idle: Collection[int], parked: Collection[int], limits: Limits, now: float
) -> Tick:
    if outcomes.abandon_silent(db, MAX_ENDINGS, now):
        return Tick({}, now, has_more=True)
    budgets.forget_ended(db, now)
    deadlines = [*MEET_DEADLINES(db, now), *filter(None, [reservation_waits.grant(db, now), NEXT_RETRY(db, now)])]
    deadlines += filter(None, [expiry := offers.expire(db, now)])
    has_more = expiry is not None and expiry <= now
    if not standbys.exist(db):
        roster.rest(db)
        return Tick({}, min(deadlines, default=None), bool(deadlines), has_more)
    leases.keep_during_turns(db, now)
    if leases.release_expired(db, MAX_ENDINGS, now) or not roster.catch_up(db, now):
        return Tick({}, now, has_more=True)
    briefings: dict[int, Briefing] = {}
    assigned = batches.assign(db, roster, idle, parked, limits.loop_turns, now)
    was_crowded_out = False
    for batch in assigned.batches:
        # A turn that was opened just now may have filled its box. The next pass gives the work to another.
        if briefings and not Load(db).has_room(batch.bot, batch.memory_mb):
            was_crowded_out = True
            continue
        # A turn that was opened just now may have used up a budget that this one shares.
        if batch.items[0].why in batches.STEPS or not any(
            holds.on(db, now, project=key) for key in {item.place.key for item in batch.items}
        ):
            briefings[batch.bot.agent_id] = briefing.open_turn(db, batch, limits.lease, now)
    deadline = db.value(
        """SELECT min(at) FROM (
               SELECT ?2 AS at UNION ALL SELECT silent_at FROM turns WHERE ended_at IS NULL
               UNION ALL SELECT until FROM holds
               UNION ALL SELECT min(resume_at) FROM standbys WHERE resume_at > ?1
               UNION ALL SELECT min(retry_at) FROM offers INDEXED BY postponed_offers
                         WHERE state = 'waiting' AND retry_at > ?1
               UNION ALL SELECT min(retry_at) FROM deliveries INDEXED BY postponed_deliveries WHERE retry_at > ?1
           ) WHERE at > ?1""",
        (now, leases.next_deadline(db, now)),
    )
    next_deadline = min([*deadlines, float("inf") if deadline is None else deadline])
    return Tick(
        briefings, next_deadline, has_more=has_more or was_crowded_out or (assigned.has_more and bool(briefings))
    )
