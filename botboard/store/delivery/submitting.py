"""How a task and its change keep step: `review` and `done` submit it, and nothing else leads to `done`."""

from botboard.core.errors import Conflict
from botboard.store.base import HUMAN, Act, Connection
from botboard.store.delivery import changes, pull_requests
from botboard.store.delivery.changes import MOVING, Change, Transition
from botboard.store.messages.posting import MessagePosted
from botboard.store.projects.archiving import Unarchived
from botboard.store.projects.areas import Project
from botboard.store.projects.setup import DeliveryConfigured
from botboard.store.tasks import guards, lifecycle, notices, records, subtasks
from botboard.store.tasks.model import ENDED, Status, Task
from botboard.store.tasks.records import Changed, TaskChanged
from botboard.store.wakes import turns


def deliver(db: Connection, act: Act, task: Task, status: Status, body: str) -> Changed | None:
    """A run that is still going may have commits that the board knows nothing of, so its `done` has to wait."""
    project, change = changes.delivering_project(db, task), changes.find(db, task.id)
    if project is None:
        return None
    if (turn := turns.running(db, act.actor.id)) and turn not in turns.on_thread(db, task.thread_id):
        raise guards.refusal(act, task, "this turn is in another workspace; end it, and the task is brought to you")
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
    is_answer = task.status == "done" and not (task.parent or task.origin or task.run_id or (change and change.head))
    if is_answer and act.actor.handle == task.assignee and (project or subtasks.children(db, task)):
        notices.report_result(act, task)
    if change is None:
        return
    _refuse_a_way_round(act, before, task, change, project)
    if before.assignee and before.assignee != task.assignee and (change.holder or kind == "handoff"):
        change = changes.add_author(db, change, before.assignee, is_passing_on=True)
    if change.stage in MOVING and task.status != "review":
        change = changes.apply(db, change, Transition.SEND_BACK, act.now)
        end_turns_on(act, task, f"{act.actor.handle} took the task {task.id} out of review")
    if kind == "reopen" and change.stage == "merged":
        changes.apply(db, change, Transition.REOPEN, act.now, head=None, merged_commit=None, rounds=0, authors="[]")
    elif before.status == "blocked" and act.actor.kind == HUMAN:
        changes.note(db, change, rounds=0)
    if task.status in ENDED and not change.head:
        changes.drop(db, change)


def hear_person(db: Connection, event: MessagePosted) -> None:
    """Their word in its thread starts the rounds afresh, as sending it back does."""
    if event.thread and event.is_typed and event.act.actor.kind == HUMAN:
        for change in changes.select(
            db, "task_id = (SELECT id FROM tasks WHERE thread_id = ?) AND rounds", event.thread.id
        ):
            changes.note(db, change, rounds=0)


def resume(db: Connection, event: DeliveryConfigured | Unarchived) -> None:
    """What was submitted while delivery was off, or the project archived."""
    in_review = "task_id IN (SELECT id FROM tasks WHERE status = 'review') AND stage = 'building' AND +project = ?"
    for change in changes.select(db, in_review, event.project):
        if changes.delivering_project(db, records.get(db, change.task_id)):
            changes.apply(db, change, Transition.SUBMIT, event.now)


def note_head(act: Act, task: Task, change: Change, head: str | None) -> Change:
    """Another head under review is a revision, so that a verdict on the one before is refused."""
    if change.head not in (None, head) and change.stage in MOVING:
        records.change(act, task, "push")
    return changes.note(act.db, change, head=head)


def _refuse_a_way_round(act: Act, before: Task, task: Task, change: Change, project: Project | None) -> None:
    is_a_person, is_unmerged = act.actor.kind == HUMAN, change.stage != "merged"
    if task.status == "done" and is_unmerged and (change.head or change.holder) and project:
        raise Conflict(f"The task {task.id} has a change that is not merged, and becomes done only by that.")
    if task.status == "done" and is_unmerged and change.head and not is_a_person:
        raise Conflict(f"The task {task.id} has a change that is not merged, so only a person can call it done.")
    is_out_of_rounds = project and before.status == "blocked" and change.rounds > project.delivery["max_rounds"]
    if is_out_of_rounds and task.status not in ENDED and not is_a_person:
        raise Conflict(f"The task {task.id} has gone back as often as its project allows, and waits for a person.")


def end_turns_on(act: Act, task: Task, why: str) -> None:
    """Its steps and reviews, which are of a head or a stage that no longer counts."""
    for turn in turns.on_thread(act.db, task.thread_id):
        if (turn.is_step or turn.cause == "review") and turn.agent_id != act.actor.id:
            turns.cut(act.db, turn, "called_off", why, act.now)


def finish_without_code(act: Act, task: Task, change: Change) -> None:
    """`act` is its owner's, who has called it done."""
    changes.drop(act.db, change)
    lifecycle.set_status(act, records.get(act.db, task.id), "done", records.last_note(act.db, task, task.assignee))
