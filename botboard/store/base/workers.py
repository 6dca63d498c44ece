"""Agents as workers on tasks: what they run on, and what they last said that they were doing."""

import json
from typing import Any, Literal, TypedDict

from botboard.core.clock import MINUTE, with_times
from botboard.core.paging import Listed, first
from botboard.store.base import Act, Connection, agents, names, publish, tokens

STALE_AFTER = 10 * MINUTE

Activity = Literal["busy", "idle"]


class Worker(TypedDict):
    id: str
    name: str
    harness: str
    model: str | None
    host: str | None
    capabilities: list[str]
    metadata: dict[str, str]
    reported_status: Activity | None
    current_task_id: str | None
    last_heartbeat: str | None
    created_at: str
    updated_at: str
    stale: bool


def describe(
    act: Act, name: str | None, host: str | None, capabilities: list[str] | None, backend: str | None
) -> Worker:
    """What is None stays as it was."""
    listed_as = None if capabilities is None else json.dumps(names.valid_tags(capabilities, "capabilities"))
    act.db.execute(
        "UPDATE agents SET name = coalesce(?, name), host = coalesce(?, host), capabilities = coalesce(?, capabilities)"
        " WHERE id = ?",
        (name, host, listed_as, act.actor.id),
    )
    return _noted(act, backend)


def heartbeat(act: Act, status: Activity, task_id: str, backend: str | None) -> Worker:
    """Says that the agent is alive. It renews no lease."""
    act.db.execute(
        "UPDATE agents SET reported_status = ?, current_task_id = ?, last_heartbeat = ? WHERE id = ?",
        (status, task_id or None, act.now, act.actor.id),
    )
    return _noted(act, backend)


def get(db: Connection, handle: str, stale_before: float) -> Worker:
    worker: Worker = first(_select(db, "handle = ?", (agents.actor_named(db, handle).handle,), stale_before), 1)[0]
    return worker


def listed(
    db: Connection, after: tuple[Any, ...], harness: str, status: Activity | None, stale_before: float
) -> Listed:
    condition = "handle > ?1 AND ?2 IN ('', coalesce(harness, kind)) AND (?3 IS NULL OR reported_status = ?3)"
    return _select(db, condition, (*after, harness, status), stale_before)


def _noted(act: Act, backend: str | None) -> Worker:
    db, actor = act.db, act.actor
    before = agents.actor_named(db, actor.handle)
    db.execute(
        "UPDATE agents SET model = ?, harness = ?, backend = coalesce(?, backend), updated_at = ? WHERE id = ?",
        (actor.model, actor.harness, backend, act.now, actor.id),
    )
    if (before.model, before.harness) != (actor.model, actor.harness):
        publish(db, tokens.CredentialsChanged())
    publish(db, agents.AgentChanged())
    return get(db, actor.handle, act.now - STALE_AFTER)


def _select(db: Connection, condition: str, parameters: tuple[Any, ...], stale_before: float) -> Listed:
    sql = f"""
        SELECT handle AS id, coalesce(name, handle) AS name, coalesce(harness, kind) AS harness, model, host,
               capabilities, backend, reported_status, current_task_id, last_heartbeat, created_at,
               coalesce(updated_at, created_at) AS updated_at
        FROM agents WHERE {condition} ORDER BY handle"""
    with db.records(sql, parameters) as rows:
        for row in rows:
            backend = row.pop("backend")
            row["capabilities"] = json.loads(row["capabilities"])
            row["metadata"] = {"backend": backend} if backend else {}
            row["stale"] = row["last_heartbeat"] is None or row["last_heartbeat"] < stale_before
            yield with_times(row, "last_heartbeat", "created_at", "updated_at"), (row["id"],)
