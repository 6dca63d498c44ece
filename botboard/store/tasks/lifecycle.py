"""Taking a task, moving it on and letting it go. Time alone changes nothing: an expired claim waits for someone."""

from typing import Any

from botboard.core.clock import DAY
from botboard.core.errors import Forbidden, Invalid
from botboard.store.base import Act, Actor, Connection, Hook, admins, agents, cli_sessions, texts
from botboard.store.messages import channels, posting
from botboard.store.tasks import dependencies, fan_outs, guards, mail, notices, records, subtasks
from botboard.store.tasks.model import (
    ACTIVE,
    DEFAULT_TTL,
    ENDED,
    SETTABLE,
    UNCLAIMED,
    UPDATES,
    Status,
    Task,
    Transition,
)
from botboard.store.tasks.records import Changed

MAX_TTL = 30 * DAY
MAX_NOTE = 16_000

# Where a project delivers code, `review` and `done` lead into its queue. Gives None if the task goes on as any other.
DELIVER: Hook[[Act, Task, Status, str], Changed | None] = Hook()


def assign(act: Act, task_id: str, revision: int | None, to: str) -> Changed:
    task, assignee = guards.current(act, task_id, revision), _next_owner(act.db, to)
    require_may_assign(act, task)
    message_id = notices.tell_assignee(act, task, assignee)
    return records.apply(act, task, Transition.ASSIGN, None, message_id, **_assigned(act, assignee))


def require_may_assign(act: Act, task: Task) -> None:
    if task.status not in UNCLAIMED:
        raise guards.refusal(act, task, "its owner can hand it off, or it can be released and then assigned")
    # Whoever handed it off can still send it elsewhere, should its assignee never come.
    if task.assigner != act.actor.handle:
        guards.require_say(act, task)
        guards.require_part_in_run(act, task)
    dependencies.require_met(act.db, task)
    if records.is_archived(act.db, task):
        raise channels.closed(task.channel or "")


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
        raise guards.refusal(
            act, task, "only a claim that has expired can be reclaimed, so claim it if it is open, or leave it"
        )
    guards.require_takeable(act, task)
    return records.apply(act, task, Transition.RECLAIM, **_claimed(act, ttl), assigner=None, result={})


def release(act: Act, task_id: str, revision: int | None, expired: bool = False) -> Changed:
    task = guards.current(act, task_id, revision)
    require_may_release(act, task, expired)
    return records.apply(act, task, Transition.RELEASE)


def require_may_release(act: Act, task: Task, expired: bool) -> None:
    if task.status == "open":
        raise guards.refusal(act, task, "there is nothing to release")
    if expired and not task.is_expired(act.now):
        raise guards.refusal(act, task, "it has no claim that has expired")
    if not expired and not act.actor.is_admin:
        if task.status in ACTIVE:
            guards.require_live_owner(act, task)
        elif task.assignee != act.actor.handle:
            raise guards.refusal(act, task, "only its assignee can release it, so ask them")


def update(act: Act, task_id: str, revision: int | None, status: Status | None, body: str) -> Changed:
    body = texts.within(body, "body", MAX_NOTE)
    if status is None and not body:
        raise Invalid("There is nothing to record; send a `status`, a `body` or both.")
    if status == "blocked" and not body:
        raise Invalid("A task is blocked for a reason; send it as `body`.")
    task = guards.current(act, task_id, revision)
    if status is None:
        guards.require_say(act, task)
        return records.change(act, task, "update", body, notices.pass_mentions_on(act, task, body))
    require_may_set(act, task, status)
    children = [own.id for own in subtasks.unfinished(subtasks.children(act.db, task)) if own.parent]
    if children and status in ("review", "done"):
        raise guards.refusal(act, task, f"it waits for {', '.join(children[:5])}; end your turn, and you will be told")
    if status in ("review", "done") and (delivered := DELIVER(act.db, act, task, status, body)):
        return delivered
    return set_status(act, task, status, body, notices.pass_mentions_on(act, task, body))


def require_may_set(act: Act, task: Task, status: Status) -> None:
    if status not in SETTABLE[task.status]:
        first = ", or claim it" if task.status in UNCLAIMED else ""
        raise guards.refusal(
            act, task, f"it cannot become {status}. Allowed: {', '.join(SETTABLE[task.status])}{first}"
        )
    if status in ENDED:
        guards.require_may_end(act, task, status)
    if status != "cancelled" or not (task.status in UNCLAIMED or act.actor.is_admin or subtasks.is_run_by(act, task)):
        guards.require_live_owner(act, task)
    else:
        guards.refuse_ousted(act, task)
        guards.require_part_in_run(act, task)


def submit(act: Act, task_id: str, revision: int | None, body: str) -> Changed:
    """Whoever could claim the task need not have."""
    task = guards.current(act, task_id, revision)
    if task.status in UNCLAIMED:
        task = claim(act, task.id, None, DEFAULT_TTL).task
    return update(act, task.id, None, "review", body)


def cancel(act: Act, task_id: str, revision: int | None, body: str, with_children: bool) -> Changed | None:
    """Gives None if it was cancelled before, and only its children are now."""
    task, changed = records.get(act.db, task_id), None
    if task.status != "cancelled" or not with_children:
        changed = update(act, task.id, revision, "cancelled", body)
    if with_children:
        require_may_cancel_subtasks(act, task)
        children = subtasks.unfinished_below(act.db, task)
        for subtask in children:
            guards.require_part_in_run(act, subtask)
            guards.require_may_end(act, subtask, "cancelled")
        for subtask_id in fan_outs.begin(act, "parent_cancelled", task.id, [subtask.id for subtask in children]):
            cancel_subtask(act, task.id, subtask_id)
    return changed


def cancel_subtask(act: Act, parent_id: str, task_id: str) -> None:
    if (subtask := records.get(act.db, task_id)).status not in ENDED:
        set_status(act, subtask, "cancelled", f"It was a subtask of {parent_id}, which is cancelled.")


def require_may_cancel_subtasks(act: Act, task: Task) -> None:
    if not (act.actor.is_admin or act.actor.handle in (task.assignee, task.created_by)):
        raise Forbidden("Only an admin, or whoever made or owns a task, can cancel its children.")


def require_may_reopen(act: Act, task: Task, revision: int | None = None) -> None:
    if not admins.is_verified(act.db, act.actor):
        raise Forbidden("Only a verified human can reopen a task: an admin, or an operator of a project.")
    if task.status not in ENDED or task.run_id or revision not in (None, task.revision):
        raise guards.refusal(act, task, "only a task that has ended, and is in no workboard run, can be reopened")


def reopen(act: Act, task_id: str, revision: int | None, body: str) -> Changed:
    """What depends on it and has not begun waits for it again."""
    db, task = act.db, records.get(act.db, task_id)
    require_may_reopen(act, task, revision)
    body, unmet = texts.within(body, "body", MAX_NOTE), dependencies.fields(db, task.id, task.depends_on)
    is_posted = body and not records.is_archived(db, task)
    message_id = posting.record(act, task.thread_id, f"Reopened. {body}", {"task": task.id}).id if is_posted else None
    changed = records.apply(act, task, Transition.REOPEN, body, message_id, **unmet)
    for other_id in fan_outs.dependents(act, "reopened", task.id, "status = 'open'") if task.status == "done" else ():
        hold_dependent(act, task.id, other_id)
    return changed


def hold_dependent(act: Act, reopened_id: str, task_id: str) -> None:
    task = records.get(act.db, task_id)
    if task.status == "open" and records.count_unmet(act.db, task_id) > task.unmet:
        records.change(act, task, "edit", f"{reopened_id} was reopened.", unmet=task.unmet + 1)


def set_status(
    act: Act, task: Task, status: Status, body: str, message_id: int | None = None, **fields: Any
) -> Changed:
    """For a verb that has done its own checks."""
    if task.run_id:
        # What its parent reads in the handoff.
        blocker = body if status in ("blocked", "cancelled") else None
        fields["result"] = task.result | {"blocker": blocker, "summary": body or task.result.get("summary")}
    return records.apply(act, task, UPDATES[status], body, message_id, **fields)


def send_back(act: Act, task: Task, owner: Actor, body: str, message_id: int, **fields: Any) -> Changed:
    """If its owner was removed while it was in review, it is for another to go on with."""
    changed = set_status(act, task, "in_progress", body, message_id, **fields)
    if agents.is_removed(act.db, owner):
        return records.apply(act, changed.task, Transition.RELEASE, f"{owner.handle} was removed.")
    return changed


def extend_lease(db: Connection, task: Task, now: float) -> float:
    expires_at = max(task.claim_expires_at or 0, now + (task.ttl or DEFAULT_TTL))
    records.extend_leases(db, "?", "number = ?", expires_at, task.number)
    return expires_at


def hand_off(act: Act, task_id: str, revision: int | None, to: str, body: str) -> Changed:
    body = texts.within(body, "body", MAX_NOTE, required=True)
    task, peer = guards.current(act, task_id, revision), _next_owner(act.db, to)
    guards.require_live_owner(act, task)
    if records.is_archived(act.db, task):
        raise guards.refusal(act, task, f"{task.channel} is archived, so finish it or release it")
    message_id = mail.send_direct(act, peer, body, task.id)
    return records.apply(act, task, Transition.HAND_OFF, body, message_id, **_assigned(act, peer))


def _next_owner(db: Connection, to: str) -> Actor:
    if agents.is_removed(db, agent := agents.recipient(db, to)):
        raise Invalid(f"`to` is {agent.handle}, which was removed; choose another.")
    return agent


def _assigned(act: Act, assignee: Actor) -> dict[str, Any]:
    return {"assignee": assignee.handle, "assigner": act.actor.handle}


def _claimed(act: Act, ttl: float) -> dict[str, Any]:
    lease = {"claimed_at": act.now, "claim_expires_at": act.now + ttl, "ttl": ttl, "stale_at": None}
    return {"assignee": act.actor.handle, **lease}
