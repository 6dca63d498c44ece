"""One change that reaches many tasks. The first of them change in its own write, and the rest in those that follow."""

import json
from typing import Literal, NamedTuple

from botboard.store.base import Act, Connection, agents, publish

AT_ONCE = 32

# What happened to the task that they wait for, or that they are subtasks of.
Cause = Literal["done", "reopened", "cancelled", "parent_cancelled", "parent_moved"]


class FollowUpsLeft(NamedTuple):
    """A write has left tasks for later ones to change."""


class FollowUp(NamedTuple):
    act: Act
    cause: Cause
    source_id: str
    task_id: str


def begin(act: Act, cause: Cause, source_id: str, task_ids: list[str]) -> list[str]:
    """Those to change now. With no server to go on later, that is all of them."""
    db, actor = act.db, act.actor
    if len(task_ids) <= AT_ONCE or not db.is_served:
        return task_ids
    sql = """INSERT INTO task_follow_ups (cause, source_id, actor, model, harness, task_id)
             SELECT ?, ?, ?, ?, ?, value FROM json_each(?) ORDER BY key"""
    db.execute(sql, (cause, source_id, actor.handle, actor.model, actor.harness, json.dumps(task_ids[AT_ONCE:])))
    publish(db, FollowUpsLeft())
    return task_ids[:AT_ONCE]


def dependents(act: Act, cause: Cause, source_id: str, condition: str) -> list[str]:
    """Begins with the tasks that depend on this one and meet the condition, oldest first."""
    sql = f"""SELECT id FROM task_dependencies CROSS JOIN tasks ON id = task_id
              WHERE prerequisite_id = ? AND {condition} ORDER BY number"""
    return begin(act, cause, source_id, act.db.column(sql, (source_id,)))


def take(db: Connection, now: float) -> list[FollowUp]:
    """The next ones, each in the name of whoever made the change."""
    sql = "SELECT id, actor, model, harness, cause, source_id, task_id FROM task_follow_ups ORDER BY id LIMIT ?"
    rows = db.execute(sql, (AT_ONCE,)).fetchall()
    db.execute("DELETE FROM task_follow_ups WHERE id <= ?", (rows[-1][0] if rows else 0,))
    return [
        FollowUp(Act(db, agents.actor_named(db, handle)._replace(model=model, harness=harness), now), *rest)
        for _, handle, model, harness, *rest in rows
    ]


def are_left(db: Connection) -> bool:
    return bool(db.value("SELECT 1 FROM task_follow_ups"))
