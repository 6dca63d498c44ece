"""Parents and their children. What a bot makes in a turn, naming no parent, counts as a child of that turn's work."""

import json
from collections.abc import Collection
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
# Conditions on `tasks`. The first takes a thread, and the second a task's id and then its thread.
MADE_IN = f"number IN (SELECT number FROM tasks WHERE {_FROM_THREAD} ORDER BY number DESC LIMIT {MAX_CHILDREN})"
CHILD_OF = f"(parent = ? OR {MADE_IN})"


def children(db: Connection, task: Task) -> list[Task]:
    return records.select(db, f"{CHILD_OF} ORDER BY parent IS NULL, number", (task.id, task.thread_id))


def made_in(db: Connection, thread_id: int | None) -> list[Task]:
    return records.select(db, f"{MADE_IN} ORDER BY number", (thread_id,))


def has_unfinished(db: Connection, task: Task) -> bool:
    return bool(db.value(f"SELECT 1 FROM tasks WHERE {CHILD_OF} AND +status NOT IN {ENDED}", (task.id, task.thread_id)))


def unfinished(tasks: list[Task]) -> list[Task]:
    return [task for task in tasks if task.status not in ENDED]


def unfinished_below(db: Connection, task: Task) -> list[Task]:
    """All of them, however many, each before its own children."""
    is_child = CHILD_OF.replace("?", "tree.id", 1).replace("?", "tree.thread_id")
    sql = f"""WITH RECURSIVE tree (id, thread_id, status) AS (
                  SELECT id, thread_id, status FROM tasks WHERE id = ?1
                  UNION SELECT tasks.id, tasks.thread_id, tasks.status FROM tree CROSS JOIN tasks WHERE {is_child})
              SELECT {records.COLUMNS} FROM tree CROSS JOIN tasks AS t USING (id)
              WHERE id != ?1 AND tree.status NOT IN {ENDED}"""
    return list(map(records.from_row, db.execute(sql, (task.id,)).fetchall()))


def descendants(db: Connection, task: Task) -> list[tuple[int, Task]]:
    """The first MAX_DESCENDANTS, each with its depth and before its own children."""
    found: dict[str, tuple[int, Task]] = {}
    to_visit = _to_visit(db, task, 1)
    while to_visit and len(found) < MAX_DESCENDANTS:
        depth, own, has_children = to_visit.pop()
        if own.id not in found and own.id != task.id:
            found[own.id] = depth, own
            to_visit += _to_visit(db, own, depth + 1) if has_children else ()
    return list(found.values())


def _to_visit(db: Connection, parent: Task, depth: int) -> list[tuple[int, Task, bool]]:
    """Its children, last first, and whether each may have any."""
    found = children(db, parent)
    sql = """SELECT t.id FROM json_each(?) CROSS JOIN tasks AS t ON t.id = value
             WHERE EXISTS (SELECT 1 FROM tasks WHERE parent = t.id)
                OR EXISTS (SELECT 1 FROM tasks WHERE origin = t.thread_id)"""
    parents = set(db.column(sql, (json.dumps([own.id for own in found]),))) if found else set()
    return [(depth, own, own.id in parents) for own in reversed(found)]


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


def lineage(act: Act, task: Task, parent_id: str, above: Collection[str] | None = None) -> dict[str, Any]:
    """`parent` or `origin`, for a task that is new or is given another parent.

    `above` is what waits for the parent, from a caller that gives it many children.
    """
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
    if _would_wait_for_itself(db, parent, task, above):
        raise Conflict(f"`parent` would make a cycle: {parent.id} would wait for this task, which waits for it.")
    count = db.value(f"SELECT count(*) FROM tasks WHERE {CHILD_OF}", (parent.id, parent.thread_id))
    if len(ancestors(db, parent)) == MAX_DEPTH or count >= MAX_CHILDREN:
        raise Conflict(f"A task has at most {MAX_CHILDREN} children, and they nest at most {MAX_DEPTH} deep.")
    return {"parent": parent.id, "origin": None}


def _would_wait_for_itself(db: Connection, parent: Task, child: Task, above: Collection[str] | None = None) -> bool:
    if child.number is None and not child.depends_on:
        return False
    above = set(dependencies.waiting_for(db, parent.id)) if above is None else above
    return any(own in above for own in (child.id, *child.depends_on))
