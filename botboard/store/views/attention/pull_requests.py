"""Forges that cannot be used, and pull requests that will not go on by themselves."""

from collections.abc import Iterator

from botboard.core import pull_requests as snapshots
from botboard.core.clock import HOUR, MINUTE
from botboard.store.base import Connection
from botboard.store.delivery import changes, forge_news, forge_troubles, pull_requests
from botboard.store.delivery.changes import MAX_TRIES
from botboard.store.delivery.pull_requests import Followed
from botboard.store.projects import areas
from botboard.store.tasks import records
from botboard.store.views.attention.items import MAX_OF_A_KIND, Item, make

SILENT_SECONDS = 15 * MINUTE
PENDING_SECONDS = 2 * HOUR


def listed(db: Connection, now: float) -> Iterator[Item]:
    troubles = forge_troubles.listed(db)
    forges = pull_requests.forges(db) if troubles else {}
    first_of_each = {(forges[own]["url"], forges[own]["secret"]): own for own in reversed(troubles) if own in forges}
    for (url, _), project in first_of_each.items():
        problem, since = troubles[project]
        advice = f"{problem} It is tried again by itself, and its pull requests wait."
        yield make("forge", project, f"The forge {url} cannot be used.", advice, since=since)
    said: set[tuple[str, str | None]] = set()
    for followed in pull_requests.select(db, f"is_followed ORDER BY changed_at LIMIT {5 * MAX_OF_A_KIND}"):
        # A permission that the token lacks is the same problem for each of them.
        is_said = followed.project in troubles or (followed.project, followed.problem) in said
        said |= {(followed.project, followed.problem)} if followed.problem else set()
        if not is_said and (why := _hindrance(db, followed, now)):
            task = records.get(db, followed.task_id)
            text, verbs = f"A pull request waits: {task.title}", ["return"] if task.status == "review" else []
            yield make("pull_request", task.id, text, why, verbs=verbs, revision=task.revision, url=task.pr_url)


def _hindrance(db: Connection, followed: Followed, now: float) -> str | None:
    change, seen, quiet = changes.find(db, followed.task_id), followed.snapshot, now - followed.changed_at
    if followed.problem:
        return followed.problem
    if seen and seen["state"] == "closed" and records.get(db, followed.task_id).status in ("open", "assigned"):
        return "It was closed, and not merged. Cancel the task, or take the link off."
    if not (followed.is_own and change and change.is_with_forge and seen and change.stage != "reviewing"):
        return None
    project, result = areas.get(db, followed.project).project, snapshots.result_of_checks(seen)
    if not project.delivers:
        return None
    if seen["head"] != change.head:
        return "The forge shows another commit than the one that was pushed." if quiet > SILENT_SECONDS else None
    if result == "failed" or seen["mergeable"] is False:
        is_told = set(snapshots.objections(seen)) <= set(followed.told)
        return "Its author submitted the same commit again. Run the check again, or send it back." if is_told else None
    if not forge_news.has_passed(seen, project):
        if result:
            return "A check has not finished for two hours." if quiet > PENDING_SECONDS else None
        return "No check has reported. If there is no CI, turn off `wait_for_ci`." if quiet > SILENT_SECONDS else None
    if change.stage != "merging" and not snapshots.is_head_refused(seen):
        return None
    if forge_news.is_astray(followed, seen):
        return f"It is aimed at another branch. Set its base back to {followed.base}."
    if asking := sorted({own["reviewer"] for own in snapshots.requests_for_changes(seen)}):
        return f"{', '.join(asking[:5])} asked for changes, and has to look again."
    if seen["is_draft"]:
        return "It is a draft. Mark it as ready."
    if not project.delivery["auto_merge"]:
        return "The board leaves merging to you. The forge may want an approval of its own first."
    if seen["mergeable"] is None and quiet > SILENT_SECONDS:
        return "The forge has not said whether it can be merged."
    return change.problem if change.tries >= MAX_TRIES else None
