"""Parents and their children. What a bot makes in a turn, naming no parent, counts as a child of that turn's work."""

from typing import Any

from botboard.core.errors import Conflict, NotFound, quoted
from botboard.store.base import Act, Actor, Connection, Hook
from botboard.store.tasks import dependencies, records
from botboard.store.tasks.model import ENDED, Task

MAX_CHILDREN = 100
MAX_DEPTH = 5
MAX_DESCENDANTS = 1000

# The thread that a standby bot's open turn is about.
THREAD_OF_TURN: Hook[[Actor], int | None] = Hook()

# The standby bot that a thread is on offer to right now.
BOT_LOOKING_AT: Hook[[int], str | None] = Hook()

# One with no channel is offered to nobody, so it is waited for only once it is someone's.
_FROM_THREAD = "origin = ? AND parent IS NULL AND (channel IS NOT NULL OR status != 'open')"


def children(db: Connection, task: Task) -> list[Task]:
    named = records.select(db, "parent = ? ORDER BY number", (task.id,))
    return [*named, *made_in(db, task.thread_id)]


def made_in(db: Connection, thread_id: int | None) -> list[Task]:
    return records.select(db, f"{_FROM_THREAD} ORDER BY number DESC LIMIT {MAX_CHILDREN}", (thread_id,))[::-1]


def unfinished(tasks: list[Task]) -> list[Task]:
    return [task for task in tasks if task.status not in ENDED]


def descendants(db: Connection, task: Task) -> list[tuple[int, Task]]:
    """Each with its depth, and before its own children."""
    found: dict[str, tuple[int, Task]] = {}
    to_visit = [(1, child) for child in reversed(children(db, task))]
    while to_visit and len(found) < MAX_DESCENDANTS:
        depth, own = to_visit.pop()
        if own.id not in found and own.id != task.id:
            found[own.id] = depth, own
            to_visit += [(depth + 1, child) for child in reversed(children(db, own))]
    return list(found.values())


def parent_of(db: Connection, task: Task) -> Task | None:
    return records.find(db, task.parent) if task.parent else records.of_thread(db, task.origin) if task.origin else None


def ancestors(db: Connection, task: Task) -> list[Task]:
    """Nearest first."""
    found: list[Task] = []
    while len(found) < MAX_DEPTH and (parent := parent_of(db, found[-1] if found else task)):
        found.append(parent)
    return found


def is_run_by(act: Act, task: Task) -> bool:
    """Whoever owns a parent may edit and cancel its children."""
    parent = parent_of(act.db, task)
    return parent is not None and parent.status not in ENDED and parent.assignee == act.actor.handle


def lineage(act: Act, task: Task, parent_id: str) -> dict[str, Any]:
    """`parent` or `origin`, for a task that is new or is given another parent."""
    db = act.db
    if not parent_id:
        thread_id = THREAD_OF_TURN(db, act.actor) if task.number is None else None
        maker = records.of_thread(db, thread_id) if thread_id else None
        return {"parent": None, "origin": None if maker and _would_wait_for_itself(db, maker, task) else thread_id}
    parent = records.find(db, parent_id)
    if parent is None:
        raise NotFound(f"`parent` names {quoted(parent_id, 130)}, which is no task; claim its thread, or create it.")
    if parent.status in (*ENDED, "review") or parent.run_id or task.run_id:
        raise Conflict(
            f"The task {parent.id} is {'in a workboard run' if parent.run_id else parent.status}, and can get no child."
        )
    if _would_wait_for_itself(db, parent, task):
        raise Conflict(f"`parent` would make a cycle: {parent.id} would wait for this task, which waits for it.")
    if len(ancestors(db, parent)) == MAX_DEPTH or len(children(db, parent)) >= MAX_CHILDREN:
        raise Conflict(f"A task has at most {MAX_CHILDREN} children, and they nest at most {MAX_DEPTH} deep.")
    return {"parent": parent.id, "origin": None}


def _would_wait_for_itself(db: Connection, parent: Task, child: Task) -> bool:
    return not {child.id, *child.depends_on}.isdisjoint(dependencies.waiting_for(db, parent.id))
