"""A task from its binding to its end. These verbs have guards of their own, and the engine's one way to change."""

from collections.abc import Sequence
from typing import Any

from botboard.core.clock import DAY, MINUTE
from botboard.core.errors import Conflict, Invalid, quoted
from botboard.store.base import Act, agents
from botboard.store.tasks import dependencies, guards, records
from botboard.store.tasks.model import ACTIVE, Task, Transition
from botboard.store.tasks.workboard import handoffs, screening, states
from botboard.store.tasks.workboard.states import State

Reply = dict[str, Any]

LEASE_MINUTES = 30
MAX_LEASE_MINUTES = 30 * DAY // MINUTE

_WORKABLE: tuple[State, ...] = ("ready", "launched", "running")
_ALLOWED_FROM: dict[str, tuple[State, ...]] = {
    "bind": _WORKABLE,
    "claim": _WORKABLE,
    "heartbeat": ("running",),
    "block": _WORKABLE,
    "complete": _WORKABLE,
    "retry": ("blocked", "stale"),
    "cancel": ("pending", *_WORKABLE, "blocked", "stale"),
}


def handle_for(agent_id: str) -> str:
    return states.hashed(agent_id) if agent_id in agents.RESERVED_HANDLES else states.slug_for(agent_id)


def bind(act: Act, task_id: str, agent_id: str, agent_type: str | None = None) -> Reply:
    screening.check(("agent_id",), agent_id=agent_id, agent_type=agent_type)
    task = _for(act, "bind", task_id, agent_id)
    bound = _bound(act, task, agent_id, agent_type)
    if task.status == "open":
        task = records.apply(act, task, Transition.ASSIGN, **bound).task
    else:
        task = records.change(act, task, "assign", **bound).task
    return _reply(task, agent_id=agent_id)


def claim(
    act: Act, task_id: str, agent_id: str, agent_type: str | None = None, lease_minutes: float = LEASE_MINUTES
) -> Reply:
    screening.check(("agent_id",), agent_id=agent_id, agent_type=agent_type)
    task = _for(act, "claim", task_id, agent_id)
    fields: dict[str, Any] = _bound(act, task, agent_id, agent_type) | {
        "claim_expires_at": _deadline(act, lease_minutes)
    }
    if states.state(task) == "running":
        task = records.change(act, task, "renew", **fields).task
    else:
        task = records.apply(act, task, Transition.CLAIM, claimed_at=act.now, **fields).task
    return _reply(task, agent_id=agent_id, lease_expires_at=states.described(task)["lease_expires_at"])


def heartbeat(
    act: Act, task_id: str, agent_id: str, lease_minutes: float = LEASE_MINUTES, progress: str | None = None
) -> Reply:
    screening.check(("agent_id",), agent_id=agent_id, progress=progress)
    task = _for(act, "heartbeat", task_id, agent_id)
    result = task.result | ({"summary": progress} if progress else {})
    task = records.change(
        act, task, "renew", progress, claim_expires_at=_deadline(act, lease_minutes), result=result
    ).task
    return _reply(task, lease_expires_at=states.described(task)["lease_expires_at"])


def block(
    act: Act,
    task_id: str,
    reason: str,
    next_action: str,
    agent_id: str | None = None,
    summary: str | None = None,
    artifacts: Sequence[handoffs.Artifact] = (),
) -> Reply:
    screening.check(
        ("reason", "next_action"), reason=reason, next_action=next_action, summary=summary, artifacts=[*artifacts]
    )
    task = _for(act, "block", task_id, agent_id)
    result = task.result | {"blocker": reason, "next_action": next_action, "artifacts": list(artifacts)}
    result |= {"summary": summary} if summary else {}
    transition = Transition.BLOCK if task.status in ACTIVE else Transition.BLOCK_UNCLAIMED
    # The lease ends and does not vanish, so that agentboard can reclaim the task.
    return _finished(records.apply(act, task, transition, reason, claim_expires_at=act.now, result=result).task)


def complete(
    act: Act,
    task_id: str,
    summary: str,
    agent_id: str | None = None,
    validation: Sequence[Any] = (),
    artifacts: Sequence[handoffs.Artifact] = (),
) -> Reply:
    screening.check(("summary",), summary=summary, validation=[*validation], artifacts=[*artifacts])
    task = _for(act, "complete", task_id, agent_id)
    result = task.result | {"summary": summary, "validation": list(validation), "artifacts": list(artifacts)}
    transition = Transition.FINISH if task.status in ACTIVE else Transition.FINISH_UNCLAIMED
    made_ready = dependencies.names_waiting_only_for(act.db, task.id)
    return _finished(records.apply(act, task, transition, summary, result=result).task) | {"made_ready": made_ready}


def cancel(act: Act, task_id: str, reason: str) -> Reply:
    screening.check(("reason",), reason=reason)
    if (task := states.get(act.db, task_id)).status == "cancelled":
        return _reply(task)
    task = _for(act, "cancel", task_id, None)
    result = task.result | {"blocker": reason, "summary": task.result.get("summary") or reason}
    return _finished(records.apply(act, task, Transition.CANCEL, reason, result=result).task)


def retry(act: Act, task_id: str, reason: str | None = None) -> Reply:
    """Back to ready, with no agent. What the last attempt reported stays in the task's events."""
    screening.check(reason=reason)
    task = _for(act, "retry", task_id, None)
    return _reply(records.apply(act, task, Transition.RETRY, reason).task)


def _for(act: Act, verb: str, task_id: str, agent_id: str | None) -> Task:
    """The task, if the verb can be used on it by this agent; or by anyone, if none is named."""
    screening.check(() if agent_id is None else ("agent_id",), task_id=task_id, agent_id=agent_id)
    task = states.get(act.db, task_id)
    state, holder = states.state(task), states.agent_of(task)
    facts = f"Task {quoted(task_id, 200)} is {state}" + (f" and belongs to {quoted(holder, 200)}" if holder else "")
    if state not in _ALLOWED_FROM[verb]:
        allowed = ", ".join(other for other, sources in _ALLOWED_FROM.items() if state in sources) or "nothing"
        raise Conflict(f"{facts}, so {verb} is not possible. Allowed: {allowed}.")
    if agent_id and task.assignee and task.assignee.lower() != handle_for(agent_id):
        raise Conflict(f"{facts}, not to {quoted(agent_id, 200)}; stop, and tell your parent.")
    if agent_id and not task.assignee and verb in ("block", "complete") and _was_taken_from(act, task, agent_id):
        raise Conflict(f"{facts} again and was taken from {quoted(agent_id, 200)}; claim it anew, or stop.")
    is_for_any_child = state == "ready" or (
        state == "launched" and (task.result.get("is_only_named") or agents.is_placeholder(act.db, task.assignee or ""))
    )
    if verb != "claim" or not is_for_any_child:
        guards.require_part_in_run(act, task)
    if not agent_id and verb != "cancel" and _is_anothers(act, task, verb):
        raise Conflict(f"{facts}, who has claimed it on this board; ask them, or cancel it.")
    return task


def _is_anothers(act: Act, task: Task, verb: str) -> bool:
    """A registered agent's task can be ended for it by its parent alone, and retried only once its claim is over."""
    if not task.assignee or act.actor.is_admin or act.actor.handle == task.assignee:
        return False
    if verb == "retry":
        return task.status == "blocked" and not task.is_expired(act.now)
    return act.actor.handle != task.created_by and agents.actor_named(act.db, task.assignee).kind != agents.PLACEHOLDER


def _was_taken_from(act: Act, task: Task, agent_id: str) -> bool:
    sql = "SELECT 1 FROM task_events WHERE task_id = ? AND lower(json_extract(data, '$.before.assignee_id')) = ?"
    return bool(act.db.value(sql, (task.id, handle_for(agent_id))))


def _bound(act: Act, task: Task, agent_id: str, agent_type: str | None) -> dict[str, Any]:
    result = task.result | {"agent_id": agent_id, "agent_type": agent_type or task.result.get("agent_type")}
    handle = agents.named_or_placeholder(act.db, handle_for(agent_id), act.now).handle
    is_only_named = task.result.get("is_only_named") or agents.is_placeholder(act.db, handle)
    return {"assignee": handle, "result": result | {"is_only_named": is_only_named}}


def _deadline(act: Act, minutes: float) -> float:
    if not 0 < minutes <= MAX_LEASE_MINUTES:
        raise Invalid(f"`lease_minutes` must be more than 0 and at most {MAX_LEASE_MINUTES}, not {minutes:g}.")
    return act.now + minutes * MINUTE


def _reply(task: Task, **more: Any) -> Reply:
    return {"task_id": task.name, "status": states.state(task), **more}


def _finished(task: Task) -> Reply:
    return _reply(task, markdown=handoffs.render(task))
