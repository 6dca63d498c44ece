"""Seeing the boxes, and asking their keepers for bots."""

import asyncio
from typing import Annotated, ClassVar

import orjson

from botboard.api.acting import act
from botboard.api.paging import Limit, MaxBytes, byte_cap
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core import paging
from botboard.core.errors import Conflict
from botboard.runtime import package
from botboard.runtime.removals import finish
from botboard.store.base import Act, Connection
from botboard.store.fleet import boxes, desired_states, moves, removals, sandbox
from botboard.store.fleet.desired_states import Verb
from botboard.store.views import fleet
from botboard.web.inputs import Input, about

route = Routes("fleet", administrative=True)

OK = {"ok": bool}

BoxName = Annotated[str, about("A box's name.", examples=["box-3"])]
Harness = Annotated[str, about(f"One of {', '.join(desired_states.HARNESSES)}.", examples=["claude"])]
Project = Annotated[str, about("A project whose pool it joins when it starts.")]


class FleetQuery(Input, kw_only=True):
    after: Annotated[str, about("Only boxes whose name comes after this.")] = ""
    limit: Limit = paging.MAX_LIMIT
    max_bytes: MaxBytes | None = None


@route(
    "GET /api/fleet as listed",
    Who.READ,
    "The boxes, their load, and what each bot is doing.",
    {"hosts": list[fleet.Host], "build": str, "stale_after": int, "has_more": bool, "next_after": str | None},
)
async def listed(call: Call, query: FleetQuery) -> Json:
    seen, max_bytes = call.board.presence.last_seen(), byte_cap(call, query.max_bytes)

    def read(db: Connection) -> paging.Page[Json]:
        found = boxes.select(db, "name > ? ORDER BY name LIMIT ?", query.after, query.limit + 1)
        return paging.take((fleet.host(db, box, seen) for box in found), query.limit, max_bytes, orjson.dumps)

    page = await call.board.db.search(read)
    after = page.items[-1]["name"] if page.has_more else None
    fixed = {"build": await asyncio.to_thread(package.build), "stale_after": boxes.SILENT_SECONDS}
    return {"hosts": page.items, **fixed, "has_more": page.has_more, "next_after": after}


class BoxPath(Input, kw_only=True):
    name: str


@route("POST /api/fleet/hosts/{name}/approve as approve", Who.ADMIN, "Let a box have the secrets.", OK)
async def approve(call: Call, path: BoxPath) -> Json:
    await act(call, path, lambda a: boxes.approve(a, path.name))
    return {"ok": True}


@route("DELETE /api/fleet/hosts/{name} as give_back", Who.OPERATOR, "Give a box's name back.", OK)
async def give_back(call: Call, path: BoxPath) -> Json:
    await act(call, path, lambda a: boxes.give_back(a, path.name))
    return {"ok": True}


class Drain(BoxPath, kw_only=True):
    to: Annotated[str, about("By default, for each bot the approved box with the most room.")] = ""


@route(
    "POST /api/fleet/hosts/{name}/drain as drain",
    Who.OPERATOR,
    "Move every bot off a box.",
    OK | {"moved": dict[str, str], "skipped": dict[str, str]},
)
async def drain(call: Call, given: Drain) -> Json:
    moved, skipped = await act(call, given, lambda a: moves.drain(a, given.name, given.to))
    return {"ok": True, "moved": moved, "skipped": skipped}


class BotPath(Input, kw_only=True):
    handle: str


Choice = Annotated[str, about("From its next start. Empty goes back to the CLI's own.")]
Sandbox = Annotated[bool, about("Whether it is confined, from its next start. A box's own BOT_SANDBOX=on wins.")]


class Request(BotPath, kw_only=True):
    host: BoxName
    run: Annotated[bool, about("True starts the bot, and false stops it.")]
    harness: Harness = ""
    kill: Annotated[bool, about("With `run` false: do not wait for its run to end.")] = False
    restart: Annotated[bool, about("With `run` true: stop it first, once its run has ended.")] = False
    project: Project = ""
    model: Choice | None = None
    effort: Choice | None = None
    sandbox: Sandbox | None = None


@route("PUT /api/fleet/bots/{handle} as ask", Who.OPERATOR, "Start, stop, kill or restart a bot.", OK)
async def ask(call: Call, given: Request) -> Json:
    def run(a: Act) -> None:
        boxes.controlled(a.db, a.actor, given.host)
        if given.kill if given.run else given.restart:
            raise Conflict("`kill` goes with `run` false, and `restart` with `run` true.")
        verb: Verb = ("restart" if given.restart else "start") if given.run else "kill" if given.kill else "stop"
        desired_states.ask(a, given.handle, given.host, verb, given.harness, given.project)
        desired_states.choose_model(a, given.handle, given.model, given.effort)
        sandbox.choose(a, given.handle, given.sandbox)

    await act(call, given, run)
    return {"ok": True}


class NewBot(Input, kw_only=True):
    added_fields: ClassVar[tuple[str, ...]] = ("model", "effort", "sandbox")
    host: BoxName
    harness: Harness
    project: Project = ""
    model: Choice | None = None
    effort: Choice | None = None
    sandbox: Sandbox | None = None


@route(
    "POST /api/fleet/bots as create",
    Who.OPERATOR,
    "Start a new pool bot under a free first name.",
    OK | {"handle": str},
    idempotent=True,
)
async def create(call: Call, new: NewBot) -> Json:
    def run(a: Act) -> Json:
        handle = desired_states.ask_for_new(a, new.host, new.harness, new.project)
        desired_states.choose_model(a, handle, new.model, new.effort)
        sandbox.choose(a, handle, new.sandbox)
        return {"ok": True, "handle": handle}

    return await act(call, new, run)


@route("DELETE /api/fleet/bots/{handle} as forget", Who.OPERATOR, "Forget what was asked of a bot.", OK)
async def forget(call: Call, path: BotPath) -> Json:
    await act(call, path, lambda a: desired_states.forget(a, path.handle))
    return {"ok": True}


@route(
    "POST /api/fleet/bots/{handle}/remove as remove",
    Who.OPERATOR,
    "Stop a bot for good, end its token and give its work to others.",
    OK | {"handle": str, "released": list[str], "left": str},
)
async def remove(call: Call, path: BotPath) -> Json:
    seen = call.board.presence.last_seen()
    done = await act(call, path, lambda a: removals.remove(a, path.handle, seen))
    finish(call.board, done)
    return {"ok": True, "handle": done.handle, "released": [task.id for task in done.tasks], "left": done.left}


class Move(BotPath, kw_only=True):
    to: BoxName


@route("POST /api/fleet/bots/{handle}/move as move", Who.OPERATOR, "Move a bot to another box.", OK)
async def move(call: Call, given: Move) -> Json:
    await act(call, given, lambda a: moves.start(a, given.handle, given.to))
    return {"ok": True}
