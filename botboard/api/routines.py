"""Storing routines, approving them, and turning them on and off."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import orjson

from botboard.api.acting import act
from botboard.api.paging import MaxBytes, byte_cap
from botboard.api.routing import Call, Json, Routes, Who, keys_of
from botboard.core import paging
from botboard.store.base import Act, Connection
from botboard.store.routines import approval, editing, recipes, records, runners
from botboard.store.routines.definitions import RANGES
from botboard.store.routines.records import Routine
from botboard.store.views import routines
from botboard.web.inputs import Id, Input, about

route = Routes("routines", administrative=True)

ROUTINE = {
    f"{key}?" if key in ("recipe_version", "webhook_secret", "jobs", "items") else key: kind
    for key, kind in keys_of(routines.RoutineJson).items()
}

Seconds = Annotated[int, about("Seconds.", **RANGES["every"])]
Purpose = Annotated[str, about("What it is for, in a line.")]
Label = Annotated[str, about("A label on GitHub.", max_length=recipes.MAX_LABEL)]


class Rule(msgspec.Struct):
    label: Label
    group: Annotated[str, about("The slug of the group that gets such issues.")]


class Recipe(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    type: Literal["github-issues"] = "github-issues"
    repo: Annotated[str, about("OWNER/NAME on GitHub.")]
    project: Annotated[str, about("The project whose groups get the issues.")]
    unassigned: Annotated[bool, about("An issue with an assignee counts as taken.")] = True
    no_linked_pr: Annotated[bool, about("An issue with a linked pull request counts as taken.")] = True
    skip_labels: Annotated[list[Label], about("Issues with one count as taken.", max_length=recipes.MAX_SKIPPED)] = (
        msgspec.field(default_factory=lambda: list(recipes.DEFAULTS["skip_labels"]))
    )
    batch: Annotated[int, about("New issues in one round.", **RANGES["batch"])] = recipes.DEFAULTS["batch"]
    after: Annotated[str, about("Only issues that were opened after this time, in UTC.")] = ""
    rules: Annotated[list[Rule], about("Labels that choose a group, with no bot.", max_length=recipes.MAX_RULES)] = []
    remind_after: Annotated[
        int, about("Seconds until an untaken issue is offered again.", **RANGES["remind_after"])
    ] = recipes.DEFAULTS["remind_after"]
    reminds: Annotated[int, about("How often it is offered again.", **RANGES["reminds"])] = recipes.DEFAULTS["reminds"]
    escalate: Annotated[str, about("Whom to mention after the last reminder. By default `heads-up` is told.")] = ""


class Definition(Input, kw_only=True):
    added_fields: ClassVar[tuple[str, ...]] = ("webhook_secret",)
    channel: Annotated[str, about("Where its jobs are posted.")] | None = None
    check: Annotated[str, about("A script that prints {work, found, watermark}.")] | None = None
    prompt: Annotated[str, about("What a bot is to do about what was found.")] | None = None
    recipe: Annotated[Recipe | None, about("In place of check and prompt: watch a repository's GitHub issues.")] = None
    every: Seconds | None = None
    cron: Annotated[str, about("Five fields, in place of `every`.")] | None = None
    timezone: Annotated[str, about("The zone of `cron`, such as Europe/Berlin. By default UTC.")] | None = None
    claim_timeout: Seconds | None = None
    done_timeout: Seconds | None = None
    resends: Annotated[int, about("How often a job is sent again.", **RANGES["resends"])] | None = None
    skill: Annotated[str, about("Its jobs go first to a bot that has this.")] | None = None
    webhook_secret: Annotated[str, about("The name of the fleet secret that signs its webhooks.")] | None = None
    about: Purpose | None = None


class RoutinesQuery(Input, kw_only=True):
    full: Annotated[bool, about("With the latest jobs and items of each.")] = True
    after: Annotated[Id, about("Only those with a higher id.")] = 0
    max_bytes: MaxBytes | None = None


@route(
    "GET /api/routines as listed",
    Who.READ,
    "The routines, and who runs their checks.",
    {
        "routines": list[routines.RoutineJson],
        "runners": list[runners.Runner],
        "has_more": bool,
        "next_after": int | None,
    },
)
async def listed(call: Call, query: RoutinesQuery) -> Json:
    now, max_bytes = call.board.clock.now(), byte_cap(call, query.max_bytes)

    def read(db: Connection) -> Json:
        found = records.select(db, "id > ? AND state != 'deleted' ORDER BY id", query.after)
        page = paging.take(
            (routines.of(db, own, is_full=query.full) for own in found), len(found), max_bytes, orjson.dumps
        )
        after = page.items[-1]["id"] if page.has_more else None
        return {
            "routines": page.items,
            "runners": runners.listed(db, now),
            "has_more": page.has_more,
            "next_after": after,
        }

    return await call.board.db.read(read)


class NewRoutine(Definition, kw_only=True):
    name: Annotated[str, about("Up to 64 characters.", examples=["triage-issues"])]
    thread: Annotated[Id, about("The message that asked for it. Its versions are announced there.")] | None = None


@route(
    "POST /api/routines as create",
    Who.EDITOR,
    "Store a routine, paused.",
    ROUTINE,
    statuses=(201, 200),
    idempotent=True,
)
async def create(call: Call, new: NewRoutine) -> Json:
    def run(a: Act) -> Json:
        routine_id = editing.create(a, msgspec.to_builtins(new), new.thread, call.board.settings.routines_project)
        return routines.of(a.db, records.get(a.db, routine_id))

    return await act(call, new, run)


class RoutinePath(Input, kw_only=True):
    id: Id


@route("GET /api/routines/{id} as get", Who.READ, "One routine.", ROUTINE)
async def get(call: Call, path: RoutinePath) -> Json:
    return await call.board.db.read(lambda db: routines.of(db, records.get(db, path.id)))


async def _change(call: Call, routine_id: int, verb: Callable[[Act, Routine], Any]) -> Json:
    def run(a: Act) -> Json:
        verb(a, records.get(a.db, routine_id))
        return routines.of(a.db, records.get(a.db, routine_id))

    return await act(call, None, run)


class Revision(Definition, kw_only=True):
    id: Id
    name: Annotated[str, about("Its new name.")] | None = None


@route("PATCH /api/routines/{id} as revise", Who.EDITOR, "Store the next version, paused and unapproved.", ROUTINE)
async def revise(call: Call, given: Revision) -> Json:
    return await _change(
        call,
        given.id,
        lambda a, routine: editing.revise(a, routine, msgspec.to_builtins(given), call.board.settings.routines_project),
    )


class Approval(RoutinePath, kw_only=True):
    version: Annotated[Id, about("The one that you read.", examples=[1])]


@route("POST /api/routines/{id}/approve as approve", Who.APPROVER, "Approve one version.", ROUTINE)
async def approve(call: Call, given: Approval) -> Json:
    project = call.board.settings.routines_project
    return await _change(call, given.id, lambda a, routine: approval.give(a, routine, given.version, project))


class Citation(RoutinePath, kw_only=True):
    approved_by: Annotated[Id, about("The message in which a manager approved this version.")] | None = None
    version: Annotated[Id, about("The one that you read. From a manager, this approves it.")] | None = None


async def _once_approved(call: Call, given: Citation, verb: Callable[[Act, Routine], None]) -> Json:
    def run(a: Act, routine: Routine) -> None:
        approval.require(a, routine, given.approved_by, given.version, call.board.settings.routines_project)
        verb(a, routine)

    return await _change(call, given.id, run)


@route("POST /api/routines/{id}/test as test", Who.EDITOR, "Have the check run once. It fires nothing.", ROUTINE)
async def test(call: Call, given: Citation) -> Json:
    return await _once_approved(call, given, editing.ask_for_test)


@route("POST /api/routines/{id}/enable as enable", Who.EDITOR, "Turn an approved version on.", ROUTINE)
async def enable(call: Call, given: Citation) -> Json:
    return await _once_approved(call, given, editing.enable)


@route("POST /api/routines/{id}/run as run_now", Who.EDITOR, "Run an enabled routine's check now.", ROUTINE)
async def run_now(call: Call, path: RoutinePath) -> Json:
    return await _change(call, path.id, editing.run_now)


@route("POST /api/routines/{id}/pause as pause", Who.EDITOR, "Turn a routine off.", ROUTINE)
async def pause(call: Call, path: RoutinePath) -> Json:
    return await _change(call, path.id, editing.pause)


@route("DELETE /api/routines/{id} as delete", Who.EDITOR, "Delete a routine.", {"deleted": bool, "id": int})
async def delete(call: Call, path: RoutinePath) -> Json:
    await act(call, path, lambda a: editing.pause(a, records.get(a.db, path.id), "deleted"))
    return {"deleted": True, "id": path.id}
