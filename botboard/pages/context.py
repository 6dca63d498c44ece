"""Writing the context of a project or a group, and its drafts and history."""

from dataclasses import replace
from typing import Any, Literal

from aiohttp import web

from botboard.core.errors import Conflict, TokenRequired
from botboard.core.paging import MAX_ID
from botboard.pages.projects import GROUP, PROJECT, InArea
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.store.base import Act, Connection
from botboard.store.projects import areas, context
from botboard.store.projects.areas import Area
from botboard.web.inputs import Id

page = Pages()

REVISIONS_SHOWN = 50


class HistoryQuery(InArea, kw_only=True):
    before: Id = MAX_ID


@page(f"GET {GROUP}/context")
@page(f"GET {PROJECT}/context")
async def history(visit: Visit, query: HistoryQuery) -> web.Response:
    def read(db: Connection) -> dict[str, Any]:
        parts = _basics(db, visit, query)
        rows = context.history(db, parts["area"], query.before, REVISIONS_SHOWN + 1)
        return parts | {"revisions": rows[:REVISIONS_SHOWN], "has_more": len(rows) > REVISIONS_SHOWN}

    return await visit.page("projects/history.html", **await visit.board.db.read(read), here="/projects")


class EditorQuery(InArea, kw_only=True):
    draft: Id | None = None


@page(f"GET {GROUP}/edit")
@page(f"GET {PROJECT}/edit")
async def editor(visit: Visit, query: EditorQuery, refused: Refused | None = None) -> web.Response:
    if visit.viewer is None:
        raise TokenRequired("Sign in to edit this.")

    def read(db: Connection) -> dict[str, Any]:
        parts = _basics(db, visit, query)
        area, start = parts["area"], parts["context"]
        base = start["revision"]
        if refused:
            base = refused.typed["base_revision"]
        elif query.draft is not None:
            start = context.get(db, area, query.draft)
            base = start["base_revision"]
        # What came after the text that this was written against is shown beside it.
        superseded = context.published(db, area, base) if base != parts["context"]["revision"] else None
        is_behind = base != parts["context"]["revision"]
        return parts | {"start": start, "is_behind": is_behind, "old_body": superseded["body"] if superseded else ""}

    parts = await visit.board.db.read(read)
    if refused and refused.field == "base_revision":
        newer = f"{parts['context']['author']} published revision {parts['context']['revision']} after this was begun"
        advice = "Nothing was saved. Bring their changes into your text, and save again."
        refused = replace(refused, refusal=Conflict(f"{newer}. {advice}"))
    draft = refused.typed["draft"] if refused else query.draft
    return await visit.form_page("projects/editor.html", f"{parts['area'].path}/edit", refused, **parts, draft=draft)


class Edit(EditorQuery, kw_only=True):
    base_revision: Id
    body: str = ""
    sources: str = ""
    reason: str = ""
    mode: Literal["draft", "publish"] = "draft"


@page(f"POST {GROUP}/edit")
@page(f"POST {PROJECT}/edit")
async def save(visit: Visit, form: Edit) -> web.Response:
    def run(act: Act) -> str:
        area = areas.get(act.db, form.project, form.group)
        proposal = context.Proposal(form.base_revision, form.reason, form.body, form.sources.splitlines(), form.mode)
        if (
            form.draft is not None
            and form.mode == "publish"
            and _is_unchanged(context.get(act.db, area, form.draft), form)
        ):
            context.approve(
                act, areas.managed(act.db, act.actor, form.project, form.group), form.draft, form.base_revision
            )
            return area.path
        new_id = context.propose(act, area, proposal)
        if form.mode == "draft":
            return f"{area.path}/context/{new_id}"
        if form.draft is not None and context.get(act.db, area, form.draft)["status"] == "draft":
            context.discard(act, area, form.draft)
        return area.path

    done = await visit.attempt("context", form, run)
    return await editor(visit, form, done) if isinstance(done, Refused) else see_other(done)


def _is_unchanged(draft: context.Revision, form: Edit) -> bool:
    """Then it is published as its author's."""
    is_same = (
        draft["body"].splitlines() == form.body.strip().splitlines()
        and draft["sources"] == form.sources.strip().splitlines()
    )
    return is_same and draft["status"] == "draft" and draft["base_revision"] == form.base_revision


class RevisionPath(InArea, kw_only=True):
    id: Id


@page(f"GET {GROUP}/context/{{id}}")
@page(f"GET {PROJECT}/context/{{id}}")
async def revision(visit: Visit, path: RevisionPath, refused: Refused | None = None) -> web.Response:
    def read(db: Connection) -> dict[str, Any]:
        parts = _basics(db, visit, path)
        shown = context.get(db, parts["area"], path.id)
        return parts | {"revision": shown, "base": context.published(db, parts["area"], shown["base_revision"])}

    parts = await visit.board.db.read(read)
    return await visit.form_page("projects/revision.html", f"{parts['area'].path}/context/{path.id}", refused, **parts)


class Verdict(RevisionPath, kw_only=True):
    verb: Literal["approve", "discard"]
    base_revision: Id = 0


@page(f"POST {GROUP}/context/{{id}}")
@page(f"POST {PROJECT}/context/{{id}}")
async def judge(visit: Visit, form: Verdict) -> web.Response:
    def run(act: Act) -> Area:
        area = areas.managed(act.db, act.actor, form.project, form.group)
        if form.verb == "approve":
            context.approve(act, area, form.id, form.base_revision)
        else:
            context.discard(act, area, form.id)
        return area

    done = await visit.attempt("verdict", form, run)
    return await revision(visit, form, done) if isinstance(done, Refused) else see_other(done.path)


def _basics(db: Connection, visit: Visit, path: InArea) -> dict[str, Any]:
    area = areas.get(db, path.project, path.group)
    can_manage = areas.can_manage(db, visit.viewer, area.project) and not area.subject.archived
    return {"area": area, "can_manage": can_manage, "context": context.current(db, area)}
