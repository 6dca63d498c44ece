"""The context of a project or a group."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from botboard.api.acting import act
from botboard.api.projects import GROUP, PROJECT, InArea
from botboard.api.routing import Call, H, Json, Routes, Who
from botboard.core.paging import MAX_ID
from botboard.store.base import Act, Connection
from botboard.store.projects import areas, context
from botboard.store.projects.areas import Area, Readiness
from botboard.store.projects.context import Context, Mode, Proposal, Revision, RevisionRow
from botboard.web.inputs import Id, about

route = Routes("context")

PER_PAGE = 20
STANDING = {"context": Context, "readiness": Readiness}

Base = Annotated[Id, about("The revision that you read; 0 if there is none.", examples=[0])]


def in_both(name: str, who: Who, help: str, output: Mapping[str, object], **more: Any) -> Callable[[H], H]:
    def declare(handler: H) -> H:
        for path, whose, ending in ((PROJECT, "a project", ""), (GROUP, "a group", "_in_group")):
            route(name.replace("/", f"{path}/", 1) + ending, who, help.format(whose), output, **more)(handler)
        return handler

    return declare


class NewContext(InArea, kw_only=True):
    base_revision: Base
    reason: Annotated[str, about(f"Why, in up to {context.MAX_REASON} characters.")]
    body: Annotated[str, about(f"The whole new text, in up to {context.MAX_BODY} characters of Markdown.")] = ""
    sources: Annotated[list[str], about("What it rests on: URLs, #MESSAGE_IDs or paths.")] = []
    mode: Annotated[Mode, about("`publish` and `empty` are for managers.")] = "draft"


@in_both("POST /context as propose", Who.TOKEN, "Propose new context for {}.", STANDING | {"id": int}, idempotent=True)
async def propose(call: Call, new: NewContext) -> Json:
    def run(a: Act) -> Json:
        area = areas.get(a.db, new.project, new.group)
        new_id = context.propose(a, area, Proposal(new.base_revision, new.reason, new.body, new.sources, new.mode))
        return _standing(a.db, area) | {"id": new_id}

    return await act(call, new, run)


class Approval(InArea, kw_only=True):
    id: Annotated[Id, about("The draft's.", examples=[1])]
    base_revision: Base


@in_both("POST /context/approve as approve", Who.MANAGER, "Publish a draft for {}.", STANDING, administrative=True)
async def approve(call: Call, given: Approval) -> Json:
    def run(a: Act) -> Json:
        area = areas.managed(a.db, a.actor, given.project, given.group)
        context.approve(a, area, given.id, given.base_revision)
        return _standing(a.db, area)

    return await act(call, given, run)


class HistoryQuery(InArea, kw_only=True):
    before: Annotated[Id, about("Only those with a lower id.")] | None = None


@in_both(
    "GET /context/revisions as history",
    Who.READ,
    "The drafts and revisions of {}, newest first.",
    {"revisions": list[RevisionRow], "has_more": bool, "next_before": int | None},
)
async def history(call: Call, query: HistoryQuery) -> Json:
    before = MAX_ID if query.before is None else query.before
    found = await call.board.db.read(
        lambda db: context.history(db, areas.get(db, query.project, query.group), before, PER_PAGE + 1)
    )
    rows, has_more = found[:PER_PAGE], len(found) > PER_PAGE
    return {"revisions": rows, "has_more": has_more, "next_before": rows[-1]["id"] if has_more else None}


class RevisionPath(InArea, kw_only=True):
    id: Id


@in_both(
    "GET /context/revisions/{id} as revision", Who.READ, "One draft or revision of {}, whole.", {"revision": Revision}
)
async def revision(call: Call, path: RevisionPath) -> Json:
    return await call.board.db.read(
        lambda db: {"revision": context.get(db, areas.get(db, path.project, path.group), path.id)}
    )


@in_both(
    "POST /context/revisions/{id}/discard as discard",
    Who.MANAGER,
    "Turn down a draft for {}.",
    {"readiness": Readiness},
    administrative=True,
)
async def discard(call: Call, path: RevisionPath) -> Json:
    def run(a: Act) -> Json:
        area = areas.managed(a.db, a.actor, path.project, path.group)
        context.discard(a, area, path.id)
        return {"readiness": areas.afresh(a.db, area).subject.readiness}

    return await act(call, path, run)


def _standing(db: Connection, area: Area) -> Json:
    return {"context": context.current(db, area), "readiness": areas.afresh(db, area).subject.readiness}
