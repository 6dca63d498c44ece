"""A person's word on a task that waits for one: it is accepted, or goes back to its owner."""

from typing import Literal

from botboard.core.errors import Forbidden, Invalid
from botboard.store.base import agents, texts
from botboard.store.messages import posting
from botboard.store.messages.drafts import Draft
from botboard.store.projects import areas
from botboard.store.tasks import guards, lifecycle, records
from botboard.store.tasks.records import Act, Changed
from botboard.store.wakes import leases, standbys

Verdict = Literal["accept", "return"]


def give(act: Act, task_id: str, revision: int | None, verdict: Verdict, body: str) -> Changed:
    db, body = act.db, texts.within(body, "body", lifecycle.MAX_NOTE)
    named = records.get(db, task_id)
    area = areas.of_channel(db, named.channel) if named.channel else None
    if not (act.actor.is_admin or (area and areas.can_manage(db, act.actor, area.project))):
        raise Forbidden("Only an admin, or an operator of its project, can accept a task or send it back.")
    task = guards.current(act, task_id, revision)
    if task.status != "review" and (task.status != "blocked" or verdict == "accept"):
        raise guards.refusal(
            act, task, "only a task in review can be accepted, and only that or a blocked one sent back"
        )
    if verdict == "accept":
        guards.require_may_end(act, task, "done")
        return records.change(
            act, task, "update", body, status="done", **lifecycle.consequences(act, task, "done", body)
        )
    if not body:
        raise Invalid("`body` is empty; tell its owner what to do next.")
    owner = agents.actor_named(db, task.assignee or "")
    text = f"@{owner.handle} the task `{task.id}` is back with you: {body}"
    draft = Draft(text, None, task.thread_id, [], {"task": task.id}, notifies={owner.id: owner.handle})
    message_id = posting.post(db, act.actor, draft, act.now).id
    fields = lifecycle.consequences(act, task, "in_progress", body)
    expires_at = leases.renew(db, task, act.now)
    if standbys.find(db, owner.id):
        leases.remind(
            db, task._replace(status="in_progress"), owner.id, 0, leases.reminder_time(expires_at, 0, act.now)
        )
    return records.change(
        act,
        task,
        "update",
        body,
        message_id,
        status="in_progress",
        claim_expires_at=expires_at,
        stale_at=None,
        **fields,
    )
