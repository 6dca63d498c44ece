"""Sending a change back to its author, or after too many rounds to a person."""

import re

from botboard.core import addresses
from botboard.core.clock import MINUTE
from botboard.store.base import HUMAN, Act, agents
from botboard.store.delivery import changes
from botboard.store.delivery.changes import Change
from botboard.store.messages import posting
from botboard.store.projects.areas import Project
from botboard.store.tasks import lifecycle, records
from botboard.store.tasks.model import DEFAULT_TTL, Task
from botboard.store.tasks.records import Changed
from botboard.store.wakes import standbys

# A bot that does not start on it within this time is gone, and another gets the task.
BOTS_LEASE_SECONDS = 10 * MINUTE


def send_back(act: Act, task: Task, change: Change, project: Project, reason: str, details: str) -> Changed:
    """`reason` is one sentence, and goes in the task's history too. A person's word starts the rounds afresh."""
    rounds = 0 if act.actor.kind == HUMAN else change.rounds + 1
    changes.note(act.db, change, rounds=rounds)
    return to_owner(act, task, project, rounds, reason, details)


def to_owner(act: Act, task: Task, project: Project, rounds: int, reason: str, details: str) -> Changed:
    db, owner, meta = act.db, agents.actor_named(act.db, task.assignee or ""), {"task": task.id}
    task, link = records.get(db, task.id), f"[{task.id}]({addresses.task(task.id)})"
    if rounds > project.delivery["max_rounds"]:
        why = f"It has gone back {rounds - 1} times, which is all that the project allows, so it waits for a person."
        message = posting.record(act, task.thread_id, f"{link}: {reason} {why}\n\n{details}".strip(), meta)
        return lifecycle.set_status(
            act, task, "blocked", f"{reason} {why}", message.id, claim_expires_at=act.now + DEFAULT_TTL
        )
    body = f"@{owner.handle} {link} is back with you. {reason}\n\n{details}".strip()
    message = posting.tell(act, owner, task.thread_id, body, meta, "returned")
    if task.status == "in_progress":
        return records.change(act, task, "update", reason, message.id)
    expires_at = act.now + (BOTS_LEASE_SECONDS if standbys.find(db, owner.id) else task.ttl or DEFAULT_TTL)
    return lifecycle.send_back(act, task, owner, reason, message.id, claim_expires_at=expires_at)


def fenced(text: str) -> str:
    """As a block of code that nothing in it can end."""
    fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", text)), default=0))
    return f"{fence}\n{text.strip(chr(10))}\n{fence}" if text.strip() else ""
