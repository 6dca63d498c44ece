"""A task's pull request as it was last seen, for its current head alone."""

from typing import Literal, TypedDict

from botboard.core import pull_requests as snapshots
from botboard.core.clock import iso
from botboard.core.errors import NotFound
from botboard.core.pull_requests import ForgeCheck, ForgeReview, Result
from botboard.store.base import Connection
from botboard.store.delivery import changes, forge_troubles, pull_requests
from botboard.store.projects import areas
from botboard.store.tasks import records


class PullRequest(TypedDict):
    url: str | None
    # `unknown` until the forge has shown the current head.
    state: Literal["unknown", "open", "closed", "merged"]
    is_draft: bool
    head: str | None
    mergeable: bool | None
    # Null if there are no checks yet.
    result: Result | None
    # The worst first.
    checks: list[ForgeCheck]
    checks_total: int
    reviews: list[ForgeReview]
    changed_at: str
    # Why this may be out of date.
    problem: str | None


def find(db: Connection, task_id: str, most: int) -> PullRequest | None:
    followed, change = pull_requests.find(db, task_id), changes.find(db, task_id)
    if not followed or not (followed.is_followed or followed.snapshot):
        return None
    seen, trouble = followed.snapshot, forge_troubles.listed(db).get(followed.project)
    if seen and seen["state"] == "open" and followed.is_own and change and change.head != seen["head"]:
        seen = None
    forge = areas.get(db, followed.project).project.delivery["forge"]
    origin = "/".join(forge["url"].split("/")[:3]) if forge else ""
    checks = (
        sorted(seen["checks"], key=lambda own: ("failed", "pending", "passed").index(own["result"])) if seen else []
    )
    reviews = (
        [own for own in seen["reviews"] if own["verdict"] == "return" or own["head"] == seen["head"]] if seen else []
    )
    return {
        "url": records.get(db, task_id).pr_url if followed.number else None,
        "state": seen["state"] if seen else "unknown",
        "is_draft": bool(seen and seen["is_draft"]),
        "head": seen["head"] if seen else None,
        "mergeable": seen["mergeable"] if seen else None,
        "result": snapshots.result_of_checks(seen) if seen else None,
        "checks": [
            {**own, "url": origin + url} if (url := own["url"] or "")[:1] == "/" else own for own in checks[:most]
        ],
        "checks_total": len(checks),
        "reviews": sorted(reviews, key=lambda own: not own["can_write"])[:most],
        "changed_at": iso(int(followed.changed_at)),
        "problem": followed.problem or (trouble[0] if trouble and followed.is_followed else None),
    }


def get(db: Connection, task_id: str, most: int) -> PullRequest:
    found = find(db, records.get(db, task_id).id, most)
    if found is None:
        raise NotFound(f"The task {task_id} has no pull request that the board follows.")
    return found
