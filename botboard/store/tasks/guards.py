"""Who may do what to a task. Each refusal names the owner, so that its caller knows whom to talk to."""

from botboard.core.clock import iso
from botboard.core.errors import Conflict, Forbidden
from botboard.store.base import Act, Actor, Hook, agents
from botboard.store.tasks import records
from botboard.store.tasks.model import ACTIVE, ENDED, Task

# Why this agent may not take the task, if there is a reason.
RULE_AGAINST_CLAIM: Hook[[Actor, Task], str | None] = Hook()
# Why this agent may not end the task with that status.
RULE_AGAINST_END: Hook[[Actor, Task, str], str | None] = Hook()
# Whether this person manages the project that has the channel.
MANAGES_CHANNEL: Hook[[Actor, str], bool] = Hook()


def current(act: Act, task_id: str, revision: int | None) -> Task:
    """A task that can still change, at the revision that the caller saw if it names one."""
    task = records.get(act.db, task_id)
    if revision is not None and revision != task.revision:
        raise refusal(act, task, f"it is at revision {task.revision}, not {revision}, so read it again")
    if task.status in ENDED:
        raise refusal(act, task, "that is final unless a person reopens it; make a new task for what is left")
    return task


def is_live_owner(act: Act, task: Task) -> bool:
    return task.status in ACTIVE and task.assignee == act.actor.handle and not task.is_expired(act.now)


def oversees(act: Act, task: Task) -> bool:
    """An admin, or a manager of its project."""
    return act.actor.is_admin or bool(task.channel and MANAGES_CHANNEL(act.db, act.actor, task.channel))


def require_live_owner(act: Act, task: Task) -> None:
    if task.is_expired(act.now):
        raise refusal(act, task, "reclaim it to go on, or release it as expired")
    if task.status not in ACTIVE:
        raise refusal(act, task, "this takes a live claim" if task.status in ENDED else "it has to be claimed first")
    if task.assignee != act.actor.handle:
        raise refusal(act, task, "only its owner can do this, so ask them in its thread")
    require_part_in_run(act, task)


def require_say(act: Act, task: Task) -> None:
    """Anyone has a say in an open task, the two parties in an assigned one, and then its live owner alone."""
    if task.status == "assigned" and not act.actor.is_admin and act.actor.handle not in (task.assignee, task.assigner):
        raise refusal(act, task, "only its assignee or whoever assigned it can do this, so ask one of them")
    if task.status in ACTIVE:
        require_live_owner(act, task)
    else:
        refuse_ousted(act, task)


def refuse_ousted(act: Act, task: Task) -> None:
    """The late write of whoever last lost a task, or handed it off, must not pass as a bystander's."""
    loss = act.db.record(
        """SELECT kind, actor, json_extract(data, '$.before.assignee_id') AS owner FROM task_events
           WHERE task_id = ? AND kind IN ('release', 'retry', 'handoff') ORDER BY revision DESC LIMIT 1""",
        (task.id,),
    )
    me = act.actor.handle
    if loss and loss["owner"] == me != task.assignee and not act.actor.is_admin:
        if loss["kind"] == "handoff":
            raise refusal(act, task, "you handed it off, so comment in its thread instead")
        if loss["actor"] != me:
            raise refusal(act, task, f"{loss['actor']} took it from you, so stop, or claim it anew")


def require_assignee(act: Act, task: Task) -> None:
    if task.assignee != act.actor.handle or task.status in ENDED:
        raise refusal(act, task, "a heartbeat can name only a task that you have")


def directs_run(act: Act, run_id: str) -> bool:
    """Before schema 13, those who added its tasks stand for a run's creator. One from a file has no token to show."""
    sql = "SELECT DISTINCT coalesce(runs.created_by, t.created_by) FROM runs LEFT JOIN tasks AS t ON run_id = runs.id"
    creators = act.db.column(f"{sql} WHERE runs.id = ?", (run_id,))
    return act.actor.is_admin or any(
        own in (None, act.actor.handle) or agents.is_placeholder(act.db, own) for own in creators
    )


def has_part_in_run(act: Act, task: Task) -> bool:
    """Anyone can name a workboard agent's id, so this goes by whose token made the run, the task or the claim."""
    claim = """SELECT actor FROM task_events WHERE task_id = ? AND kind IN ('claim', 'reclaim')
               ORDER BY revision DESC LIMIT 1"""
    claimer = act.db.value(claim, (task.id,)) if task.claimed_at is not None else None
    # Anyone can register a handle that was only a name when the task was given to it.
    assignee = None if task.result.get("is_only_named") else task.assignee
    return act.actor.handle in (task.created_by, assignee, claimer) or directs_run(act, task.run_id or "")


def require_part_in_run(act: Act, task: Task) -> None:
    if task.run_id and not has_part_in_run(act, task):
        raise Forbidden(f"Task {task.id} is in another's run; only its creator, the claimer or an admin may do this.")


def require_may_end(act: Act, task: Task, status: str) -> None:
    if reason := RULE_AGAINST_END(act.db, act.actor, task, status):
        raise refusal(act, task, reason)


def require_takeable(act: Act, task: Task) -> None:
    if reason := reason_not_to_take(act, task):
        raise refusal(act, task, f"you cannot take it, since {reason}")


def reason_not_to_take(act: Act, task: Task) -> str | None:
    if records.is_archived(act.db, task):
        return f"{task.channel} is archived"
    return RULE_AGAINST_CLAIM(act.db, act.actor, task)


def refusal(act: Act, task: Task, advice: str) -> Conflict:
    facts = f"Task {task.id} is {task.status}"
    if task.status == "assigned":
        facts += f" to {task.assignee}"
    elif task.status in ACTIVE and task.assignee:
        verb = "expired at" if task.is_expired(act.now) else "runs until"
        facts += f" and owned by {task.assignee}, whose claim {verb} {iso(int(task.claim_expires_at or 0))}"
    elif task.assignee:
        facts += f" and was last owned by {task.assignee}"
    return Conflict(f"{facts}; {advice}.")
