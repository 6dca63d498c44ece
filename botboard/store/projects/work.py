"""The tasks and findings that belong to a project or a group."""

import json
from typing import Any, NamedTuple

from botboard.core import git_urls
from botboard.store.base import Connection
from botboard.store.projects import areas
from botboard.store.projects.areas import Area
from botboard.store.tasks import findings, listing, records
from botboard.store.tasks.findings import Finding
from botboard.store.tasks.listing import Scope
from botboard.store.tasks.model import ACTIVE, Task

_AMONG = "IN (SELECT value FROM json_each(?{}))"
_IN_CHANNELS = f"""
    (channel {_AMONG.format(1)}
     OR thread_id IN (SELECT seed_thread_id FROM project_groups WHERE channel {_AMONG.format(1)}))"""


class Account(NamedTuple):
    """An area's unfinished tasks, by what archiving it does to them."""

    held: list[Task]
    untaken: list[Task]
    # In no channel of its own, so they go on.
    by_repository: list[Task]


def scope(db: Connection, channel: str) -> Scope | None:
    """What a filter by this channel stands for. A project's has its groups' tasks, and those of its repositories."""
    area = areas.of_channel(db, channel) if channel else None
    return _scope(db, area) if area else Scope([channel]) if channel else None


def open_tasks(db: Connection, area: Area, limit: int, offset: int = 0) -> list[Task]:
    """Most urgent first."""
    condition, parameters = _unfinished(db, area)
    sql = f"SELECT {records.COLUMNS} FROM tasks AS t WHERE {condition} ORDER BY +priority, number LIMIT :n OFFSET :skip"
    return list(map(records.from_row, db.execute(sql, parameters | {"n": limit, "skip": offset}).fetchall()))


def count_open(db: Connection, area: Area) -> int:
    condition, parameters = _unfinished(db, area)
    return int(db.execute(f"SELECT count(*) FROM tasks AS t WHERE {condition}", parameters).fetchone()[0])


def account(db: Connection, area: Area) -> Account:
    own, found = _scope(db, area), Account([], [], [])
    for task in open_tasks(db, area, -1):
        is_its_own = task.channel in own.channels or task.thread_id in own.threads
        (found.by_repository if not is_its_own else found.held if task.assignee else found.untaken).append(task)
    return found


def newest_findings(db: Connection, area: Area, limit: int) -> list[Finding]:
    sql = f"""
        SELECT id FROM findings WHERE task_id IN (SELECT id FROM tasks WHERE {_IN_CHANNELS})
        UNION SELECT id FROM findings WHERE repo {_AMONG.format(2)} ORDER BY id DESC LIMIT ?3"""
    parameters = (json.dumps(areas.channels_of(db, area)), json.dumps(_repository_names(area)), limit)
    return [findings.get(db, finding_id) for finding_id in db.column(sql, parameters)]


def _scope(db: Connection, area: Area) -> Scope:
    groups = [area.group] if area.group else areas.groups_of(db, area.project)
    seeds = [group.seed_thread_id for group in groups if group.seed_thread_id]
    return Scope(areas.channels_of(db, area), seeds, _repository_names(area))


def _unfinished(db: Connection, area: Area) -> tuple[str, dict[str, Any]]:
    """What nobody can claim in an archived group is no work of its project's."""
    condition, parameters = listing.unfinished_within(_scope(db, area))
    is_closed = "EXISTS (SELECT 1 FROM channels WHERE slug = t.channel AND archived)"
    return (
        condition if area.subject.archived else f"{condition} AND (+status IN {ACTIVE} OR NOT {is_closed})",
        parameters,
    )


def _repository_names(area: Area) -> list[str]:
    return [] if area.group else [git_urls.full_name(repository["url"]) for repository in area.project.repositories]
