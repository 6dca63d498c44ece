"""Why no turn may start for the fleet, a project or a bot. Pauses and budgets write these, and waking reads them."""

from typing import Literal, NamedTuple

from botboard.core.errors import Invalid, NotFound, quoted
from botboard.store.base import Connection, agents, names
from botboard.store.messages import channels

Scope = Literal["fleet", "project", "bot"]
Period = Literal["hour", "day"]
PAUSE = "pause"

# Conditions on `turns`, given a subject.
TURNS_IN = {
    "fleet": "? = ''",
    "project": "project = ?",
    "bot": "agent_id = (SELECT id FROM agents WHERE handle = ?)",
}


class BrakesChanged(NamedTuple):
    """A pause, a budget or the loop guard holds something up, or no longer does."""


class Hold(NamedTuple):
    scope: Scope
    # Empty for the fleet.
    subject: str
    # A pause, or the period whose budget is spent.
    cause: str
    words: str
    since: float
    until: float | None

    @property
    def name(self) -> str:
        return {"fleet": "The fleet", "project": f"The project {self.subject}", "bot": self.subject}[self.scope]


def select(db: Connection, now: float, condition: str = "1", *parameters: object) -> list[Hold]:
    """Those in force, pauses first."""
    sql = f"""SELECT {", ".join(Hold._fields)} FROM holds WHERE ({condition})
              AND NOT is_lifted AND (until IS NULL OR until > ?) ORDER BY cause != '{PAUSE}', since"""
    return [Hold(*row) for row in db.execute(sql, (*parameters, now)).fetchall()]


def on(db: Connection, now: float, *, bot: str = "", project: str = "") -> Hold | None:
    """The fleet's counts for every bot and project."""
    condition = "scope = 'fleet' OR (scope = 'bot' AND subject = ?) OR (scope = 'project' AND subject = ?)"
    return next(iter(select(db, now, condition, bot, project)), None)


def covering(handle: str, channel: str) -> str:
    """For a query on `holds` whose first parameter is the time: of that bot, or of the channel that this picks."""
    return f"""NOT is_lifted AND coalesce(until > ?1, 1) AND (scope = 'fleet' OR (scope = 'bot' AND subject = {handle})
        OR (scope = 'project' AND subject = (SELECT coalesce(project, slug) FROM channels WHERE {channel})))"""


def subject_of(db: Connection, scope: Scope, typed: str) -> str:
    """As it is stored. A project may also be a channel that belongs to none."""
    if scope == "fleet":
        if typed.strip():
            raise Invalid("The fleet has no `subject`; leave it out, or set `scope` to project or bot.")
        return ""
    if not typed.strip():
        raise Invalid(f"`subject` is missing; name the {scope}.")
    if scope == "bot":
        return agents.actor_named(db, typed).handle
    slug = names.plain_slug(typed)
    row = db.execute("SELECT project FROM channels WHERE slug = ? AND kind = 'channel'", (slug,)).fetchone()
    if row is None or (row[0] is None and slug in channels.FLEET):
        raise NotFound(f"There is no project {quoted(typed)}; GET /api/projects lists them.")
    if row[0] not in (None, slug):
        raise Invalid(f"`subject` is a group; name its project, {row[0]}.")
    return slug


def is_paused(db: Connection, now: float, *, bot: str = "", project: str = "") -> bool:
    hold = on(db, now, bot=bot, project=project)
    return hold is not None and hold.cause == PAUSE
