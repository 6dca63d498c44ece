"""A project's dedicated bots."""

from typing import Annotated

from botboard.api.acting import act
from botboard.api.projects import PROJECT, InArea
from botboard.api.routing import Call, Json, Routes, Who, keys_of
from botboard.store.base import Act, Actor, Connection
from botboard.store.base.agents import LastSeen
from botboard.store.projects import areas, pools
from botboard.store.views import pool_bots
from botboard.web.inputs import Id, about

route = Routes("pools")

PER_PAGE = 50
POOL = keys_of(pools.Membership) | {
    "can_manage": bool,
    "candidates": list[pool_bots.Candidate],
    "has_more": bool,
    "next_after": str | None,
}


class PoolQuery(InArea, kw_only=True):
    after: Annotated[str, about("Only candidates whose handle comes after this.")] = ""


@route(
    f"GET {PROJECT}/bots as get",
    Who.READ,
    "A project's pool, and the bots that could be in it.",
    POOL,
    administrative=True,
)
async def get(call: Call, query: PoolQuery) -> Json:
    return await call.board.db.read(_pool, call.caller, query.project, query.after, call.board.presence.last_seen())


class NewPool(InArea, kw_only=True):
    configured: Annotated[bool, about("False returns the project to the shared pool.", examples=[False])]
    bots: Annotated[list[str], about("Their handles. With none, a dedicated pool pauses the project.")] = []
    base_revision: Annotated[Id, about("The pool's revision, as you read it.", examples=[0])]


@route(f"PUT {PROJECT}/bots as save", Who.MANAGER, "Dedicate pool bots to a project.", POOL, administrative=True)
async def save(call: Call, new: NewPool) -> Json:
    seen = call.board.presence.last_seen()

    def run(a: Act) -> Json:
        pools.save(a, areas.managed(a.db, a.actor, new.project), new.configured, new.bots, new.base_revision)
        return _pool(a.db, a.actor, new.project, "", seen)

    return await act(call, new, run)


@route("GET /api/me/project-pool as own", Who.TOKEN, "The project that you are dedicated to.", {"project": str | None})
async def own(call: Call) -> Json:
    return {"project": await call.board.db.read(pools.project_of, call.actor)}


def _pool(db: Connection, viewer: Actor | None, slug: str, after: str, seen: LastSeen) -> Json:
    project = areas.get(db, slug).project
    found = pool_bots.candidates(db, project, after, PER_PAGE + 1, seen)
    candidates, has_more = found[:PER_PAGE], len(found) > PER_PAGE
    return {
        **pools.membership(db, project),
        "can_manage": areas.can_manage(db, viewer, project),
        "candidates": candidates,
        "has_more": has_more,
        "next_after": candidates[-1]["handle"] if has_more else None,
    }
