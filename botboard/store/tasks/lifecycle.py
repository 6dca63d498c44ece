"""Taking a task, moving it on and letting it go. Time alone changes nothing: an expired claim waits for someone."""

from typing import Any

from botboard.core.clock import DAY, HOUR
from botboard.core.errors import Invalid
from botboard.store.base import Act, Actor, Connection, agents, cli_sessions, texts
from botboard.store.tasks import dependencies, guards, mail, notices, records
from botboard.store.tasks.model import ACTIVE, ENDED, SETTABLE, UNCLAIMED, UPDATES, Status, Task, Transition
from botboard.store.tasks.records import Changed

DEFAULT_TTL = 2 * HOUR
MAX_TTL = 30 * DAY
MAX_NOTE = 16_000


def assign(act: Act, task_id: str, revision: int | None, to: str) -> Changed:
    task, assignee = guards.current(act, task_id, revision), agents.recipient(act.db, to)
    if task.status not in UNCLAIMED:
        raise guards.refusal(act, task, "its owner can hand it off, or it can be released and then assigned")
    # Whoever handed it off can still send it elsewhere, should its assignee never come.
    if task.assigner != act.actor.handle:
        guards.require_say(act, task)
        guards.require_part_in_run(act, task)
    dependencies.require_met(act.db, task)
    message_id = notices.tell_assignee(act, task, assignee)
    return records.apply(act, task, Transition.ASSIGN, None, message_id, **_assigned(act, assignee))


def claim(act: Act, task_id: str, revision: int | None, ttl: float) -> Changed:
    task = guards.current(act, task_id, revision)
    if task.is_expired(act.now):
        raise guards.refusal(act, task, "reclaim it if taking it over is part of your work")
    if guards.is_live_owner(act, task):
        raise guards.refusal(act, task, "you have it already, so renew it instead")
    # What is assigned to a connection is for any one of its sessions.
    connection = cli_sessions.parent_of(act.db, act.actor) or act.actor
    if task.status in ACTIVE or task.assignee not in (None, act.actor.handle, connection.handle):
        raise guards.refusal(act, task, "leave it to them, or ask them in its thread")
    dependencies.require_met(act.db, task)
    guards.require_takeable(act, task)
    return records.apply(act, task, Transition.CLAIM, **_claimed(act, ttl))


def renew(act: Act, task_id: str, revision: int | None, ttl: float) -> Changed:
    task = guards.current(act, task_id, revision)
    guards.require_live_owner(act, task)
    return records.change(act, task, "renew", claim_expires_at=act.now + ttl, ttl=ttl)


def reclaim(act: Act, task_id: str, revision: int | None, ttl: float) -> Changed:
    task = guards.current(act, task_id, revision)
    if not task.is_expired(act.now):
        raise guards.refusal(act, task, "only a claim that has expired can be reclaimed")
    guards.require_takeable(act, task)
    return records.apply(act, task, Transition.RECLAIM, **_claimed(act, ttl), assigner=None, result={})


def release(act: Act, task_id: str, revision: int | None, expired: bool = False) -> Changed:
    task = guards.current(act, task_id, revision)
    if task.status == "open":
        raise guards.refusal(act, task, "there is nothing to release")
    if expired and not task.is_expired(act.now):
        raise guards.refusal(act, task, "it has no claim that has expired")
    if not expired and not act.actor.is_admin:
        if task.status in ACTIVE:
            guards.require_live_owner(act, task)
        elif task.assignee != act.actor.handle:
            raise guards.refusal(act, task, "only its assignee can release it")
    return records.apply(act, task, Transition.RELEASE)


def update(act: Act, task_id: str, revision: int | None, status: Status | None, body: str) -> Changed:
    body = texts.within(body, "body", MAX_NOTE)
    if status is None and not body:
        raise Invalid("There is nothing to record; send a `status`, a `body` or both.")
    if status == "blocked" and not body:
        raise Invalid("A task is blocked for a reason; send it as `body`.")
    task = guards.current(act, task_id, revision)
    if status is None:
        guards.require_say(act, task)
        return records.change(act, task, "update", body)
    if status not in SETTABLE[task.status]:
        first = ", or claim it" if task.status in UNCLAIMED else ""
        raise guards.refusal(
            act, task, f"it cannot become {status}. Allowed: {', '.join(SETTABLE[task.status])}{first}"
        )
    if status in ENDED:
        guards.require_may_end(act, task, status)
    if status != "cancelled" or not (task.status in UNCLAIMED or act.actor.is_admin):
        guards.require_live_owner(act, task)
    else:
        guards.refuse_ousted(act, task)
        guards.require_part_in_run(act, task)
    return set_status(act, task, status, body)


def set_status(
    act: Act, task: Task, status: Status, body: str, message_id: int | None = None, **fields: Any
) -> Changed:
    """For a verb that has done its own checks."""
    if task.run_id:
        # What its parent reads in the handoff.
        blocker = body if status in ("blocked", "cancelled") else None
        fields["result"] = task.result | {"blocker": blocker, "summary": body or task.result.get("summary")}
    return records.apply(act, task, UPDATES[status], body, message_id, **fields)


def extend_lease(db: Connection, task: Task, now: float) -> float:
    expires_at = max(task.claim_expires_at or 0, now + (task.ttl or DEFAULT_TTL))
    records.extend_leases(db, "?", "number = ?", expires_at, task.number)
    return expires_at


def hand_off(act: Act, task_id: str, revision: int | None, to: str, body: str) -> Changed:
    body = texts.within(body, "body", MAX_NOTE, required=True)
    task, peer = guards.current(act, task_id, revision), agents.recipient(act.db, to)
    guards.require_live_owner(act, task)
    if records.is_archived(act.db, task):
        raise guards.refusal(act, task, f"{task.channel} is archived, so finish it or release it")
    message_id = mail.send_direct(act, peer, body, task.id)
    return records.apply(act, task, Transition.HAND_OFF, body, message_id, **_assigned(act, peer))


def _assigned(act: Act, assignee: Actor) -> dict[str, Any]:
    return {"assignee": assignee.handle, "assigner": act.actor.handle}


def _claimed(act: Act, ttl: float) -> dict[str, Any]:
    lease = {"claimed_at": act.now, "claim_expires_at": act.now + ttl, "ttl": ttl, "stale_at": None}
    return {"assignee": act.actor.handle, **lease}
