"""Which pull requests are followed: each change's own, and those that a task's `pr_url` links to."""

import json
from typing import Any, NamedTuple

from botboard.core import git_urls
from botboard.core import pull_requests as snapshots
from botboard.core.pull_requests import Snapshot
from botboard.store.base import HUMAN, Act, Connection, publish
from botboard.store.delivery import changes
from botboard.store.delivery.changes import Change
from botboard.store.projects import areas, forge_settings
from botboard.store.projects.areas import Project
from botboard.store.projects.forge_settings import ForgeSettings
from botboard.store.projects.setup import DeliveryConfigured
from botboard.store.tasks import lifecycle, records
from botboard.store.tasks.model import ENDED, Task
from botboard.store.tasks.records import TaskChanged

KEYS_KEPT = 200


class Followed(NamedTuple):
    """A row of `pull_requests`, which schema.sql explains."""

    task_id: str
    project: str
    forge: str
    repo: str
    is_own: bool
    is_followed: bool
    number: int | None
    base: str | None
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


def first_repo(db: Connection, project: str) -> str:
    return git_urls.full_name(areas.get(db, project).project.urls[0])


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


def note_opened(db: Connection, task_id: str, number: int, base: str, described: str, now: float) -> None:
    for followed in select(db, "task_id = ? AND is_own", task_id):
        note(db, followed, number=number, base=base, described=described, changed_at=now)


def note_problem(db: Connection, task_id: str, problem: str, now: float) -> None:
    for followed in select(db, "task_id = ? AND problem IS NOT ?", task_id, problem):
        note(db, followed, problem=problem, changed_at=now)


def hand_over(act: Act, change: Change, project: Project) -> None:
    """A step has pushed the change, and the forge takes it from here."""
    db, followed = act.db, find(act.db, change.task_id)
    linked = followed.snapshot if followed and not followed.is_own else None
    if linked and linked["state"] == "open" and linked["branch"] != changes.branch_of(change.task_id):
        why = "It links to an open pull request of another branch. To get one of its own, take the link off."
        lifecycle.set_status(act, records.get(db, change.task_id), "blocked", why)
        return
    if not (followed and followed.is_own):
        followed = _start(db, change.task_id, project, first_repo(db, project.slug), act.now, is_own=True)
    mark_told(db, note(db, followed, is_followed=True, changed_at=act.now), f"head {change.head}")
    changes.note(db, change, is_with_forge=True)


def spend_approvals(db: Connection, task_id: str) -> None:
    """They were given before a reviewer sent it back."""
    if (followed := find(db, task_id)) and followed.snapshot:
        mark_told(db, followed, *snapshots.approvals(followed.snapshot))


def replace(db: Connection, followed: Followed) -> None:
    """An own one that has ended, so that the next submit opens another."""
    note(db, followed, number=None, former=followed.number, snapshot=None)


def follow_task(db: Connection, event: TaskChanged) -> None:
    act, before, task, kind = event
    followed = find(db, task.id) if task.pr_url or task.change or (before and before.pr_url) else None
    is_sent_on = before and before.status == "blocked" != task.status and act.actor.kind == HUMAN
    if followed and task.status in ENDED:
        note(db, followed, is_followed=False)
    elif followed and kind == "reopen" and followed.snapshot and followed.snapshot["state"] == "merged":
        if followed.is_own:
            replace(db, followed)
    elif followed and (kind == "reopen" or is_sent_on):
        is_closed = followed.snapshot and followed.snapshot["state"] != "open"
        mark_told(
            db, note(db, followed, is_followed=True, rounds=0), *([f"replace {followed.number}"] if is_closed else [])
        )
    if task.pr_url != (before and before.pr_url) and not (followed and followed.is_own):
        _follow_link(db, task, act.now)


def follow_settings(db: Connection, event: DeliveryConfigured) -> None:
    project = areas.get(db, event.project).project
    forge = project.delivery["forge"]
    names = list(map(git_urls.full_name, project.urls)) if forge else []
    for followed in select(
        db, f"project = ? AND task_id IN (SELECT id FROM tasks WHERE status NOT IN {ENDED})", project.slug
    ):
        if (
            not forge
            or followed.forge != forge["url"]
            or followed.repo not in (names[:1] if followed.is_own else names)
        ):
            _forget(db, followed.task_id)
            if (change := changes.find(db, followed.task_id)) and change.is_with_forge:
                changes.apply(db, change, changes.Transition.CHECK_AGAIN, event.now)
    unfollowed = f"pr_url IS NOT NULL AND status NOT IN {ENDED} AND id NOT IN (SELECT task_id FROM pull_requests)"
    for task in records.select(db, unfollowed) if names else ():
        _follow_link(db, task, event.now)


def _follow_link(db: Connection, task: Task, now: float) -> None:
    """A task in no project counts as of the one that has the repository."""
    _forget(db, task.id)
    if not task.pr_url or task.status in ENDED or task.run_id or task.change.get("stage") in changes.MOVING:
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
    forge = project.delivery["forge"]
    assert forge
    db.insert(
        "pull_requests",
        task_id=task_id,
        project=project.slug,
        forge=forge["url"],
        repo=repo,
        is_own=is_own,
        changed_at=now,
    )
    publish(db, PullRequestUpdated(task_id))
    return select(db, "task_id = ?", task_id)[0]


def _forget(db: Connection, task_id: str) -> None:
    db.execute("DELETE FROM pull_requests WHERE task_id = ?", (task_id,))
