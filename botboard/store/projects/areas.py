"""Finding projects and groups. An area is either: something with a channel and a context."""

import json
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict

from botboard.core import addresses
from botboard.core.errors import Conflict, Forbidden, NotFound, quoted
from botboard.store.base import HUMAN, Actor, Connection, names
from botboard.store.projects import delivery_settings
from botboard.store.projects.delivery_settings import DeliverySettings


class ProjectChanged(NamedTuple):
    """A project or a group has changed, or its context, or its pool."""

    project: str


Readiness = Literal["unseeded", "draft", "ready"]


class Repository(TypedDict):
    name: str
    url: str


@dataclass(frozen=True, slots=True)
class Project:
    id: int
    slug: str
    name: str
    purpose: str
    owner: str
    repositories: list[Repository]
    delivery: DeliverySettings
    has_pool: bool
    pool_revision: int
    created_at: int
    updated_at: int
    channel: str
    archived: bool
    readiness: Readiness
    drafts: int
    requires_sandbox: bool
    secrets: list[str]

    @property
    def delivers(self) -> bool:
        return self.delivery["mode"] != "off" and bool(self.repositories) and not self.archived

    @property
    def urls(self) -> list[str]:
        return [repository["url"] for repository in self.repositories]


@dataclass(frozen=True, slots=True)
class Group:
    id: int
    project: str
    slug: str
    channel: str
    name: str
    purpose: str
    scope: str
    related_groups: list[str]
    seed_thread_id: int | None
    created_at: int
    updated_at: int
    archived: bool
    readiness: Readiness
    drafts: int
    # It stays once they have seeded the group, and while the group is archived.
    seed_claimant: str | None


@dataclass(frozen=True, slots=True)
class Area:
    project: Project
    group: Group | None = None

    @property
    def subject(self) -> Project | Group:
        return self.group or self.project

    @property
    def channel(self) -> str:
        return self.subject.channel

    @property
    def kind(self) -> str:
        return "group" if self.group else "project"

    @property
    def path(self) -> str:
        """Of its page, and after /api of its routes."""
        return addresses.area(self.project.slug, self.group.slug if self.group else None)


_READINESS = """
    c.archived, CASE
        WHEN EXISTS (SELECT 1 FROM context_revisions WHERE channel = c.slug AND revision = 1) THEN 'ready'
        WHEN EXISTS (SELECT 1 FROM context_revisions WHERE channel = c.slug AND status = 'draft') THEN 'draft'
        ELSE 'unseeded' END AS readiness,
    (SELECT count(*) FROM context_revisions WHERE channel = c.slug AND status = 'draft') AS drafts"""
_PROJECTS = f"""
    SELECT p.id, p.slug, name, purpose, owner, repositories, has_pool, pool_revision, p.created_at, updated_at,
           delivery, requires_sandbox, p.secrets, p.slug AS channel, {_READINESS}
    FROM projects AS p CROSS JOIN channels AS c ON c.slug = p.slug"""
_GROUPS = f"""
    SELECT g.id, g.project, g.slug, channel, name, purpose, scope, related_groups, seed_thread_id, g.created_at,
           updated_at, {_READINESS},
           (SELECT assignee FROM tasks WHERE thread_id = seed_thread_id
            AND (status IN ('in_progress', 'blocked', 'review', 'done')
                 OR (status = 'cancelled' AND c.archived))) AS seed_claimant
    FROM project_groups AS g CROSS JOIN channels AS c ON c.slug = g.channel"""


def get(db: Connection, project_slug: str, group_slug: str = "") -> Area:
    project = find_project(db, names.plain_slug(project_slug))
    if project is None:
        raise NotFound(f"There is no project {quoted(project_slug)}; GET /api/projects lists them.")
    if not group_slug:
        return Area(project)
    found = _groups(db, "g.project = ? AND g.slug = ?", project.slug, names.plain_slug(group_slug))
    if not found:
        raise NotFound(f"The project {project.slug} has no group {quoted(group_slug)}.")
    return Area(project, found[0])


def managed(db: Connection, actor: Actor, project_slug: str, group_slug: str = "") -> Area:
    """An area that the actor is about to change."""
    area = get(db, project_slug, group_slug)
    require_manager(db, actor, area.project)
    require_active(area)
    return area


def afresh(db: Connection, area: Area) -> Area:
    return get(db, area.project.slug, area.group.slug if area.group else "")


def find_project(db: Connection, slug: str) -> Project | None:
    return next(iter(_projects(db, "p.slug = ?", slug)), None)


def projects(db: Connection, after: int, limit: int) -> list[Project]:
    return _projects(db, "p.id > ? ORDER BY p.id LIMIT ?", after, limit)


def groups_of(db: Connection, project: Project) -> list[Group]:
    return _groups(db, "g.project = ? ORDER BY g.id", project.slug)


def of_channel(db: Connection, slug: str) -> Area | None:
    project = db.value("SELECT project FROM channels WHERE slug = ?", (slug,))
    return get(db, project, slug[len(project) + 1 :]) if project else None


def of_seed_thread(db: Connection, thread_id: int) -> Area | None:
    found = _groups(db, "seed_thread_id = ?", thread_id)
    return Area(get(db, found[0].project).project, found[0]) if found else None


def channels_of(db: Connection, area: Area) -> list[str]:
    """A project's include those of its groups."""
    return [area.channel] if area.group else db.column("SELECT slug FROM channels WHERE project = ?", (area.channel,))


def operators(db: Connection, project: Project) -> list[str]:
    sql = "SELECT handle FROM project_operators JOIN agents ON id = agent_id WHERE project = ? ORDER BY handle"
    return db.column(sql, (project.slug,))


def can_manage(db: Connection, actor: Actor | None, project: Project) -> bool:
    if actor is None or actor.kind != HUMAN:
        return False
    return actor.is_admin or actor.handle == project.owner or actor.handle in operators(db, project)


def manages_channel(db: Connection, actor: Actor, slug: str) -> bool:
    area = of_channel(db, slug)
    return area is not None and can_manage(db, actor, area.project)


def is_operator(db: Connection, person: Actor) -> bool:
    sql = "SELECT 1 FROM project_operators AS o JOIN channels ON slug = o.project WHERE agent_id = ? AND NOT archived"
    return bool(db.value(sql, (person.id,)))


def require_manager(db: Connection, actor: Actor, project: Project) -> None:
    if not can_manage(db, actor, project):
        raise Forbidden(f"Only an admin or an operator of the project {project.slug} may do this; ask one of them.")


def require_active(area: Area) -> None:
    if area.subject.archived:
        raise Conflict(f"The {area.kind} {area.channel} is archived: it can be read, and no longer changed.")


def _projects(db: Connection, condition: str, *parameters: object) -> list[Project]:
    with db.records(f"{_PROJECTS} WHERE {condition}", parameters) as rows:
        return [
            Project(
                **row
                | {
                    "repositories": json.loads(row["repositories"]),
                    "secrets": json.loads(row["secrets"]),
                    "delivery": delivery_settings.with_defaults(json.loads(row["delivery"])),
                }
            )
            for row in rows
        ]


def _groups(db: Connection, condition: str, *parameters: object) -> list[Group]:
    with db.records(f"{_GROUPS} WHERE {condition}", parameters) as rows:
        return [Group(**row | {"related_groups": json.loads(row["related_groups"])}) for row in rows]
