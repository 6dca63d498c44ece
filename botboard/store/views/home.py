"""What the home page shows beside the queue and the digest."""

from dataclasses import dataclass
from typing import NamedTuple

from botboard.store.base import HUMAN, Actor, Connection
from botboard.store.base.agents import LastSeen
from botboard.store.messages import channels, reading
from botboard.store.tasks import claims
from botboard.store.views import bot_states, census, turns
from botboard.store.views.bot_states import PlacedState

BOTS_SHOWN = 12
PLACES = 100
OWN_LOOKED_AT = 200

_ORDER = (census.WRONG, census.AT_WORK, census.UNDER_WAY, census.AT_REST)


class Bot(NamedTuple):
    state: PlacedState
    # The title and the thread of what it is running on.
    work: tuple[str, int] | None


class Place(NamedTuple):
    channel: str
    name: str


@dataclass(frozen=True, slots=True)
class Home:
    # The first of those that are not free: those in trouble, and then the busy ones.
    shown: list[Bot]
    free: list[str]
    at_work: int
    bots: int
    # The projects that take requests, the one where the viewer last asked first.
    projects: list[Place]
    viewer_joined_at: int | None
    has_admin: bool
    has_request: bool


def get(db: Connection, viewer: Actor | None, seen: LastSeen, admin_project: str) -> Home:
    counted = census.take(db, seen)
    others = sorted((bot for bot in counted if bot.rank != census.FREE), key=lambda bot: _ORDER.index(bot.rank))
    states = filter(None, (bot_states.of_bot(db, bot.handle, seen) for bot in others[:BOTS_SHOWN]))
    projects = db.execute(
        f"""SELECT p.slug, name FROM projects AS p JOIN channels AS c ON c.slug = p.slug
            LEFT JOIN (SELECT channel_id, max(id) AS last FROM (
                           SELECT id, channel_id FROM messages WHERE author_id = ?1 AND notice IS NULL
                           ORDER BY id DESC LIMIT {OWN_LOOKED_AT}) GROUP BY 1) ON channel_id = c.id
            WHERE NOT c.archived AND p.slug != ?2 ORDER BY last DESC, name LIMIT {PLACES}""",
        (viewer and viewer.id, admin_project),
    ).fetchall()
    return Home(
        shown=[Bot(state, _work(db, state["turn"]) if state["turn"] else None) for state in states],
        free=[bot.handle for bot in counted if bot.rank == census.FREE],
        at_work=sum(bot.state == "running" for bot in counted),
        bots=len(counted),
        projects=[Place(*row) for row in projects],
        viewer_joined_at=db.value("SELECT created_at FROM agents WHERE id = ?", (viewer and viewer.id,)),
        has_admin=bool(db.value("SELECT 1 FROM admins LIMIT 1")),
        has_request=bool(db.value("SELECT 1 FROM turns LIMIT 1")) or _has_asked(db),
    )


def _work(db: Connection, turn_id: int) -> tuple[str, int]:
    cause = reading.get(db, turns.get(db, turn_id)["message_id"])
    task = claims.of_threads(db, [cause.thread_id]).get(cause.thread_id)
    return task.title if task else reading.get(db, cause.thread_id).preview, cause.thread_id


def _has_asked(db: Connection) -> bool:
    sql = f"""SELECT 1 FROM (SELECT * FROM messages ORDER BY id DESC LIMIT {OWN_LOOKED_AT}) AS m
              CROSS JOIN channels AS c ON c.id = channel_id CROSS JOIN agents AS a ON a.id = author_id
              WHERE a.kind = ? AND notice IS NULL AND meta = '{{}}' AND (project IS NOT NULL OR slug = ?)"""
    return bool(db.value(sql, (HUMAN, channels.HELP)))
