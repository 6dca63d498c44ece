"""The tasks and findings that belong to a project or a group."""

import json
from collections.abc import Sequence

from botboard.core import git_urls
from botboard.store.base import Connection
from botboard.store.projects import areas
from botboard.store.projects.areas import Area
from botboard.store.tasks import findings, records
from botboard.store.tasks.findings import Finding
from botboard.store.tasks.model import ACTIVE, UNCLAIMED, Task

_AMONG = "IN (SELECT value FROM json_each(?{}))"
_IN_CHANNELS = f"""
    (channel {_AMONG.format(1)}
     OR thread_id IN (SELECT seed_thread_id FROM project_groups WHERE channel {_AMONG.format(1)}))"""


def held_tasks(db: Connection, area: Area, limit: int) -> list[Task]:
    """Those in its channels that someone has or was assigned."""
    return _tasks(db, area, ("assigned", *ACTIVE), [], limit)


def open_tasks(db: Connection, area: Area, limit: int) -> list[Task]:
    """A project's also include those that name one of its repositories."""
    found = _tasks(db, area, (*UNCLAIMED, *ACTIVE), _repository_names(area), limit)
    return [task for task in found if task.status in ACTIVE or not records.is_archived(db, task)]


def newest_findings(db: Connection, area: Area, limit: int) -> list[Finding]:
    sql = f"""
        SELECT id FROM findings WHERE task_id IN (SELECT id FROM tasks WHERE {_IN_CHANNELS})
        UNION SELECT id FROM findings WHERE repo {_AMONG.format(2)} ORDER BY id DESC LIMIT ?3"""
    parameters = (json.dumps(areas.channels_of(db, area)), json.dumps(_repository_names(area)), limit)
    return [findings.get(db, finding_id) for finding_id in db.column(sql, parameters)]


def _tasks(db: Connection, area: Area, statuses: Sequence[str], repositories: list[str], limit: int) -> list[Task]:
    condition = f"status {_AMONG.format(2)} AND ({_IN_CHANNELS} OR repo {_AMONG.format(3)}) ORDER BY priority, number"
    lists = (areas.channels_of(db, area), statuses, repositories)
    return records.select(db, f"{condition} LIMIT ?4", (*map(json.dumps, lists), limit))


def _repository_names(area: Area) -> list[str]:
    return [] if area.group else [git_urls.full_name(repository["url"]) for repository in area.project.repositories]
