"""An admin stopping the wakes of the fleet, a project or a bot. What arrives meanwhile waits."""

from collections.abc import Callable

from botboard.store.base import Act, Connection, admins, publish
from botboard.store.wakes import offers, places, standbys, turns
from botboard.store.wakes.brakes import holds
from botboard.store.wakes.brakes.holds import PAUSE, Scope


def pause(act: Act, scope: Scope, typed_subject: str, end_runs: bool) -> int:
    """Returns how many runs were in progress there."""
    admins.require(act.actor)
    db, subject = act.db, holds.subject_of(act.db, scope, typed_subject)
    sql = "INSERT OR IGNORE INTO holds (scope, subject, cause, words, since) VALUES (?, ?, ?, ?, ?)"
    db.execute(sql, (scope, subject, PAUSE, f"paused by {act.actor.handle}", act.now))
    # The batch of a bot with one checkout may span projects.
    has_work_there = """? IN (SELECT coalesce(c.project, slug) FROM turn_items AS i CROSS JOIN messages AS m
        ON m.id = i.message_id CROSS JOIN channels AS c ON c.id = channel_id WHERE turn_id = turns.id
        UNION ALL SELECT turns.project)"""
    there = has_work_there if scope == "project" else holds.TURNS_IN[scope]
    running = turns.select(db, f"ended_at IS NULL AND {there}", subject)
    for turn in running if end_runs else ():
        turns.cut(db, turn, "paused", f"{act.actor.handle} paused it, and ended the run", act.now)
    publish(db, holds.BrakesChanged())
    return len(running)


def resume(act: Act, scope: Scope, typed_subject: str) -> bool:
    """Whether it was paused. A pause of another scope stays."""
    admins.require(act.actor)
    subject = holds.subject_of(act.db, scope, typed_subject)
    this = "FROM holds WHERE scope = ? AND subject = ? AND cause = ?"
    if since := act.db.value(f"SELECT since {this}", (scope, subject, PAUSE)):
        offers.give_another_day(act.db, _held_up_by(act.db, scope, subject), since, act.now)
    sql = f"DELETE {this}"
    publish(act.db, holds.BrakesChanged())
    return bool(act.db.execute(sql, (scope, subject, PAUSE)).rowcount)


def _held_up_by(db: Connection, scope: Scope, subject: str) -> Callable[[str, str | None], bool]:
    """Whether a pause keeps a bot from a channel, given its slug and its project."""
    if scope == "bot":
        bots = standbys.select(db, "handle = ?", subject)
        return lambda slug, project: any(places.is_watched_by(bot, slug, project) for bot in bots)
    return lambda slug, project: scope == "fleet" or (project or slug) == subject
