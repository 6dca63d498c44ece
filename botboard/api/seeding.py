"""Gathering a group's first context from earlier work."""

from typing import Annotated

import orjson

from botboard.api.acting import act
from botboard.api.projects import GROUP, WITH_PROJECT, InArea
from botboard.api.routing import Call, Json, Routes, Who
from botboard.store.base import Act, Connection
from botboard.store.messages import threads
from botboard.store.messages.model import FullMessage
from botboard.store.projects import areas, seeding
from botboard.store.views import projects
from botboard.web.inputs import Id, Input, about

route = Routes("seeding")


class Request(InArea, kw_only=True):
    scope: Annotated[str, about("What to look for, and where.")]
    sources: Annotated[list[str], about("Threads, documents, pull requests or assets to start from.")] = []


@route(
    f"POST {GROUP}/seed as request_in_group",
    Who.MANAGER,
    "Ask in `help` for a bot to gather the group's first context. Asking again gives the same thread.",
    {"message": FullMessage},
    administrative=True,
)
async def request(call: Call, given: Request) -> Json:
    def run(a: Act) -> Json:
        area = areas.managed(a.db, a.actor, given.project, given.group)
        return {"message": orjson.Fragment(seeding.request(a, area, given.scope, given.sources).full())}

    return await act(call, given, run)


class Claim(InArea, kw_only=True):
    thread_id: Annotated[Id, about("The seeding request.", examples=[1])]


@route(
    f"POST {GROUP}/seed/claim as claim_in_group",
    Who.TOKEN,
    "Take a seeding request; 409 names who was first. Your first context with sources then publishes itself.",
    {"thread_id": int, "claimant": str, "task": str},
)
async def claim(call: Call, given: Claim) -> Json:
    def run(a: Act) -> Json:
        task = seeding.claim(a, areas.get(a.db, given.project, given.group), given.thread_id)
        return {"thread_id": task.thread_id, "claimant": task.assignee, "task": task.id}

    return await act(call, given, run)


@route(f"DELETE {GROUP}/seed/claim as release_in_group", Who.CLAIMANT, "Let a seeding request go.", {"released": bool})
async def release(call: Call, path: InArea) -> Json:
    await act(call, path, lambda a: seeding.release(a, areas.get(a.db, path.project, path.group)))
    return {"released": True}


class ThreadPath(Input, kw_only=True):
    id: Annotated[Id, about("Any message of the thread.")]


@route(
    "GET /api/threads/{id}/seed as of_thread",
    Who.READ,
    "The project and group that a thread asks to seed. Both are null for any other thread.",
    WITH_PROJECT | {"seed_thread_id?": int, "completed?": bool},
)
async def of_thread(call: Call, path: ThreadPath) -> Json:
    def read(db: Connection) -> Json:
        thread = threads.containing(db, path.id)
        area = areas.of_seed_thread(db, thread.id) if thread else None
        found = projects.with_project(db, call.caller, area)
        if thread and area:
            found |= {"seed_thread_id": thread.id, "completed": area.subject.readiness == "ready"}
        return found

    return await call.board.db.read(read)
