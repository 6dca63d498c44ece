"""Which pull requests are followed: each change's own, and those that a task's `pr_url` links to."""

import json
from typing import Any, NamedTuple

from botboard.core import git_urls
from botboard.core.pull_requests import Snapshot
from botboard.store.base import Connection, publish
from botboard.store.delivery import changes
from botboard.store.delivery.changes import Change
from botboard.store.projects import areas, forge_settings
from botboard.store.projects.areas import Project
from botboard.store.projects.forge_settings import ForgeSettings
from botboard.store.projects.setup import DeliveryConfigured
from botboard.store.tasks import records
from botboard.store.tasks.model import ENDED, Task
from botboard.store.tasks.records import TaskChanged

KEYS_KEPT = 200


class Followed(NamedTuple):
    """A row of `pull_requests`, which schema.sql explains."""

    task_id: str
    project: str
    repo: str
    is_own: bool
    is_followed: bool
    number: int | None
    former: int | None
    described: str | None
    snapshot: Snapshot | None
    changed_at: float
    told: list[str]
    rounds: int
    problem: str | None


class PullRequestUpdated(NamedTuple):
    task_id: str


def select(db: Connection, condition: str, *parameters: object) -> list[Followed]:
    with db.records(f"SELECT {', '.join(Followed._fields)} FROM pull_requests WHERE {condition}", parameters) as rows:
        return [
            Followed(**row | {name: json.loads(row[name] or "null") for name in ("snapshot", "told")}) for row in rows
        ]


def find(db: Connection, task_id: str) -> Followed | None:
    return next(iter(select(db, "task_id = ?", task_id)), None)


def forges(db: Connection) -> dict[str, ForgeSettings]:
    return {project.slug: forge for project in _with_a_forge(db) if (forge := project.delivery["forge"])}


def versions(db: Connection, project: str) -> dict[str, tuple[Any, ...]]:
    """By task: its repository, and then whatever on the board's side calls for another look when it changes."""
    sql = """SELECT p.task_id, p.repo, revision, stage, head, is_with_forge, retry_at IS NULL FROM pull_requests AS p
             JOIN tasks ON id = p.task_id LEFT JOIN changes USING (task_id) WHERE p.project = ? AND is_followed"""
    return {task_id: tuple(rest) for task_id, *rest in db.execute(sql, (project,))}


def merge_method(db: Connection, task_id: str) -> str:
    (followed,) = select(db, "task_id = ?", task_id)
    return areas.get(db, followed.project).project.delivery["merge_method"]


def note(db: Connection, followed: Followed, **columns: Any) -> Followed:
    if differing := {name: value for name, value in columns.items() if value != getattr(followed, name)}:
        as_json = {name: json.dumps(differing[name]) for name in ("snapshot", "told") if name in differing}
        db.update("pull_requests", "task_id = ?", (followed.task_id,), **differing | as_json)
        publish(db, PullRequestUpdated(followed.task_id))
    return followed._replace(**columns)


def mark_told(db: Connection, followed: Followed, *keys: str) -> Followed:
    return note(db, followed, told=list(dict.fromkeys([*followed.told, *keys]))[-KEYS_KEPT:])


def note_opened(db: Connection, task_id: str, number: int, described: str, now: float) -> None:
    for followed in select(db, "task_id = ? AND is_own", task_id):
        note(db, followed, number=number, described=described, changed_at=now)


def note_problem(db: Connection, task_id: str, problem: str, now: float) -> None:
    for followed in select(db, "task_id = ? AND problem IS NOT ?", task_id, problem):
        note(db, followed, problem=problem, changed_at=now)


def hand_over(db: Connection, change: Change, project: Project, now: float) -> None:
    """A step has pushed the change, and the forge takes it from here."""
    followed, repo = find(db, change.task_id), git_urls.full_name(project.urls[0])
    if not (followed and followed.is_own and followed.repo == repo):
        followed = _start(db, change.task_id, project, repo, now, is_own=True)
    mark_told(db, note(db, followed, is_followed=True, changed_at=now), f"head {change.head}")
    changes.note(db, change, is_with_forge=True)


def follow_task(db: Connection, event: TaskChanged) -> None:
    act, before, task, kind = event
    followed = find(db, task.id) if task.pr_url or task.change or (before and before.pr_url) else None
    is_sent_on = before and before.status == "blocked" != task.status and act.actor.handle != before.assignee
    has_ended = followed and followed.snapshot and followed.snapshot["state"] != "open"
    if followed and task.status in ENDED:
        note(db, followed, is_followed=False)
    elif followed and has_ended and (kind == "reopen" or is_sent_on):
        # A person wants more done, so that one is history, and the next submit opens another.
        afresh = {"number": None, "former": followed.number, "snapshot": None} if followed.is_own else {}
        note(db, followed, is_followed=False, **afresh)
    elif followed and (kind == "reopen" or is_sent_on):
        note(db, followed, is_followed=True, rounds=0)
    if task.pr_url != (before and before.pr_url) and not (followed and followed.is_own):
        _follow_link(db, task, act.now)


def follow_settings(db: Connection, event: DeliveryConfigured) -> None:
    project = areas.get(db, event.project).project
    names = set(map(git_urls.full_name, project.urls)) if project.delivery["forge"] else set()
    for followed in select(db, "project = ? AND is_followed", project.slug):
        if followed.repo not in names:
            _forget(db, followed.task_id)
    unfollowed = f"pr_url IS NOT NULL AND status NOT IN {ENDED} AND id NOT IN (SELECT task_id FROM pull_requests)"
    for task in records.select(db, unfollowed) if names else ():
        _follow_link(db, task, event.now)


def _follow_link(db: Connection, task: Task, now: float) -> None:
    """A task in no project counts as of the one that has the repository."""
    _forget(db, task.id)
    if not task.pr_url or task.status in ENDED or task.run_id:
        return
    area = areas.of_channel(db, task.channel) if task.channel else None
    for project in [area.project] if area else _with_a_forge(db):
        forge = project.delivery["forge"]
        if found := forge and forge_settings.repo_of(forge, project.urls, task.pr_url):
            note(db, _start(db, task.id, project, found[0], now, is_own=False), number=found[1])
            return


def _with_a_forge(db: Connection) -> list[Project]:
    slugs = db.column("SELECT slug FROM projects WHERE json_extract(delivery, '$.forge') IS NOT NULL ORDER BY id")
    return [project for slug in slugs if not (project := areas.get(db, slug).project).archived]


def _start(db: Connection, task_id: str, project: Project, repo: str, now: float, *, is_own: bool) -> Followed:
    _forget(db, task_id)
    db.insert("pull_requests", task_id=task_id, project=project.slug, repo=repo, is_own=is_own, changed_at=now)
    publish(db, PullRequestUpdated(task_id))
    return select(db, "task_id = ?", task_id)[0]


def _forget(db: Connection, task_id: str) -> None:
    db.execute("DELETE FROM pull_requests WHERE task_id = ?", (task_id,))
