"""A change is a task's branch on its way to the base. Its stage changes only in `apply`."""

import json
import math
from enum import Enum
from typing import Literal, NamedTuple, cast

from botboard.core.delivery import BRANCH_PREFIX
from botboard.core.errors import Conflict
from botboard.store.base import Connection, publish
from botboard.store.projects import areas
from botboard.store.projects.areas import Project
from botboard.store.tasks import records
from botboard.store.tasks.model import ChangeJson, Task
from botboard.store.wakes import standbys
from botboard.store.wakes.standbys import Standby

Stage = Literal["building", "checking", "reviewing", "merging", "merged"]
MOVING: tuple[Stage, ...] = ("checking", "reviewing", "merging")
# As `retry_at`: it waits until a person asks for another try.
NEVER = math.inf
# After this many turns in a stage that came to nothing, a person hears of it.
MAX_TRIES = 3
RED_BASE = "The base fails the check by itself, so this waits for it."


class Transition(Enum):
    """The stages that it may start from, and the one that it leads to."""

    SUBMIT = ("building",), "checking"
    CHECK_AGAIN = MOVING, "checking"
    ASK_FOR_REVIEW = ("checking", "merging"), "reviewing"
    QUEUE = ("checking", "reviewing"), "merging"
    SEND_BACK = MOVING, "building"
    MERGE = ("building", *MOVING), "merged"
    REOPEN = ("merged",), "building"


class Change(NamedTuple):
    """A row of `changes`, which schema.sql explains."""

    task_id: str
    project: str
    stage: Stage
    since: float
    head: str | None
    merged_commit: str | None
    holder: int | None
    authors: list[str]
    says_done: bool
    rounds: int
    tries: int
    retry_at: float | None
    last_bot: int | None
    problem: str | None
    passed_tree: str | None
    is_with_forge: bool
    approved_on_forge: str | None
    is_confined: bool

    def may_be_run_by(self, bot: Standby) -> bool:
        """A check, a merge and a review each run the branch's code, and what a sandbox wrote stays in sandboxes."""
        return bool(bot.is_confined or not self.is_confined)


_IS_DUE = f"stage IN {MOVING} AND coalesce(retry_at, 0) <= ?"
_APPROVALS = """reviews WHERE task_id = {task} AND head = {head} AND verdict = 'approve' AND message_id > (
    SELECT coalesce(max(message_id), 0) FROM reviews WHERE task_id = {task} AND verdict = 'return')"""


class ChangeUpdated(NamedTuple):
    task_id: str


def branch_of(task_id: str) -> str:
    return BRANCH_PREFIX + task_id


def select(db: Connection, condition: str, *parameters: object) -> list[Change]:
    with db.records(f"SELECT {', '.join(Change._fields)} FROM changes WHERE {condition}", parameters) as rows:
        return [Change(**row | {"authors": json.loads(row["authors"])}) for row in rows]


def find(db: Connection, task_id: str) -> Change | None:
    return next(iter(select(db, "task_id = ?", task_id)), None)


def moving(db: Connection) -> list[Change]:
    """In the order in which they reached their stage."""
    return select(db, f"stage IN {MOVING} ORDER BY since")


def due_for_a_step(db: Connection, now: float) -> list[Change]:
    return select(db, f"{_IS_DUE} AND stage != 'reviewing' AND NOT is_with_forge ORDER BY since", now)


def maybe_for_a_bots_review(db: Connection, now: float) -> list[Change]:
    """Without those that plainly wait for a person, which may lie for weeks. `awaited` has the last word."""
    only_people = """SELECT 1 FROM tasks AS t CROSS JOIN channels AS c ON c.slug = t.channel
                     CROSS JOIN projects AS p ON p.slug = c.project
                     WHERE t.id = changes.task_id AND json_extract(delivery, '$.review') = 'human'"""
    by_a_bot = f"SELECT 1 FROM {_APPROVALS.format(task='changes.task_id', head='changes.head')} AND NOT is_human"
    waiting = f"{_IS_DUE} AND stage = 'reviewing' AND NOT EXISTS ({only_people}) AND NOT EXISTS ({by_a_bot})"
    return select(db, f"{waiting} ORDER BY since", now)


def delivering_project(db: Connection, task: Task) -> Project | None:
    return _delivering(db, task.channel) if task.channel and not task.run_id else None


def _delivering(db: Connection, channel: str) -> Project | None:
    area = areas.of_channel(db, channel)
    return area.project if area and area.project.delivers and not area.subject.archived else None


def begin(db: Connection, task: Task, project: Project, now: float) -> Change:
    """The task's change, which is made if it has none."""
    sql = "INSERT OR IGNORE INTO changes (task_id, project, stage, since) VALUES (?, ?, 'building', ?)"
    db.execute(sql, (task.id, project.slug, now))
    return _shown(db, task.id)


def note(db: Connection, change: Change, **columns: object) -> Change:
    assert "stage" not in columns
    db.update("changes", "task_id = ?", (change.task_id,), **columns)
    return _shown(db, change.task_id)


def add_author(db: Connection, change: Change, handle: str, *, is_passing_on: bool = False) -> Change:
    """One who only passes the task on may never have looked at it, and so does not vouch for a confined bot's code."""
    bot = standbys.named(db, handle)
    is_confined = (bot.is_confined or (is_passing_on and change.is_confined)) if bot else change.is_confined
    return note(db, change, authors=json.dumps(sorted({*change.authors, handle})), is_confined=is_confined)


def apply(db: Connection, change: Change, transition: Transition, now: float, **columns: object) -> Change:
    sources, target = transition.value
    if change.stage not in sources:
        raise Conflict(f"The change of {change.task_id} is {change.stage}, and cannot become {target} in this way.")
    afresh: dict[str, object] = {
        "since": now,
        "tries": 0,
        "retry_at": None,
        "last_bot": None,
        "problem": None,
        "passed_tree": None,
    }
    afresh |= {} if target in ("reviewing", "merging") else {"is_with_forge": False}
    db.update("changes", "task_id = ?", (change.task_id,), stage=target, **afresh | columns)
    return _shown(db, change.task_id)


def drop(db: Connection, change: Change) -> None:
    """For work that turns out to change no code."""
    db.execute("DELETE FROM changes WHERE task_id = ?", (change.task_id,))
    records.show_change(db, change.task_id, None)
    publish(db, ChangeUpdated(change.task_id))


def approvals(db: Connection, change: Change) -> set[Literal["bot", "human"]]:
    """Of its head, since it last went back."""
    sql = f"SELECT is_human FROM {_APPROVALS.format(task='?1', head='?2')}"
    on_forge = [True] if change.is_with_forge and change.approved_on_forge == change.head else []
    return {"human" if is_human else "bot" for is_human in [*on_forge, *db.column(sql, (change.task_id, change.head))]}


def awaited(db: Connection, change: Change, project: Project) -> Literal["bot", "human"] | None:
    """Whose approval it needs next. A person's stands in for a bot's, unless the project wants both."""
    given, rule = approvals(db, change), project.delivery["review"]
    if (rule == "both" and "bot" not in given) or (rule == "bot" and not given):
        return "bot"
    return "human" if rule in ("human", "both") and "human" not in given else None


def in_hand(db: Connection) -> list[Change]:
    """Those that steps and bots are seeing to, so that no person has to, in the order of reaching their stage."""
    places = dict(
        db.execute(
            f"""SELECT id, channel FROM changes INDEXED BY moving_changes CROSS JOIN tasks ON id = task_id
                WHERE stage IN {MOVING} AND channel IS NOT NULL AND run_id IS NULL"""
        ).fetchall()
    )
    projects = {channel: _delivering(db, channel) for channel in set(places.values())}
    found = ((change, projects.get(places.get(change.task_id))) for change in moving(db))
    return [change for change, project in found if project and _is_in_hand(db, change, project)]


def _is_in_hand(db: Connection, change: Change, project: Project) -> bool:
    return change.stage != "reviewing" or (awaited(db, change, project) == "bot" and change.retry_at != NEVER)


def _shown(db: Connection, task_id: str) -> Change:
    (change,) = select(db, "task_id = ?", task_id)
    shown = {"branch": branch_of(task_id), "head": change.head, "stage": change.stage}
    records.show_change(db, task_id, cast(ChangeJson, shown | {"merged_commit": change.merged_commit}))
    publish(db, ChangeUpdated(task_id))
    return change
