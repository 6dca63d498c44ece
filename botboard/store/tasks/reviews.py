"""A person's word on a task that waits for one: it is accepted, or goes back to its owner."""

from typing import Literal

from botboard.core.errors import Forbidden, Invalid
from botboard.store.base import Act, Hook, agents, texts
from botboard.store.messages import posting
from botboard.store.tasks import guards, lifecycle, records
from botboard.store.tasks.model import Task
from botboard.store.tasks.records import Changed

Verdict = Literal["accept", "return"]

# Gives None if the task has no change that is under review.
JUDGE_CHANGE: Hook[[Act, Task, Verdict, str], Changed | None] = Hook()


def require_may_decide(act: Act, task: Task) -> None:
    if not guards.oversees(act, task):
        raise Forbidden("Only an admin, or an operator of its project, can accept a task or send it back.")


def decide(act: Act, task_id: str, revision: int | None, verdict: Verdict, body: str) -> Changed:
    db, body = act.db, texts.within(body, "body", lifecycle.MAX_NOTE)
    require_may_decide(act, records.get(db, task_id))
    task = guards.current(act, task_id, revision)
    if task.status != "review" and (task.status != "blocked" or verdict == "accept"):
        raise guards.refusal(
            act, task, "only a task in review can be accepted, and only that or a blocked one sent back"
        )
    if delivered := JUDGE_CHANGE(db, act, task, verdict, body):
        return delivered
    if verdict == "accept":
        guards.require_may_end(act, task, "done")
        return lifecycle.set_status(act, task, "done", body)
    if not body:
        raise Invalid("`body` is empty; tell its owner what to do next.")
    owner = agents.actor_named(db, task.assignee or "")
    text = f"@{owner.handle} the task `{task.id}` is back with you: {body}"
    message_id = posting.tell(
        act, owner, task.thread_id, text, {"task": task.id}, "returned" if task.change else None
    ).id
    expires_at = lifecycle.extend_lease(db, task, act.now)
    return lifecycle.send_back(act, task, owner, body, message_id, claim_expires_at=expires_at, stale_at=None)
