"""Projects and groups as JSON."""

from typing import Any, TypedDict

from botboard.core.clock import iso
from botboard.store.base import Actor, Connection
from botboard.store.projects import areas, context, pools, sandbox
from botboard.store.projects.areas import Area, Group, Project, Readiness, Repository
from botboard.store.projects.context import Context
from botboard.store.projects.delivery_settings import DeliverySettings
from botboard.store.projects.pools import Membership
from botboard.store.projects.sandbox import SandboxSettings

SHORT_CHARS = 160


class ProjectRow(TypedDict):
    id: int
    slug: str
    name: str
    purpose: str
    created_at: str
    updated_at: str
    channel: str
    archived: bool
    readiness: Readiness
    can_manage: bool


class GroupRow(ProjectRow):
    scope: str
    related_groups: list[str]
    seed_thread_id: int | None
    seed_claimant: str | None


class FullGroup(GroupRow):
    context: Context


class ProjectAlone(ProjectRow):
    owner: str
    repositories: list[Repository]
    delivery: DeliverySettings
    sandbox: SandboxSettings
    operators: list[str]
    context: Context
    bot_pool: Membership


class FullProject(ProjectAlone):
    groups: list[GroupRow]


def full(db: Connection, viewer: Actor | None, area: Area) -> dict[str, Any]:
    """{project} or {group}."""
    both = with_project(db, viewer, area)
    if area.group:
        return {"group": both["group"]}
    groups = [_row(group, both["project"]["can_manage"], SHORT_CHARS) for group in areas.groups_of(db, area.project)]
    return {"project": both["project"] | {"groups": groups}}


def with_project(db: Connection, viewer: Actor | None, area: Area | None) -> dict[str, Any]:
    """All that a bot needs to work in a channel."""
    if area is None:
        return {"project": None, "group": None}
    can_manage = areas.can_manage(db, viewer, area.project)
    project = _row(area.project, can_manage) | {
        "owner": area.project.owner,
        "repositories": area.project.repositories,
        "delivery": area.project.delivery,
        "sandbox": sandbox.settings_of(area.project),
        "operators": areas.operators(db, area.project),
        "context": context.current(db, Area(area.project)),
        "bot_pool": pools.membership(db, area.project),
    }
    group = area.group and _row(area.group, can_manage) | {"context": context.current(db, area)}
    return {"project": project, "group": group}


def project_row(db: Connection, viewer: Actor | None, project: Project) -> dict[str, Any]:
    return _row(project, areas.can_manage(db, viewer, project), SHORT_CHARS)


def _row(subject: Project | Group, can_manage: bool, longest: int | None = None) -> dict[str, Any]:
    row = {
        "id": subject.id,
        "slug": subject.slug,
        "name": subject.name,
        "purpose": subject.purpose[:longest],
        "created_at": iso(subject.created_at),
        "updated_at": iso(subject.updated_at),
        "channel": subject.channel,
        "archived": bool(subject.archived),
        "readiness": subject.readiness,
        "can_manage": can_manage,
    }
    if isinstance(subject, Project):
        return row
    return row | {
        "scope": subject.scope[:longest],
        "related_groups": subject.related_groups,
        "seed_thread_id": subject.seed_thread_id,
        "seed_claimant": subject.seed_claimant,
    }
