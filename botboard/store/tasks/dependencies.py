"""What a task waits for. Only a prerequisite that is done satisfies it."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from botboard.core.errors import Conflict, Invalid, NotFound, quoted
from botboard.store.base import Connection
from botboard.store.tasks import records
from botboard.store.tasks.model import ENDED, Task

MAX_PREREQUISITES = 100
DRAWN_STEPS = 2
DRAWN_PER_STEP = 8

# The prerequisites of a task that were cancelled, or that nobody can take any more.
_LOST = """
    SELECT other.id FROM task_dependencies CROSS JOIN tasks AS other ON other.id = prerequisite_id
    WHERE task_id = {} AND (other.status = 'cancelled' OR (other.status IN ('open', 'assigned')
        AND (SELECT archived FROM channels WHERE slug = other.channel)))"""


class Neighbourhood(NamedTuple):
    """Columns of tasks from the furthest prerequisites to the furthest dependents."""

    columns: list[list[Task]]
    is_cut: bool


def fields(db: Connection, task_id: str, prerequisite_ids: Iterable[str]) -> dict[str, Any]:
    """`depends_on` and `unmet` for a task that is to wait for these."""
    ids = tuple(sorted({typed.strip() for typed in prerequisite_ids} - {""}))
    if len(ids) > MAX_PREREQUISITES:
        raise Invalid(f"`depends_on` names {len(ids)} tasks; send at most {MAX_PREREQUISITES}.")
    if loop := sorted({task_id, *waiting_for(db, task_id)}.intersection(ids) if ids else ()):
        why = "a task cannot wait for itself" if task_id in loop else f"{loop[0]} already waits for this task"
        raise Conflict(f"`depends_on` would make a cycle: {why}.")
    sql = "SELECT value, status FROM json_each(?) LEFT JOIN tasks ON tasks.id = value"
    statuses = dict(db.execute(sql, (json.dumps(ids),)).fetchall()) if ids else {}
    if unknown := next((own for own in ids if not statuses.get(own)), None):
        raise NotFound(f"`depends_on` names {quoted(unknown, 130)}, which is no task; create it first.")
    return {"depends_on": ids, "unmet": sum(status != "done" for status in statuses.values())}


def require_met(db: Connection, task: Task) -> None:
    if task.unmet and (lost := lost_prerequisites(db, task)):
        other = lost[0].id
        raise Conflict(f"Task {task.id} waits for {other}, which will never be done; take that out of `depends_on`.")
    if task.unmet:
        waiting = [other.id for other in unmet(db, task)]
        if not waiting:
            raise Conflict(f"What the task {task.id} waited for has just been done; ask again in a moment.")
        more = f" and {len(waiting) - 5} more" if len(waiting) > 5 else ""
        raise Conflict(f"Task {task.id} waits for {', '.join(waiting[:5])}{more}; it can be taken once that is done.")


def unmet(db: Connection, task: Task) -> list[Task]:
    return [other for other in _prerequisites(db, task) if other.status != "done"]


def names_waiting_only_for(db: Connection, task_id: str) -> list[str]:
    """Of the workboard tasks that finishing this one makes ready."""
    sql = f"""SELECT name FROM task_dependencies CROSS JOIN tasks AS t ON t.id = task_id
              WHERE prerequisite_id = ?1 AND name IS NOT NULL AND unmet AND status NOT IN {ENDED} AND NOT EXISTS (
                  SELECT 1 FROM task_dependencies CROSS JOIN tasks ON id = prerequisite_id
                  WHERE task_id = t.id AND id != ?1 AND status != 'done') ORDER BY number"""
    return db.column(sql, (task_id,))


def stuck_among(db: Connection, condition: str, parameters: Sequence[object]) -> list[Task]:
    """One that a person stopped is theirs to take up."""
    is_stuck = f"""CASE status
        WHEN 'blocked' THEN NOT is_waiting AND json_extract(result, '$.stopped_at') IS NOT revision
        WHEN 'open' THEN unmet AND EXISTS ({_LOST.format("t.id")}) END"""
    return records.select(db, f"({condition}) AND {is_stuck} ORDER BY parent IS NULL, number", parameters)


def lost_prerequisites(db: Connection, task: Task) -> list[Task]:
    return records.select(db, f"id IN ({_LOST.format('?')}) ORDER BY number", (task.id,))


def stranded(db: Connection, limit: int) -> list[Task]:
    """The tasks that would wait for ever."""
    condition = f"""number IN (SELECT number FROM tasks INDEXED BY waiting_tasks WHERE status = 'open' AND unmet > 0)
        AND NOT is_hidden AND NOT EXISTS (SELECT 1 FROM channels WHERE slug = t.channel AND archived)
        AND EXISTS ({_LOST.format("t.id")}) ORDER BY number LIMIT ?"""
    return records.select(db, condition, (limit,))


def neighbourhood(db: Connection, task: Task) -> Neighbourhood:
    columns, drawn, is_cut = [[task]], {task.id}, False
    for neighbours, side in ((_prerequisites, 0), (_dependents, -1)):
        for _ in range(DRAWN_STEPS):
            found = {
                other.id: other for near in columns[side] for other in neighbours(db, near) if other.id not in drawn
            }
            if not found:
                break
            is_cut |= len(found) > DRAWN_PER_STEP
            column = list(found.values())[:DRAWN_PER_STEP]
            drawn.update(other.id for other in column)
            columns.insert(len(columns) if side else 0, column)
        else:
            is_cut |= any(other.id not in drawn for near in columns[side] for other in neighbours(db, near))
    return Neighbourhood(columns, is_cut)


def _prerequisites(db: Connection, task: Task) -> list[Task]:
    condition = "id IN (SELECT prerequisite_id FROM task_dependencies WHERE task_id = ?) ORDER BY number"
    return records.select(db, condition, (task.id,))


def _dependents(db: Connection, task: Task) -> list[Task]:
    condition = "id IN (SELECT task_id FROM task_dependencies WHERE prerequisite_id = ? LIMIT ?) ORDER BY number"
    return records.select(db, condition, (task.id, 5 * DRAWN_PER_STEP))


def waiting_for(db: Connection, task_id: str) -> list[str]:
    """It, and all that depend on it or have it as a child, however far off."""
    return db.column(
        """WITH RECURSIVE waiting (id) AS (
               SELECT ? UNION SELECT task_id FROM task_dependencies JOIN waiting ON prerequisite_id = waiting.id
               UNION SELECT coalesce(t.parent, (SELECT id FROM tasks WHERE thread_id = t.origin))
               FROM waiting JOIN tasks AS t USING (id) WHERE coalesce(t.parent, t.origin) IS NOT NULL)
           SELECT id FROM waiting WHERE id IS NOT NULL""",
        (task_id,),
    )
