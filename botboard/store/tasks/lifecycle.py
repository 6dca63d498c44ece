"""Taking a task, moving it on and letting it go. Time alone changes nothing: an expired claim waits for someone."""

from typing import Any

from botboard.core.clock import DAY, HOUR
from botboard.core.errors import Invalid
from botboard.store.base import agents, texts
from botboard.store.tasks import dependencies, guards, mail, notices, records
from botboard.store.tasks.model import ACTIVE, ENDED, SETTABLE, UNCLAIMED, UNOWNED, Status, Task
from botboard.store.tasks.records import Act, Changed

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
    dependencies.require_met(act.db, task)
    message_id = notices.tell_assignee(act, task, assignee)
    return records.change(act, task, "assign", None, message_id, **_assigned(act, assignee.handle))


def claim(act: Act, task_id: str, revision: int | None, ttl: float) -> Changed:
    task = guards.current(act, task_id, revision)
    if task.is_expired(act.now):
        raise guards.refusal(act, task, "reclaim it if taking it over is part of your work")
    if guards.is_live_owner(act, task):
        raise guards.refusal(act, task, "you have it already, so renew it instead")
    if task.status in ACTIVE or task.assignee not in (None, act.actor.handle, _connection_of(act)):
        raise guards.refusal(act, task, "leave it to them, or ask them in its thread")
    dependencies.require_met(act.db, task)
    guards.require_takeable(act, task)
    return records.change(act, task, "claim", **_claimed(act, ttl))


def renew(act: Act, task_id: str, revision: int | None, ttl: float) -> Changed:
    task = guards.current(act, task_id, revision)
    guards.require_live_owner(act, task)
    return records.change(act, task, "renew", claim_expires_at=act.now + ttl, ttl=ttl)


def reclaim(act: Act, task_id: str, revision: int | None, ttl: float) -> Changed:
    task = guards.current(act, task_id, revision)
    if not task.is_expired(act.now):
        raise guards.refusal(act, task, "only a claim that has expired can be reclaimed")
    guards.require_takeable(act, task)
    return records.change(act, task, "reclaim", **_claimed(act, ttl), assigner=None, result={}, finished_at=None)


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
    return records.change(act, task, "release", **UNOWNED)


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
    return records.change(act, task, "update", body, status=status, **consequences(act, task, status, body))


def hand_off(act: Act, task_id: str, revision: int | None, to: str, body: str) -> Changed:
    body = texts.within(body, "body", MAX_NOTE, required=True)
    task, peer = guards.current(act, task_id, revision), agents.recipient(act.db, to)
    guards.require_live_owner(act, task)
    if records.is_archived(act.db, task):
        raise guards.refusal(act, task, f"{task.channel} is archived, so finish it or release it")
    message_id = mail.send_direct(act, peer, body, task.id)
    return records.change(act, task, "handoff", body, message_id, **_assigned(act, peer.handle))


def _connection_of(act: Act) -> str | None:
    """What is assigned to a connection is for any one of its sessions."""
    sql = "SELECT handle FROM cli_sessions JOIN agents ON id = parent_id WHERE agent_id = ?"
    handle: str | None = act.db.value(sql, (act.actor.id,))
    return handle


def _assigned(act: Act, handle: str) -> dict[str, Any]:
    return UNOWNED | {"status": "assigned", "assignee": handle, "assigner": act.actor.handle}


def _claimed(act: Act, ttl: float) -> dict[str, Any]:
    lease = {"claimed_at": act.now, "claim_expires_at": act.now + ttl, "ttl": ttl, "stale_at": None}
    return {"status": "in_progress", "assignee": act.actor.handle, **lease}


def consequences(act: Act, task: Task, status: Status, body: str) -> dict[str, Any]:
    fields: dict[str, Any] = {"finished_at": act.now if status in ("blocked", *ENDED) else None}
    if status in ENDED:
        fields |= {"claimed_at": None, "claim_expires_at": None}
    if task.run_id:
        # What its parent reads in the handoff.
        blocker = body if status in ("blocked", "cancelled") else None
        fields["result"] = task.result | {"blocker": blocker, "summary": body or task.result.get("summary")}
    return fields
