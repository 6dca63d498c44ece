"""The claims of standby bots: kept alive while a bot works, and brought back to it when it stops short."""

from botboard.core.clock import MINUTE
from botboard.store.base import Act, Connection, agents
from botboard.store.tasks import records
from botboard.store.tasks.model import DEFAULT_TTL, Task, Transition
from botboard.store.tasks.records import TaskChanged
from botboard.store.wakes import places, resources, standbys
from botboard.store.wakes.brakes import holds

# Little is added at a time, so that a run which then fails has not bought its bot another whole lease.
KEPT_AHEAD_SECONDS = 2 * MINUTE
FIRST_REMINDER_SECONDS = 10 * MINUTE
MAX_REMINDERS = 3

_HELD = "status IN ('in_progress', 'blocked', 'review')"
# A claim that had run out before the turn began stays so.
_IN_A_TURN = """EXISTS (
    SELECT 1 FROM agents CROSS JOIN turns ON agent_id = agents.id
    WHERE handle = assignee AND ended_at IS NULL AND started_at < claim_expires_at)"""
# A brake is all that keeps its bot from going on with it. Were it offered again, the work would be done twice.
_IS_BRAKED = f"""number IN (SELECT task_number FROM (SELECT 1 FROM holds LIMIT 1) CROSS JOIN reminders
                            WHERE due_at IS NOT NULL) AND +status = 'in_progress' AND EXISTS (
    SELECT 1 FROM holds CROSS JOIN reminders ON task_number = number
    WHERE since < claim_expires_at AND due_at IS NOT NULL AND {holds.covering("assignee", "slug = channel")})"""
_TTL = f"coalesce(ttl, {DEFAULT_TTL})"
_AHEAD = f"min({_TTL}, {KEPT_AHEAD_SECONDS})"
# Only these can need keeping now, and the index finds them without reading those that ran out long ago.
_ABOUT_TO_END = f"""claim_expires_at > (SELECT min(+started_at) FROM turns WHERE ended_at IS NULL)
    AND claim_expires_at <= ?1 + {KEPT_AHEAD_SECONDS / 2}"""
# One in review or blocked waits for a person: offering it again would have the work done twice.
_TAKEN_ON_OFFER = """status = 'in_progress' AND EXISTS (
    SELECT 1 FROM offers CROSS JOIN agents ON agents.id = offered_to
    WHERE offers.thread_id = t.thread_id AND state = 'claimed' AND handle = t.assignee)"""


def keep_during_turns(db: Connection, now: float) -> None:
    due = f"{_ABOUT_TO_END} AND +{_HELD} AND {_IN_A_TURN} AND claim_expires_at <= ?1 + {_AHEAD} / 2.0"
    records.extend_leases(db, f"?1 + {_AHEAD}", due, now)
    records.extend_leases(db, f"?1 + {_TTL}", f"{_IS_BRAKED} AND claim_expires_at <= ?1 + {_TTL} / 2", now)


def renew_own(act: Act, share_used: float) -> None:
    """Those of the actor's claims that have had that much of their time, and have not run out."""
    due = f"assignee = ?2 AND run_id IS NULL AND claim_expires_at > ?1 AND claim_expires_at < ?1 + {_TTL} * (1 - ?3)"
    records.extend_leases(act.db, f"?1 + {_TTL}", due, act.now, act.actor.handle, share_used)


def release_expired(db: Connection, limit: int, now: float) -> bool:
    """Returns whether there are more."""
    expired = records.select(db, f"{_TAKEN_ON_OFFER} AND claim_expires_at <= ? LIMIT ?", (now, limit + 1))
    for task in expired[:limit]:
        why = f"{task.assignee} took it on offer, and the claim ran out."
        records.apply(Act(db, agents.the_board(db, now), now), task, Transition.RELEASE, why)
    return len(expired) > limit


def give_up(db: Connection, task: Task, why: str, now: float) -> None:
    """It goes to another bot if it was offered and there is one, and otherwise to a person."""
    act, place = Act(db, agents.the_board(db, now), now), places.of(db, task.channel or "", task.thread_id)
    has_others = any(
        place.suits(bot) and resources.needs_of(task).are_met_by(bot)
        for bot in standbys.select(db, "launcher IS NOT NULL AND handle != ?", task.assignee)
    )
    if has_others and records.select(db, f"{_TAKEN_ON_OFFER} AND id = ?", (task.id,)):
        records.apply(act, task, Transition.RELEASE, why)
    else:
        records.apply(act, task, Transition.BLOCK, why, result=task.result | {"failed_at": task.revision + 1})


def next_deadline(db: Connection, now: float) -> float | None:
    """It may come early, for a claim that turns out to need nothing."""
    deadline: float | None = db.value(
        f"""SELECT min(at) FROM (
                SELECT claim_expires_at - {_AHEAD} / 2.0 AS at FROM tasks
                WHERE {_ABOUT_TO_END} AND +{_HELD} AND {_IN_A_TURN}
                UNION ALL SELECT min(claim_expires_at) - {KEPT_AHEAD_SECONDS / 2} FROM tasks
                WHERE claim_expires_at > ?1 + {KEPT_AHEAD_SECONDS / 2}
                UNION ALL SELECT min(claim_expires_at) FROM tasks WHERE claim_expires_at > ?1
                UNION ALL SELECT claim_expires_at - {_TTL} / 2 FROM tasks WHERE {_IS_BRAKED}
                UNION ALL SELECT min(due_at) FROM reminders WHERE due_at > ?1) WHERE at > ?1""",
        (now,),
    )
    return deadline


def worked_on(db: Connection, handle: str, turn_id: int, started_at: float) -> list[Task]:
    """The bot's unfinished tasks that a turn was about, or took."""
    condition = f"""{_HELD} AND assignee = ?1 AND thread_id IS NOT NULL AND claim_expires_at > ?2
        AND (claimed_at >= ?2 OR thread_id IN (SELECT thread_id FROM turn_items WHERE turn_id = ?3))"""
    return records.select(db, condition, (handle, started_at, turn_id))


def places_at_work(db: Connection, handle: str) -> list[str]:
    """Where the bot has a task in progress, and so may have changes in a checkout."""
    rows = db.execute(
        """SELECT slug, thread_id FROM (SELECT thread_id FROM tasks WHERE assignee = ? AND status = 'in_progress')
           CROSS JOIN messages AS m USING (thread_id) CROSS JOIN channels ON channels.id = channel_id
           WHERE m.id = thread_id""",
        (handle,),
    )
    return sorted({places.of(db, slug, thread_id).key for slug, thread_id in rows.fetchall()})


def reminders_sent(db: Connection, task: Task, agent_id: int) -> int:
    sql = "SELECT sent FROM reminders WHERE task_number = ? AND agent_id = ?"
    return int(db.value(sql, (task.number, agent_id)) or 0)


def remind(db: Connection, task: Task, agent_id: int, sent: int, due_at: float) -> None:
    """After the last reminder the claim is left to run out."""
    is_due = task.status == "in_progress" and sent < MAX_REMINDERS
    db.execute(
        "INSERT OR REPLACE INTO reminders (task_number, agent_id, due_at, sent) VALUES (?, ?, ?, ?)",
        (task.number, agent_id, due_at if is_due else None, sent),
    )


def reminder_time(expires_at: float, sent: int, now: float) -> float:
    return now + min(FIRST_REMINDER_SECONDS * 2.0**sent, (expires_at - now) / 2)


def remind_of_return(db: Connection, event: TaskChanged) -> None:
    """A bot whose task was sent back to it may answer, and then leave the work undone."""
    (_, actor, now), before, task, _ = event
    if (
        before
        and before.status in ("review", "blocked")
        and task.status == "in_progress"
        and task.assignee != actor.handle
        and (bot := standbys.named(db, task.assignee))
    ):
        remind(db, task, bot.agent_id, 0, reminder_time(task.claim_expires_at or now, 0, now))


def remind_of_late_claim(db: Connection, event: TaskChanged) -> None:
    """A run's claim may arrive after the run has died, and then no turn's end brings the task back."""
    (_, actor, now), _, task, kind = event
    last_outcome = "SELECT outcome FROM turns WHERE agent_id = ? ORDER BY id DESC"
    if kind in ("claim", "reclaim") and task.thread_id and db.value(last_outcome, (actor.id,)) not in (None, "ok"):
        remind(db, task, actor.id, 0, now)
