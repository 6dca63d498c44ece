"""The whole board in a few figures."""

from collections import Counter
from typing import TypedDict

from botboard.store.base import Connection
from botboard.store.base.agents import LastSeen
from botboard.store.fleet import boxes
from botboard.store.projects import administration, areas, pools, work
from botboard.store.projects.areas import Area
from botboard.store.routines import runners
from botboard.store.views import census
from botboard.store.views.census import Counted

PROJECTS_SHOWN = 50
TASKS_COUNTED = 500


class FleetStatus(TypedDict):
    boxes: int
    silent: int
    # How many are in each state.
    bots: dict[str, int]


class ProjectStatus(TypedDict):
    slug: str
    name: str
    groups: int
    groups_not_ready: int
    drafts: int
    open_tasks: int
    # Null if it uses the shared pool.
    pool: list[str] | None


class RoutinesStatus(TypedDict):
    enabled: int
    paused: int
    failed: int
    open_jobs: int
    runner: str | None
    # The pool of the admin project. With none, no bot can write routines.
    admin_bots: list[str]


class Figures(TypedDict):
    fleet: FleetStatus
    projects: list[ProjectStatus]
    routines: RoutinesStatus


def get(db: Connection, seen: LastSeen, admin_project: str) -> Figures:
    slugs = db.column(
        "SELECT slug FROM projects JOIN channels USING (slug) WHERE NOT archived ORDER BY last_message_id DESC LIMIT ?",
        (PROJECTS_SHOWN,),
    )
    projects = [_project(db, areas.get(db, slug)) for slug in slugs]
    return {
        "fleet": of_fleet(db, census.take(db, seen), seen.now),
        "projects": projects,
        "routines": of_routines(db, seen.now, admin_project),
    }


def of_routines(db: Connection, now: float, admin_project: str) -> RoutinesStatus:
    counts = Counter(db.column("SELECT state FROM routines"))
    return {
        "enabled": counts["enabled"],
        "paused": counts["paused"],
        "failed": counts["failed"],
        "open_jobs": db.value("SELECT count(*) FROM routine_jobs WHERE ended_at IS NULL"),
        "runner": next((runner["host"] for runner in runners.listed(db, now) if runner["is_active"]), None),
        "admin_bots": administration.bots(db, admin_project),
    }


def of_fleet(db: Connection, bots: list[Counted], now: float) -> FleetStatus:
    sql = f"SELECT count(*), total(reported_at <= ? AND NOT {boxes.HAS_LEFT}) FROM boxes"
    count, silent = db.execute(sql, (now - boxes.SILENT_SECONDS,)).fetchone()
    return {"boxes": count, "silent": int(silent), "bots": census.by_state(bots)}


def _project(db: Connection, area: Area) -> ProjectStatus:
    project = area.project
    groups = [group for group in areas.groups_of(db, project) if not group.archived]
    drafts = """SELECT count(*) FROM context_revisions
                WHERE status = 'draft' AND channel IN (SELECT slug FROM channels WHERE project = ? AND NOT archived)"""
    return {
        "slug": project.slug,
        "name": project.name,
        "groups": len(groups),
        "groups_not_ready": sum(group.readiness != "ready" for group in groups),
        "drafts": db.value(drafts, (project.slug,)),
        "open_tasks": min(work.count_open(db, area), TASKS_COUNTED),
        "pool": pools.membership(db, project)["bots"] if project.has_pool else None,
    }
