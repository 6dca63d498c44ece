"""The queue of what needs a person, each item's action, and where pushes go."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple, cast

from aiohttp import web

from botboard.core.errors import Conflict, Invalid, Refusal, TokenRequired
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.runtime.attention import LinkedItem, Wanted
from botboard.store.base import Act, Connection, admins
from botboard.store.delivery import steps
from botboard.store.fleet import boxes, desired_states, pushes
from botboard.store.projects import administration, areas, context
from botboard.store.routines import approval, editing, records, runners
from botboard.store.tasks import asks, details, lifecycle, reviews
from botboard.store.views.attention import queue, rights
from botboard.store.views.attention.items import Item, Matter
from botboard.store.wakes import unattended
from botboard.store.wakes.brakes import budgets, loops
from botboard.web import address
from botboard.web.inputs import Id, Input
from botboard.web.pushes import PUSHER

page = Pages()

SHOWN = 50


class Queue(NamedTuple):
    # With only the actions that the viewer may take.
    items: list[LinkedItem]
    to_read: dict[str, Any]


class QueueQuery(Input, kw_only=True):
    offset: Id = 0


@page("GET /admin")
async def show(visit: Visit, query: QueueQuery) -> web.Response:
    return await _show(visit, None, query.offset)


async def _show(visit: Visit, refused: Refused | None, offset: int = 0) -> web.Response:
    board = visit.board
    waiting = await visit.queue(Wanted(SHOWN, offset))
    parts = {
        "queue": await ready_to_show(visit, waiting.items),
        "total": waiting.total,
        "offset": offset,
        "push": await visit.request.app[PUSHER].status() if visit.viewer and visit.viewer.is_admin else None,
    }
    return await visit.form_page(
        "attention/show.html", "/admin", refused, **parts, here="/", is_exposed=board.is_exposed
    )


async def ready_to_show(visit: Visit, items: Sequence[Matter]) -> Queue:
    def read(db: Connection) -> Queue:
        shown = []
        for item in cast(Sequence[LinkedItem], items):
            verbs = rights.allowed(db, visit.viewer, item, item["actions"], visit.board.settings.routines_project)
            shown.append(item | {"actions": {verb: item["actions"][verb] for verb in verbs}})
        return Queue(shown, _to_read(db, items))

    return await visit.board.db.read(read)


def _to_read(db: Connection, items: Sequence[Matter]) -> dict[str, Any]:
    """By key, what has to be on screen before it may be approved: a draft beside its base, or a routine's script."""
    found: dict[str, Any] = {}
    for item in items:
        facts = item["facts"]
        if item["kind"] == "draft" and (area := areas.of_channel(db, facts["channel"])):
            current = context.current(db, area)
            found[item["key"]] = context.get(db, area, int(item["where"])), current
        elif item["kind"] == "routine_approval":
            for routine in records.select(db, "id = ? AND version = ?", int(item["where"]), facts["version"]):
                found[item["key"]] = routine.definition
    return found


class Decision(Input, kw_only=True):
    key: str
    verb: str = "answer"
    option: str = ""
    text: str = ""
    revision: Id | None = None


@page("POST /admin")
async def decide(visit: Visit, form: Decision) -> web.Response:
    board, seen = visit.board, visit.board.presence.last_seen()

    def run(act: Act) -> None:
        entries = queue.entries(act.db, seen, board.vault.unreadable)
        item = next((queue.described(own) for own in entries if own.key == form.key), None)
        if item is None:
            raise Conflict("That has been dealt with in the meantime, or has changed.")
        if form.verb not in item["verbs"]:
            raise Invalid(f"`verb` must be one of: {', '.join(item['verbs'])}.")
        _do(act, item, form, board.settings.routines_project)

    refused = await visit.attempt("decision", form, run)
    return await _show(visit, refused) if refused else see_other(visit.came_from("/admin"))


def _do(act: Act, item: Item, form: Decision, admin_project: str) -> None:
    facts = item["facts"]
    where, text = item["where"], form.text.replace("\r\n", "\n")
    match item["kind"], form.verb:
        case "ask", "answer":
            asks.answer(act, int(where), form.option, text)
        case "ask", "withdraw":
            asks.withdraw(act, int(where))
        case "change" | "red_base", "retry":
            steps.retry(act, facts["task"])
        case "review" | "blocked" | "change" | "pull_request", "accept" | "return":
            reviews.decide(act, where, form.revision, "accept" if form.verb == "accept" else "return", text)
        case "stranded", "unblock":
            details.edit(act, where, form.revision, {"depends_on": facts["depends_on"]})
        case "blocked" | "expired" | "stranded", "cancel":
            lifecycle.update(act, where, form.revision, "cancelled", text)
        case "expired", "release":
            lifecycle.release(act, where, form.revision, expired=True)
        case "request", "retry":
            unattended.retry(act, int(where))
        case "request", "dismiss":
            unattended.dismiss(act, int(where), facts["bot"])
        case "request", "unassign":
            lifecycle.release(act, facts["task"], None)
        case "draft", verb:
            area = areas.of_channel(act.db, facts["channel"])
            assert area
            areas.require_manager(act.db, act.actor, area.project)
            if verb == "approve":
                context.approve(act, area, int(where), facts["base_revision"])
            else:
                context.discard(act, area, int(where))
        case "routine_approval", _:
            approval.give(act, records.get(act.db, int(where)), facts["version"], admin_project)
        case "routine", _:
            administration.require_editor(act.db, act.actor, admin_project)
            editing.enable(act, records.get(act.db, facts["id"]))
        case "loop", verb:
            loops.resume(act.db, act.actor, int(where), drop_held=verb == "end")
        case "budget", _:
            budgets.lift(act, facts["scope"], facts["subject"], facts["period"])
        case "approval", _ if "runner" in facts:
            runners.judge(act, facts["runner"], True)
        case "approval", _:
            boxes.approve(act, where)
        case "down", verb:
            desired_states.ask(act, facts["handle"], where, "start" if verb == "start" else "stop")


class PushForm(Input, kw_only=True):
    secret_fields: ClassVar[tuple[str, ...]] = ("url", "token")
    verb: Literal["save", "test", "off"]
    format: pushes.Format = "ntfy"
    url: str = ""
    token: str = ""


@page("POST /admin/push")
async def change_push(visit: Visit, form: PushForm) -> web.Response:
    pusher = visit.request.app[PUSHER]
    try:
        admins.require(visit.person)
        visit.count_write()
        if form.verb == "save":
            await pusher.aim(visit.person, form.format, form.url, form.token, address.board_url(visit.request))
        await (pusher.turn_off(visit.person) if form.verb == "off" else pusher.test())
    except TokenRequired:
        raise
    except Refusal as refusal:
        return await _show(visit, Refused("push", {"url": "", "token": ""}, refusal))
    return see_other("/admin#push")
