"""How a task and its change keep step: `review` and `done` submit it, and nothing else leads to `done`."""

from botboard.core.errors import Conflict
from botboard.store.base import Act, Connection
from botboard.store.delivery import changes, pull_requests
from botboard.store.delivery.changes import MOVING, Change, Transition
from botboard.store.tasks import guards, lifecycle, notices, records
from botboard.store.tasks.model import ENDED, Status, Task
from botboard.store.tasks.records import Changed, TaskChanged
from botboard.store.wakes import turns


def deliver(db: Connection, act: Act, task: Task, status: Status, body: str) -> Changed | None:
    """A run that is still going may have commits that the board knows nothing of, so its `done` has to wait."""
    project, change = changes.delivering_project(db, task), changes.find(db, task.id)
    if project is None:
        return None
    if task.status == "review" and change and change.stage in MOVING:
        raise guards.refusal(act, task, f"its change is {change.stage}, and it becomes done by itself once merged")
    if (status == "done" or pull_requests.find(db, task.id)) and not (change and (change.head or change.holder)):
        return None
    change = changes.add_author(db, change or changes.begin(db, task, project, act.now), act.actor.handle)
    changes.apply(db, change, Transition.SUBMIT, act.now, says_done=status == "done")
    return lifecycle.set_status(act, task, "review", body, notices.pass_mentions_on(act, task, body))


def follow_task(db: Connection, event: TaskChanged) -> None:
    act, before, task, kind = event
    if before is None or (before.status == task.status and kind != "reclaim"):
        return
    change, project = changes.find(db, task.id), changes.delivering_project(db, task)
    if (
        project
        and kind in ("claim", "reclaim")
        and any(turn.agent_id == act.actor.id for turn in turns.on_thread(db, task.thread_id))
    ):
        change = changes.note(db, changes.begin(db, task, project, act.now), holder=act.actor.id)
    if change is None:
        return
    if project and task.status == "done" and change.stage != "merged" and (change.head or change.holder):
        raise Conflict(f"The task {task.id} has a change that is not merged, and becomes done only by that.")
    if change.stage in MOVING and task.status != "review":
        change = changes.apply(db, change, Transition.SEND_BACK, act.now)
        end_turns_on(act, task, f"{act.actor.handle} took the task {task.id} out of review")
    if kind == "reopen" and change.stage == "merged":
        changes.apply(db, change, Transition.REOPEN, act.now, head=None, merged_commit=None, rounds=0, authors="[]")
    elif before.status == "blocked" and task.status != "review":
        changes.note(db, change, rounds=0 if act.actor.handle != task.assignee else change.rounds)
    if task.status in ENDED and not change.head:
        changes.drop(db, change)


def end_turns_on(act: Act, task: Task, why: str) -> None:
    """Its steps and reviews, which are of a head or a stage that no longer counts."""
    for turn in turns.on_thread(act.db, task.thread_id):
        if (turn.is_step or turn.cause == "review") and turn.agent_id != act.actor.id:
            turns.cut(act.db, turn, "called_off", why, act.now)


def finish_without_code(act: Act, task: Task, change: Change) -> None:
    """`act` is its owner's, who has called it done."""
    changes.drop(act.db, change)
    lifecycle.set_status(act, records.get(act.db, task.id), "done", records.last_note(act.db, task, task.assignee))
