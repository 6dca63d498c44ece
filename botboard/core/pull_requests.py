"""What a forge says of a pull request, in the same words for every forge."""

from typing import Literal, TypedDict

Result = Literal["pending", "passed", "failed"]


class ForgeCheck(TypedDict):
    name: str
    result: Result
    url: str | None
    summary: str


class ForgeReview(TypedDict):
    id: int
    reviewer: str
    verdict: Literal["approve", "return"]
    head: str | None
    # Only then does it count.
    can_write: bool


class Snapshot(TypedDict):
    number: int
    url: str
    state: Literal["open", "closed", "merged"]
    is_draft: bool
    branch: str
    base: str
    head: str
    # Null while the forge is working it out.
    mergeable: bool | None
    merged_commit: str | None
    # Of its head.
    checks: list[ForgeCheck]
    # Those that stand: each reviewer's approval, or their requests for changes since their last approval.
    reviews: list[ForgeReview]


def result_of_checks(snapshot: Snapshot) -> Result | None:
    """None if there are no checks yet."""
    results = {check["result"] for check in snapshot["checks"]}
    worst_first: tuple[Result, ...] = ("failed", "pending", "passed")
    return next((result for result in worst_first if result in results), None)


def requests_for_changes(snapshot: Snapshot) -> list[ForgeReview]:
    return [own for own in snapshot["reviews"] if own["can_write"] and own["verdict"] == "return"]


def approvals(snapshot: Snapshot) -> set[str]:
    """Of its head, each as a key."""
    counting = (own for own in snapshot["reviews"] if own["can_write"] and own["head"] == snapshot["head"])
    return {f"approval {own['id']}" for own in counting if own["verdict"] == "approve"}


def is_head_refused(snapshot: Snapshot) -> bool:
    return any(own["head"] == snapshot["head"] for own in requests_for_changes(snapshot))


def objections(snapshot: Snapshot) -> dict[str, Literal["check", "conflict"] | ForgeReview]:
    """What its author has to mend, each under a key by which they are told of it once."""
    found: dict[str, Literal["check", "conflict"] | ForgeReview] = {}
    if result_of_checks(snapshot) == "failed":
        found[f"check {snapshot['head']}"] = "check"
    if snapshot["mergeable"] is False:
        found[f"conflict {snapshot['head']}"] = "conflict"
    return found | {f"review {own['id']}": own for own in requests_for_changes(snapshot)}
