"""A task that waits for its children, a prerequisite or a reservation. Its owner is woken when that is over."""

from contextlib import suppress

from botboard.core import addresses
from botboard.core.clock import DAY
from botboard.core.errors import Refusal
from botboard.store.base import Act, Connection, agents
from botboard.store.messages import posting
from botboard.store.tasks import dependencies, records, subtasks
from botboard.store.tasks.model import ACTIVE, DEFAULT_TTL, ENDED, Task
from botboard.store.tasks.records import TaskChanged

# Its lease is put this far off, so that no deadline has to know about waiting.
STILL_SECONDS = 3650 * DAY
LISTED = 30


def follow(db: Connection, event: TaskChanged) -> None:
    act, before, task, kind = event
    if task.run_id or kind == "wait":
        return
    settle(act, task.id, "What it waited for is done." if kind == "ready" else None)
    if before and before.parent and before.parent != task.parent:
        settle(act, before.parent, "Its other pieces have all ended.")
    is_new_status = before is not None and before.status != task.status
    parent = subtasks.parent_of(db, task)
    if parent:
        settle(act, parent.id, "Its pieces have all ended.")
        if is_new_status and task.status in ("blocked", *ENDED):
            _tell_if_stuck(act, records.get(db, parent.id), task)
    is_its_makers = parent is not None and parent.status not in ENDED and parent.assignee == task.created_by
    if task.origin and not is_its_makers and is_new_status and task.status in ("blocked", *ENDED):
        _tell_maker(act, task)
    if is_new_status and task.status == "cancelled":
        waits_for_it = f"""is_waiting AND status IN {ACTIVE}
                           AND id IN (SELECT task_id FROM task_dependencies WHERE prerequisite_id = ?)"""
        for stranded in records.select(db, waits_for_it, (task.id,)):
            _wake_owner(act, stranded, f"It waits for `{task.id}`, which was cancelled.")


def settle(act: Act, task_id: str, why_it_goes_on: str | None) -> None:
    db, task = act.db, records.get(act.db, task_id)
    is_waiting = task.status not in ENDED and bool(
        (task.status in ACTIVE and task.unmet)
        or subtasks.unfinished(subtasks.children(db, task))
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


def is_stuck(db: Connection, task: Task) -> bool:
    """One that a person stopped is theirs to take up."""
    if task.status == "blocked":
        return not task.is_waiting and task.result.get("stopped_at") != task.revision
    return task.status == "open" and bool(task.unmet and dependencies.lost_prerequisites(db, task))


def _newly_stuck(db: Connection, siblings: list[Task], changed: Task) -> list[Task]:
    """None if one was stuck before, since that has been told."""
    stuck = [own for own in siblings if is_stuck(db, own)]
    is_its_doing = all(
        own.id == changed.id or (changed.status == "cancelled" and changed.id in own.depends_on) for own in stuck
    )
    return stuck if is_its_doing else []


def _tell_if_stuck(act: Act, parent: Task, changed: Task) -> None:
    if parent.is_waiting and (stuck := _newly_stuck(act.db, subtasks.children(act.db, parent), changed)):
        _wake_owner(act, parent, f"Its piece `{stuck[0].id}` is stuck.")


def _tell_maker(act: Act, task: Task) -> None:
    """Of tasks that it made in a thread which is no task of its own."""
    siblings = [own for own in subtasks.made_in(act.db, task.origin) if own.created_by == task.created_by]
    if siblings and (_newly_stuck(act.db, siblings, task) or not subtasks.unfinished(siblings)):
        _wake(act, task.created_by, task.origin, "there is news of the tasks that you made here.", siblings, {})


def _wake_owner(act: Act, task: Task, why: str) -> None:
    if task.assignee and task.status not in ENDED:
        text = f"the task `{task.id}` needs you again. {why}"
        _wake(act, task.assignee, task.thread_id, text, subtasks.children(act.db, task), {"task": task.id})


def _wake(act: Act, handle: str, thread_id: int | None, text: str, pieces: list[Task], meta: dict[str, str]) -> None:
    """It copies no title or result, which could be redacted later. A prompt has them as they are then."""
    db = act.db
    if handle == act.actor.handle and subtasks.THREAD_OF_TURN(db, act.actor) in (None, thread_id):
        return
    lines = [f"- [{own.id}]({addresses.task(own.id)}): {own.status}" for own in pieces[:LISTED]]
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
