"""What a routine posts. It mentions nobody by its text, which a check or a stranger may have written."""

import secrets
from typing import Any

from botboard.store.base import Act, Connection
from botboard.store.base.redactions import REDACTED
from botboard.store.messages import posting
from botboard.store.routines import records
from botboard.store.routines.records import Routine
from botboard.store.tasks import records as tasks
from botboard.store.tasks.model import ENDED, HELD, Task, Transition
from botboard.store.wakes import offers

HEADS_UP = "heads-up"


def meta_of(routine: Routine, **more: object) -> dict[str, Any]:
    return {"routine": routine.id, "name": routine.name, **more}


def open_task(act: Act, channel: str, title: str, body: str, meta: dict[str, Any], **fields: Any) -> int:
    """A thread that is a ready task, and so is offered to one bot. Returns its id."""
    root = posting.record(act, channel, body, meta)
    task = Task(
        f"routine-{root.id}-{secrets.token_hex(3)}", title, act.actor.handle, act.now, act.now, labels=("routine",)
    )
    tasks.insert(act, task._replace(channel=channel, thread_id=root.id, **fields))
    return root.id


def offer_again(act: Act, task: Task, body: str, meta: dict[str, Any]) -> None:
    posting.record(act, task.thread_id, body, meta)
    if task.status in HELD:
        tasks.apply(act, task, Transition.RELEASE, body)
    if task.title != REDACTED:
        offers.open_anew(act.db, task.thread_id or 0, task.channel or "", act.now, is_task=True)


def task_of(db: Connection, thread_id: int) -> Task:
    task = tasks.of_thread(db, thread_id)
    assert task
    return task


def cancel_task(act: Act, task: Task, why: str) -> None:
    if task.status not in ENDED:
        tasks.apply(act, task, Transition.CANCEL, why)


def stop(db: Connection, routine: Routine, why: str, now: float) -> None:
    act = records.as_routines(db, now)
    records.change(db, routine, state="failed", failure=why, problem=None, next_at=None, updated_at=int(now))
    body = f"The routine {routine.link} has stopped, and stays so until it is enabled again.\n\n{literal(why)}"
    posting.record(act, HEADS_UP, body, meta_of(routine))


def literal(text: str) -> str:
    """One line that Markdown shows as it is."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
