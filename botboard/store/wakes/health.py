"""Why a bot cannot work, and how long it rests before it tries again."""

from botboard.core.clock import DAY, MINUTE
from botboard.store.base import Connection
from botboard.store.wakes.standbys import Standby
from botboard.store.wakes.turns import Report

FIRST_REST_SECONDS = 10
LONGEST_REST_SECONDS = 10 * MINUTE
LONGEST_LIMIT_SECONDS = 31 * DAY
# After this many runs in a row that met one, an outage is put before a person.
LASTING_OUTAGE = 4

# Only a person or a reset ends these.
BLOCKED = ("limited", "logged_out", "no_credit")


def note(db: Connection, bot: Standby, report: Report, now: float) -> None:
    """It stays until a run succeeds, and a lesser failure does not hide it."""
    knows_reset = report.outcome == "limited" and now < (report.resets_at or 0) < now + LONGEST_LIMIT_SECONDS
    trouble: str | None = report.outcome
    resume_at, outages = None, 0
    if report.outcome == "ok":
        trouble = None
    elif report.outcome in BLOCKED:
        resume_at = report.resets_at if knows_reset else now + LONGEST_REST_SECONDS
    elif report.is_an_outage:
        trouble, outages = "unavailable", bot.outages + 1
        resume_at = now + min(FIRST_REST_SECONDS * 2 ** min(bot.outages, 10), LONGEST_REST_SECONDS)
    elif report.outcome != "denied" and (not report.is_a_failure or bot.trouble in BLOCKED):
        return
    db.update(
        "standbys",
        "agent_id = ?",
        (bot.agent_id,),
        trouble=trouble,
        trouble_detail=report.detail if trouble else None,
        resume_at=resume_at,
        knows_reset=knows_reset,
        outages=outages,
        # Another kind of trouble is worth another notice.
        noticed_at=bot.noticed_at if trouble in (None, bot.trouble) or bot.trouble is None else None,
    )
