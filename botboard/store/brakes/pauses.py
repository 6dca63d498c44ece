"""An admin stopping the wakes of the fleet, a project or a bot. What arrives meanwhile waits."""

from botboard.store import admins
from botboard.store.brakes import holds
from botboard.store.brakes.holds import PAUSE, Scope
from botboard.store.tasks.records import Act
from botboard.store.wakes import offers, outcomes


def pause(act: Act, scope: Scope, typed_subject: str, end_runs: bool) -> int:
    """Returns how many runs were in progress there."""
    admins.require(act.actor)
    db, subject = act.db, holds.subject_of(act.db, scope, typed_subject)
    sql = "INSERT OR IGNORE INTO holds (scope, subject, cause, words, since) VALUES (?, ?, ?, ?, ?)"
    db.execute(sql, (scope, subject, PAUSE, f"paused by {act.actor.handle}", act.now))
    running = db.column(f"SELECT id FROM turns WHERE ended_at IS NULL AND {holds.TURNS_IN[scope]}", (subject,))
    for turn_id in running if end_runs else ():
        outcomes.cut(db, turn_id)
    db.signal(offers.CHANGED)
    return len(running)


def resume(act: Act, scope: Scope, typed_subject: str) -> bool:
    """Whether it was paused. A pause of another scope stays."""
    admins.require(act.actor)
    subject = holds.subject_of(act.db, scope, typed_subject)
    sql = "DELETE FROM holds WHERE scope = ? AND subject = ? AND cause = ?"
    act.db.signal(offers.CHANGED)
    return bool(act.db.execute(sql, (scope, subject, PAUSE)).rowcount)
