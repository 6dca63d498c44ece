"""A task that waits for its children, a prerequisite or a reservation. Its owner is woken when that is over."""

from contextlib import suppress

from botboard.core import addresses
from botboard.core.clock import DAY
from botboard.core.errors import Refusal
from botboard.store.base import Act, Connection, agents
from botboard.store.messages import posting
from botboard.store.tasks import dependencies, fan_outs, records, subtasks
from botboard.store.tasks.model import ACTIVE, DEFAULT_TTL, ENDED, Task
from botboard.store.tasks.records import TaskChanged

# Its lease is put this far off, so that no deadline has to know about waiting.
STILL_SECONDS = 3650 * DAY
LISTED = 30


def follow(db: Connection, event: TaskChanged) -> None:
    act, before, task, kind = event
    if task.run_id or kind == "wait":
        return
    is_new_and_open = before is None and task.status == "open"
    if not is_new_and_open:
        settle(act, task.id, "What it waited for is done." if kind == "ready" else None)
    if before and before.parent and before.parent != task.parent:
        settle(act, before.parent, "Its other subtasks have all ended.")
    is_new_status = before is not None and before.status != task.status
    parent = subtasks.parent_of(db, task)
    # One more subtask changes nothing for a parent that waits already.
    if parent and not (is_new_and_open and parent.is_waiting):
        settle(act, parent.id, "Its subtasks have all ended.")
        if is_new_status and task.status in ("blocked", *ENDED):
            _tell_if_stuck(act, records.get(db, parent.id), task)
    is_its_makers = parent is not None and parent.status not in ENDED and parent.assignee == task.created_by
    if task.origin and not is_its_makers and is_new_status and task.status in ("blocked", *ENDED):
        _tell_maker(act, task)
    if is_new_status and task.status == "cancelled":
        for stranded_id in fan_outs.dependents(act, "cancelled", task.id, f"is_waiting AND status IN {ACTIVE}"):
            tell_stranded(act, task.id, stranded_id)


def tell_stranded(act: Act, cancelled_id: str, task_id: str) -> None:
    task = records.get(act.db, task_id)
    if cancelled_id in task.depends_on and records.get(act.db, cancelled_id).status == "cancelled":
        _wake_owner(act, task, f"It waits for `{cancelled_id}`, which was cancelled.")


def settle(act: Act, task_id: str, why_it_goes_on: str | None) -> None:
    db, task = act.db, records.get(act.db, task_id)
    is_waiting = task.status not in ENDED and bool(
        (task.status in ACTIVE and task.unmet)
        or subtasks.has_unfinished(db, task)
        or db.value("SELECT 1 FROM reservation_waits WHERE task_id = ?", (task.id,))
    )
    if is_waiting != bool(task.is_waiting):
        # An open task enters or leaves the queues, which takes a revision. An owner's next write must not find one.
        if task.status == "open":
            records.change(act, task, "wait", is_waiting=is_waiting)
        else:
            db.update("tasks", "id = ?", (task.id,), is_waiting=is_waiting)
    if task.status in ACTIVE and (is_waiting or task.is_waiting):
        until = act.now + (STILL_SECONDS if is_waiting else task.ttl or DEFAULT_TTL)
        records.extend_leases(db, "?", "id = ?", until, task.id)
    if task.is_waiting and not is_waiting and why_it_goes_on and task.status != "review":
        _wake_owner(act, task, why_it_goes_on)


def _is_news(stuck: list[Task], changed: Task) -> bool:
    """Not if one was stuck before, since that has been told."""
    return bool(stuck) and all(
        own.id == changed.id or (changed.status == "cancelled" and changed.id in own.depends_on) for own in stuck
    )


def _tell_if_stuck(act: Act, parent: Task, changed: Task) -> None:
    if parent.is_waiting:
        stuck = dependencies.stuck_among(act.db, subtasks.CHILD_OF, (parent.id, parent.thread_id))
        if _is_news(stuck, changed):
            _wake_owner(act, parent, f"Its subtask `{stuck[0].id}` is stuck.")


def _tell_maker(act: Act, task: Task) -> None:
    """Of tasks that it made in a thread which is no task of its own."""
    db, its_own, parameters = act.db, f"{subtasks.MADE_IN} AND created_by = ?", (task.origin, task.created_by)
    have_all_ended = db.value(f"SELECT min(status IN {ENDED}) FROM tasks WHERE {its_own}", parameters)
    if have_all_ended or _is_news(dependencies.stuck_among(db, its_own, parameters), task):
        siblings = records.select(db, f"{its_own} ORDER BY number", parameters)
        _wake(act, task.created_by, task.origin, "there is news of the tasks that you made here.", siblings, {})


def _wake_owner(act: Act, task: Task, why: str) -> None:
    if task.assignee and task.status not in ENDED:
        text = f"the task `{task.id}` needs you again. {why}"
        _wake(act, task.assignee, task.thread_id, text, subtasks.children(act.db, task), {"task": task.id})


def _wake(act: Act, handle: str, thread_id: int | None, text: str, children: list[Task], meta: dict[str, str]) -> None:
    """It copies no title or result, which could be redacted later. A prompt has them as they are then."""
    db = act.db
    if handle == act.actor.handle and subtasks.THREAD_OF_TURN(db, act.actor) in (None, thread_id):
        return
    lines = [f"- [{own.id}]({addresses.task(own.id)}): {own.status}" for own in children[:LISTED]]
    body = "\n".join([f"@{handle} {text}", "", *lines]).strip()
    # Its channel may be archived.
    with suppress(Refusal):
        posting.tell(
            Act(db, agents.the_board(db, act.now), act.now),
            agents.actor_named(db, handle),
            thread_id,
            body,
            meta,
            "children",
        )
