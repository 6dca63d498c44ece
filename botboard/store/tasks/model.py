"""A task, the transitions between its statuses, and its JSON form."""

from enum import Enum
from typing import Any, Literal, NamedTuple, TypedDict, cast, get_args

from botboard.core.clock import HOUR, with_times

Status = Literal["open", "assigned", "in_progress", "blocked", "review", "done", "cancelled"]

STATUSES: tuple[Status, ...] = get_args(Status)
UNCLAIMED = ("open", "assigned")
ACTIVE = ("in_progress", "blocked", "review")
ENDED = ("done", "cancelled")
HELD = ("assigned", *ACTIVE)
DEFAULT_TTL = 2 * HOUR


class Transition(Enum):
    """Its kind in the task's history, the statuses that it may start from, and the one that it leads to."""

    ASSIGN = "assign", UNCLAIMED, "assigned"
    CLAIM = "claim", UNCLAIMED, "in_progress"
    RECLAIM = "reclaim", ACTIVE, "in_progress"
    HAND_OFF = "handoff", ACTIVE, "assigned"
    RELEASE = "release", HELD, "open"
    RETRY = "retry", HELD, "open"
    RESUME = "update", ("blocked", "review"), "in_progress"
    BLOCK = "update", ("in_progress", "review"), "blocked"
    SUBMIT = "update", ("in_progress", "blocked"), "review"
    FINISH = "update", ("in_progress", "review"), "done"
    CANCEL = "update", ("open", *HELD), "cancelled"
    REOPEN = "reopen", ENDED, "open"
    # The remote has it, whatever was decided while it was being pushed.
    MERGE = "update", ("open", "cancelled", *HELD), "done"
    # workboard needs no claim first.
    BLOCK_UNCLAIMED = "update", UNCLAIMED, "blocked"
    FINISH_UNCLAIMED = "update", UNCLAIMED, "done"

    def __init__(self, kind: str, sources: tuple[Status, ...], target: Status) -> None:
        self.kind, self.sources, self.target = kind, sources, target


# What `update` does for each status. Claiming, assigning and releasing are verbs of their own.
UPDATES = {
    own.target: own
    for own in (Transition.RESUME, Transition.BLOCK, Transition.SUBMIT, Transition.FINISH, Transition.CANCEL)
}
SETTABLE = {status: tuple(own.target for own in UPDATES.values() if status in own.sources) for status in STATUSES}


class ChangeJson(TypedDict):
    branch: str
    head: str | None
    stage: Literal["building", "checking", "reviewing", "merging", "merged"]
    merged_commit: str | None


class TaskJson(TypedDict):
    id: str
    title: str
    description: str
    priority: int
    repo: str | None
    labels: list[str]
    issue_url: str | None
    pr_url: str | None
    status: Status
    assignee_id: str | None
    assigner_id: str | None
    claimed_at: str | None
    claim_expires_at: str | None
    claim_expired: bool
    revision: int
    created_at: str
    updated_at: str
    created_by: str
    thread_id: int | None
    channel: str | None
    depends_on: list[str]
    ready: bool
    run_id: str | None
    model: str | None
    effort: str | None
    parent: str | None
    # For its children, a prerequisite or a reservation.
    waiting: bool
    change: ChangeJson | None
    needs: list[str]
    memory_mb: int | None


class Task(NamedTuple):
    """A row of `tasks`, which schema.sql explains."""

    id: str
    title: str
    created_by: str
    created_at: float
    updated_at: float
    number: int | None = None
    description: str = ""
    priority: int = 3
    repo: str | None = None
    labels: tuple[str, ...] = ()
    issue_url: str | None = None
    pr_url: str | None = None
    channel: str | None = None
    thread_id: int | None = None
    depends_on: tuple[str, ...] = ()
    unmet: int = 0
    status: Status = "open"
    assignee: str | None = None
    assigner: str | None = None
    claimed_at: float | None = None
    claim_expires_at: float | None = None
    revision: int = 1
    run_id: str | None = None
    name: str | None = None
    contract: dict[str, Any] = {}
    result: dict[str, Any] = {}
    stale_at: float | None = None
    finished_at: float | None = None
    is_hidden: bool = False
    ttl: float | None = None
    model: str | None = None
    effort: str | None = None
    parent: str | None = None
    origin: int | None = None
    is_waiting: bool = False
    change: dict[str, Any] = {}
    needs: tuple[str, ...] = ()
    memory_mb: int | None = None

    @property
    def is_ready(self) -> bool:
        return self.status == "open" and not self.unmet and not self.is_waiting

    @property
    def is_lease_still(self) -> bool:
        """Its owner has nothing to do on it for now."""
        return bool(self.is_waiting or (self.status == "review" and self.change))

    def is_expired(self, now: float) -> bool:
        return self.status in ACTIVE and not self.is_lease_still and (self.claim_expires_at or 0) <= now

    def json(self, now: float) -> TaskJson:
        fields = with_times(self._asdict(), "claimed_at", "claim_expires_at", "created_at", "updated_at") | {
            "assignee_id": self.assignee,
            "assigner_id": self.assigner,
            "claim_expired": self.is_expired(now),
            "ready": self.is_ready,
            "waiting": bool(self.is_waiting),
            "change": self.change or None,
            "labels": list(self.labels),
            "needs": list(self.needs),
            "depends_on": list(self.depends_on),
        }
        return cast(TaskJson, {key: fields[key] for key in TaskJson.__annotations__})
