"""A project's target: the least and the most bots that it wants the board to run for it."""

from typing import NamedTuple

from botboard.core.clock import DAY, MINUTE
from botboard.core.errors import Invalid, NotFound, quoted
from botboard.core.models import HARNESSES
from botboard.store.base import Act, Connection, publish
from botboard.store.projects import areas, notices

MOST_BOTS = 1000
DEFAULT_IDLE_SECONDS = 5 * MINUTE
LONGEST_IDLE_SECONDS = DAY


class Target(NamedTuple):
    """A row of `targets`, which schema.sql explains."""

    project: str
    min_bots: int
    max_bots: int
    harness: str = ""
    idle_seconds: int = DEFAULT_IDLE_SECONDS
    set_by: str = ""
    set_at: int = 0


class TargetSet(NamedTuple):
    project: str
    now: float


def select(db: Connection, condition: str = "1", *parameters: object) -> list[Target]:
    sql = f"SELECT {', '.join(Target._fields)} FROM targets WHERE {condition} ORDER BY project"
    return list(map(Target._make, db.execute(sql, parameters).fetchall()))


def find(db: Connection, project: str) -> Target | None:
    return next(iter(select(db, "project = ?", project)), None)


def put(act: Act, wanted: Target) -> Target:
    db, area = act.db, areas.managed(act.db, act.actor, wanted.project)
    harness, earlier = wanted.harness.strip().lower(), find(db, area.channel)
    if wanted.min_bots > wanted.max_bots:
        raise Invalid(f"`min_bots` is {wanted.min_bots}, which is more than `max_bots`, {wanted.max_bots}.")
    if harness not in ("", *HARNESSES):
        raise Invalid(f"`harness` must be empty or one of {', '.join(HARNESSES)}, not {quoted(harness)}.")
    target = wanted._replace(project=area.channel, harness=harness, set_by=act.actor.handle, set_at=int(act.now))
    db.execute("DELETE FROM targets WHERE project = ?", (target.project,))
    db.insert("targets", **target._asdict())
    if not earlier or earlier[:4] != target[:4]:
        bots = f"{target.min_bots} to {target.max_bots} {f'{harness} ' if harness else ''}bots"
        notices.announce(act, area, f"The board now runs {bots} for this project, as its work needs them.")
    publish(db, TargetSet(target.project, act.now))
    return target


def remove(act: Act, slug: str) -> None:
    area = areas.managed(act.db, act.actor, slug)
    if not act.db.execute("DELETE FROM targets WHERE project = ?", (area.channel,)).rowcount:
        raise NotFound(f"The project {area.channel} has no target.")
    notices.announce(act, area, "The board no longer starts bots for this project, and retires those that it started.")
