"""Projects' targets, boxes' limits, and what the board did to meet them."""

from typing import Annotated

import orjson

from botboard.api.acting import act
from botboard.api.fleet import OK, BoxPath
from botboard.api.paging import Limit, MaxBytes, byte_cap
from botboard.api.projects import PROJECT, InArea
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core import paging
from botboard.core.models import HARNESSES
from botboard.store.base import Act, Connection, names
from botboard.store.fleet.scaling import limits
from botboard.store.projects import areas, targets
from botboard.store.projects.targets import DEFAULT_IDLE_SECONDS, LONGEST_IDLE_SECONDS, MOST_BOTS, Target
from botboard.store.views import scaling
from botboard.store.views.scaling import BoxScaling, ProjectScaling, ScalingEvent, TargetJson
from botboard.web.inputs import Id, Input, about

route = Routes("scaling", administrative=True)

MORE = {"has_more": bool, "next_after": str | None}


class ByName(Input, kw_only=True):
    after: Annotated[str, about("Only those whose name comes after this.")] = ""
    limit: Limit = paging.MAX_LIMIT
    max_bytes: MaxBytes | None = None


@route(
    "GET /api/scaling/projects as projects",
    Who.READ,
    "Each project with a target: its bots, the work that waits, and why it gets no more.",
    {"projects": list[ProjectScaling]} | MORE,
)
async def projects(call: Call, query: ByName) -> Json:
    found = await call.board.db.search(scaling.projects, call.board.presence.last_seen())
    return _page(call, query, "projects", {own["project"]: dict(own) for own in found})


@route(
    "GET /api/scaling/boxes as boxes",
    Who.READ,
    "Each box's labels and limits, and how much of them is in use.",
    {"boxes": list[BoxScaling]} | MORE,
)
async def boxes(call: Call, query: ByName) -> Json:
    found = await call.board.db.search(scaling.boxes, call.board.presence.last_seen())
    return _page(call, query, "boxes", {own["name"]: dict(own) for own in found})


def _page(call: Call, query: ByName, key: str, by_name: dict[str, Json]) -> Json:
    later = sorted(name for name in by_name if name > query.after)
    page = paging.take(map(by_name.__getitem__, later), query.limit, byte_cap(call, query.max_bytes), orjson.dumps)
    after = later[len(page.items) - 1] if page.has_more else None
    return {key: page.items, "has_more": page.has_more, "next_after": after}


class EventQuery(Input, kw_only=True):
    project: Annotated[str, about("Only this project's.")] = ""
    before: Annotated[Id, about("Only those with a lower id.")] = paging.MAX_ID
    limit: Limit = 50
    max_bytes: MaxBytes | None = None


@route(
    "GET /api/scaling/events as events",
    Who.READ,
    "Which bots the board started and retired, and why. The newest come first.",
    {"events": list[ScalingEvent], "has_more": bool, "next_before": int | None},
)
async def events(call: Call, query: EventQuery) -> Json:
    found = await call.board.db.read(scaling.events, names.plain_slug(query.project), query.before, query.limit + 1)
    page = paging.take(found, query.limit, byte_cap(call, query.max_bytes), orjson.dumps)
    before = page.items[-1]["id"] if page.has_more else None
    return {"events": page.items, "has_more": page.has_more, "next_before": before}


@route(f"GET {PROJECT}/target as get_target", Who.READ, "A project's target, or null.", {"target": TargetJson | None})
async def get_target(call: Call, path: InArea) -> Json:
    def read(db: Connection) -> Json:
        target = targets.find(db, areas.get(db, path.project).channel)
        return {"target": target and scaling.target_json(target)}

    return await call.board.db.read(read)


class NewTarget(InArea, kw_only=True):
    max_bots: Annotated[int, about("The most bots that it wants.", ge=0, le=MOST_BOTS, examples=[5])]
    min_bots: Annotated[int, about("The bots that stand by even with no work.", ge=0, le=MOST_BOTS)] = 0
    harness: Annotated[str, about(f"One of {', '.join(HARNESSES)}. Empty takes whichever a box has.")] = ""
    idle_seconds: Annotated[
        int, about("A bot is retired once it has not been needed for this long.", ge=1, le=LONGEST_IDLE_SECONDS)
    ] = DEFAULT_IDLE_SECONDS


@route(
    f"PUT {PROJECT}/target as set_target",
    Who.MANAGER,
    "Have the board start bots for a project when work waits, and retire them afterwards.",
    {"target": TargetJson},
)
async def set_target(call: Call, new: NewTarget) -> Json:
    def run(a: Act) -> Json:
        wanted = Target(new.project, new.min_bots, new.max_bots, new.harness, new.idle_seconds)
        return {"target": scaling.target_json(targets.put(a, wanted))}

    return await act(call, new, run)


@route(
    f"DELETE {PROJECT}/target as remove_target",
    Who.MANAGER,
    "Start no more bots for a project, and retire those that the board started.",
    OK,
)
async def remove_target(call: Call, path: InArea) -> Json:
    await act(call, path, lambda a: targets.remove(a, path.project))
    return {"ok": True}


class BoxLimit(BoxPath, kw_only=True):
    max_bots: Annotated[
        Annotated[int, about("A number of bots.", ge=0, le=limits.MOST_BOTS)] | None,
        about(
            "The lower of this and its keeper's `KEEPER_MAX_BOTS` counts. Null leaves it to the keeper.", examples=[4]
        ),
    ]


@route("PUT /api/fleet/hosts/{name}/limit as set_limit", Who.OPERATOR, "Set the most bots that a box runs.", OK)
async def set_limit(call: Call, given: BoxLimit) -> Json:
    await act(call, given, lambda a: limits.put(a, given.name, given.max_bots))
    return {"ok": True}
