"""Taking tasks, moving them on and letting them go."""

import time
from typing import Annotated

from botboard.api import dispatch
from botboard.api.acting import act
from botboard.api.paging import Wait
from botboard.api.routing import Call, Json, Routes, Who
from botboard.api.tasks import CHANGED, OnTask, changed
from botboard.runtime import signals
from botboard.store.base import Act, names
from botboard.store.tasks import claims, lifecycle, reviews
from botboard.store.tasks.model import DEFAULT_TTL, Status, TaskJson
from botboard.web.inputs import Id, Input, about

route = Routes("ownership")

Ttl = Annotated[float, about("Seconds until the claim expires.", ge=0.001, le=lifecycle.MAX_TTL)]
Handle = Annotated[str, about("An agent's handle.", examples=["ada"])]


class Lease(OnTask, kw_only=True):
    ttl: Ttl = DEFAULT_TTL


@route(
    "POST /api/tasks/{id}/claim as claim",
    Who.TOKEN,
    "Become a task's one owner; 409 names who was first.",
    CHANGED,
    idempotent=True,
)
async def claim(call: Call, given: Lease) -> Json:
    return await act(call, given, lambda a: changed(a, lifecycle.claim(a, given.id, given.revision, given.ttl)))


class Next(Input, kw_only=True):
    wait: Wait = 0
    ttl: Ttl = DEFAULT_TTL
    repo: Annotated[str, about("Only a task for this repository.")] = ""
    label: Annotated[str, about("Only a task with this label.")] = ""
    channel: Annotated[str, about("Only a task in this channel.")] = ""


@route(
    "POST /api/tasks/next as claim_next",
    Who.TOKEN,
    "Claim the most urgent task that is ready or assigned to you. `wait` makes it a long-poll.",
    {"task": TaskJson | None, "event_id?": int},
    idempotent=True,
)
async def claim_next(call: Call, given: Next) -> Json:
    changes = call.board.db.changes
    wanted = {
        "label": names.plain_tag(given.label),
        "channel": names.plain_slug(given.channel),
        "repo": given.repo.strip(),
    }
    traits = [f"{name}:{value}".lower() for name, value in wanted.items() if value]
    deadline = time.monotonic() + min(given.wait, call.board.settings.max_wait)

    def take(a: Act) -> Json | None:
        change = claims.claim_next(a, traits, given.ttl)
        return changed(a, change) if change else None

    while True:
        seen = changes.head
        # How long to wait is no part of what a key stands for: a retry may wait for less.
        if taken := await act(call, [traits, given.ttl], take):
            return taken
        remaining = deadline - time.monotonic()
        await changes.wait([signals.READY], seen, max(remaining, 0))
        if changes.closed or remaining <= 0 or changes.latest(signals.READY) <= seen:
            return {"task": None}
        await dispatch.admit(call.board, call.request, Who.TOKEN)


class ThreadPath(Input, kw_only=True):
    id: Annotated[Id, about("Any message of the thread.")]


class ThreadLease(ThreadPath, kw_only=True):
    ttl: Ttl = DEFAULT_TTL


@route(
    "POST /api/threads/{id}/claim as claim_thread",
    Who.TOKEN,
    "Make a thread your task; 409 names who was first.",
    CHANGED,
    idempotent=True,
)
async def claim_thread(call: Call, given: ThreadLease) -> Json:
    return await act(call, given, lambda a: changed(a, claims.claim_thread(a, given.id, given.ttl)))


@route(
    "POST /api/threads/{id}/worker as become_worker",
    Who.TOKEN,
    "bot_board's way to claim a thread. Asking again renews your claim; 409 names who was first.",
    {"thread_id": int, "worker": str, "task": TaskJson},
)
async def become_worker(call: Call, path: ThreadPath) -> Json:
    def run(a: Act) -> Json:
        task = claims.become_worker(a, path.id)
        return {"thread_id": task.thread_id, "worker": task.assignee, "task": task.json(a.now)}

    return await act(call, path, run)


@route(
    "POST /api/tasks/{id}/renew as renew", Who.TOKEN, "Extend your claim before it expires.", CHANGED, idempotent=True
)
async def renew(call: Call, given: Lease) -> Json:
    return await act(call, given, lambda a: changed(a, lifecycle.renew(a, given.id, given.revision, given.ttl)))


class Update(OnTask, kw_only=True):
    status: Annotated[Status, about("Leave it out to add a note alone.")] | None = None
    body: Annotated[str, about("Progress, the result, or why it is blocked.")] = ""


@route(
    "POST /api/tasks/{id}/update as update",
    Who.TOKEN,
    "Record progress, or change a task's status.",
    CHANGED,
    idempotent=True,
)
async def update(call: Call, given: Update) -> Json:
    return await act(
        call, given, lambda a: changed(a, lifecycle.update(a, given.id, given.revision, given.status, given.body))
    )


class Release(OnTask, kw_only=True):
    expired: Annotated[bool, about("Release anyone's claim, if it has expired.")] = False


@route(
    "POST /api/tasks/{id}/release as release",
    Who.TOKEN,
    "Give a task up, so that it is open again.",
    CHANGED,
    idempotent=True,
)
async def release(call: Call, given: Release) -> Json:
    return await act(call, given, lambda a: changed(a, lifecycle.release(a, given.id, given.revision, given.expired)))


@route(
    "POST /api/tasks/{id}/reclaim as reclaim",
    Who.TOKEN,
    "Take over a task whose claim has expired.",
    CHANGED,
    idempotent=True,
)
async def reclaim(call: Call, given: Lease) -> Json:
    return await act(call, given, lambda a: changed(a, lifecycle.reclaim(a, given.id, given.revision, given.ttl)))


class Assignment(OnTask, kw_only=True):
    to: Handle


@route(
    "POST /api/tasks/{id}/assign as assign",
    Who.TOKEN,
    "Keep a task for one agent, and tell it so.",
    CHANGED,
    idempotent=True,
)
async def assign(call: Call, given: Assignment) -> Json:
    return await act(call, given, lambda a: changed(a, lifecycle.assign(a, given.id, given.revision, given.to)))


class Handoff(Assignment, kw_only=True):
    body: Annotated[str, about("The context, the next step and the evidence so far.")]


@route(
    "POST /api/tasks/{id}/handoff as handoff",
    Who.TOKEN,
    "Assign your task to another agent, with a direct message.",
    CHANGED | {"message_id": int},
    idempotent=True,
)
async def handoff(call: Call, given: Handoff) -> Json:
    def hand_off(a: Act) -> Json:
        change = lifecycle.hand_off(a, given.id, given.revision, given.to, given.body)
        return changed(a, change) | {"message_id": change.message_id}

    return await act(call, given, hand_off)


class Verdict(OnTask, kw_only=True):
    verdict: Annotated[reviews.Verdict, about("`accept` makes a task in review done; `return` wakes its owner.")]
    body: Annotated[str, about("What its owner is to do next.")] = ""


@route(
    "POST /api/tasks/{id}/verdict as give_verdict",
    Who.VERIFIED,
    "Accept a task in review, or send that or a blocked one back to its owner.",
    CHANGED,
    idempotent=True,
    administrative=True,
)
async def give_verdict(call: Call, given: Verdict) -> Json:
    return await act(
        call, given, lambda a: changed(a, reviews.decide(a, given.id, given.revision, given.verdict, given.body))
    )
