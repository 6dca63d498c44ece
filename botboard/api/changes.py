"""A task's change: submitting it, reviewing it, and reading it."""

from typing import Annotated

import msgspec

from botboard.api.acting import act
from botboard.api.listing import MORE, ListInput
from botboard.api.routing import Call, Json, Routes, Who
from botboard.api.subtasks import Noted
from botboard.api.tasks import CHANGED, changed
from botboard.store.base import Act
from botboard.store.delivery import reviews, steps
from botboard.store.tasks import guards, lifecycle
from botboard.store.tasks.reviews import Verdict
from botboard.store.views import changes
from botboard.web.inputs import Input, about

route = Routes("changes")


@route(
    "POST /api/tasks/{id}/submit as submit",
    Who.TOKEN,
    "Put your task in review. Where its project delivers, its branch is then checked, reviewed and merged.",
    CHANGED,
    idempotent=True,
)
async def submit(call: Call, given: Noted) -> Json:
    return await act(call, given, lambda a: changed(a, lifecycle.submit(a, given.id, given.revision, given.body)))


class Comment(msgspec.Struct):
    path: Annotated[str, about("The file, as the diff names it.")]
    line: Annotated[int, about("In the new file; negative for one that was removed.", ge=-(10**9), le=10**9)]
    body: Annotated[str, about("What to say about that line.")]


class Review(Noted, kw_only=True):
    head: Annotated[str, about("Refuse unless this is still the change's head.", max_length=64)] = ""
    comments: Annotated[list[Comment], about("On lines of its diff.", max_length=reviews.MAX_COMMENTS)] = []

    def give(self, a: Act, verdict: Verdict) -> Json:
        guards.current(a, self.id, self.revision)
        comments = [reviews.Comment(own.path, own.line, own.body) for own in self.comments]
        return changed(a, reviews.decide(a, self.id, verdict, self.body, self.head, comments))


@route(
    "POST /api/tasks/{id}/approve as approve", Who.TOKEN, "As its reviewer: approve a change.", CHANGED, idempotent=True
)
async def approve(call: Call, review: Review) -> Json:
    return await act(call, review, lambda a: review.give(a, "accept"))


@route(
    "POST /api/tasks/{id}/return as send_back",
    Who.TOKEN,
    "As its reviewer: send a change back.",
    CHANGED,
    idempotent=True,
)
async def send_back(call: Call, review: Review) -> Json:
    return await act(call, review, lambda a: review.give(a, "return"))


class TaskPath(Input, kw_only=True):
    id: str


@route(
    "POST /api/tasks/{id}/retry as retry",
    Who.VERIFIED,
    "Try a stuck change's step or review again.",
    {"ok": bool},
    administrative=True,
)
async def retry(call: Call, path: TaskPath) -> Json:
    await act(call, path, lambda a: steps.retry(a, path.id))
    return {"ok": True}


@route(
    "GET /api/tasks/{id}/change as get",
    Who.READ,
    "A change, with its checks and reviews.",
    {"change": changes.FullChange},
)
async def get(call: Call, path: TaskPath) -> Json:
    text_bytes = max(call.board.settings.max_response_bytes // (3 * changes.SHOWN), 20)
    return {"change": await call.board.db.read(changes.get, path.id, text_bytes)}


class DiffQuery(ListInput, kw_only=True):
    id: str


@route("GET /api/tasks/{id}/diff as diff", Who.READ, "A change's diff, by file.", {"files": list[changes.File]} | MORE)
async def diff(call: Call, query: DiffQuery) -> Json:
    patch_bytes = call.board.settings.max_response_bytes * 3 // 4
    return await query.page(
        call, "files", query.id, (0,), lambda db, after: changes.files(db, after, query.id, patch_bytes)
    )
