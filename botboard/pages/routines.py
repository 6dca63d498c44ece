"""The routines: what each runs, what it found, and the buttons that approve and control it."""

import json
from typing import Any, Literal

from aiohttp import web

from botboard.core.clock import iso
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.store.base import Act, Connection
from botboard.store.messages import channels
from botboard.store.projects import administration, areas
from botboard.store.routines import approval, editing, records, runners
from botboard.store.views import routines, status
from botboard.web.inputs import Id, Input

page = Pages()

# A runner's calls are noted at least this often.
QUIET_SECONDS = 90


@page("GET /routines")
async def listed(visit: Visit) -> web.Response:
    return await _listed(visit, None)


async def _listed(visit: Visit, refused: Refused | None) -> web.Response:
    now, project = visit.board.clock.now(), visit.board.settings.routines_project

    def read(db: Connection) -> dict[str, Any]:
        found = records.select(db, "state != 'deleted' ORDER BY id")
        return {
            "routines": [routines.of(db, routine, is_full=False) for routine in found],
            "runners": runners.listed(db, now),
            "figures": status.of_routines(db, now, project),
            "has_admin_project": areas.find_project(db, project) is not None,
            "can_manage": approval.is_manager(db, visit.viewer, project),
        }

    return await visit.form_page(
        "routines/list.html", "/routines", refused, **await visit.board.db.read(read), here="/fleet"
    )


class Verdict(Input, kw_only=True):
    handle: str
    verb: Literal["approve", "remove"]


@page("POST /routines")
async def judge_runner(visit: Visit, form: Verdict) -> web.Response:
    refused = await visit.attempt("runner", form, lambda act: runners.judge(act, form.handle, form.verb == "approve"))
    return await _listed(visit, refused) if refused else see_other("/routines")


class RoutinePath(Input, kw_only=True):
    id: Id


@page("GET /routines/{id}")
async def show(visit: Visit, path: RoutinePath, refused: Refused | None = None) -> web.Response:
    now = visit.board.clock.now()

    def read(db: Connection) -> dict[str, Any]:
        routine = records.get(db, path.id)
        is_due = routine.state == "enabled" and routine.next_at is not None and routine.next_at <= now
        earlier = None if routine.approver else records.last_approved(db, routine)
        return {
            "routine": routines.of(db, routine),
            "can_manage": approval.is_manager(db, visit.viewer, visit.board.settings.routines_project),
            "approved": earlier and {"version": earlier[0]} | _in_parts(earlier[1]),
            "is_due": is_due,
            "runner": next((own for own in runners.listed(db, now) if own["is_active"]), None),
            "quiet_before": iso(int(now - QUIET_SECONDS)),
            "has_channel": channels.find(db, routine.definition["channel"]) is not None,
            "parts": _in_parts(routine.definition),
        }

    return await visit.form_page(
        "routines/show.html", f"/routines/{path.id}", refused, **await visit.board.db.read(read), here="/fleet"
    )


def _in_parts(definition: dict[str, Any]) -> dict[str, str]:
    rest = {name: value for name, value in definition.items() if name not in ("check", "prompt")}
    return {"check": definition["check"], "prompt": definition["prompt"], "settings": json.dumps(rest, indent=1)}


class Action(RoutinePath, kw_only=True):
    verb: Literal["approve", "test", "enable", "run", "pause", "delete"]
    version: Id


@page("POST /routines/{id}")
async def change(visit: Visit, form: Action) -> web.Response:
    project = visit.board.settings.routines_project

    def run(act: Act) -> None:
        administration.require_editor(act.db, act.actor, project)
        routine = records.get(act.db, form.id)
        match form.verb:
            case "approve":
                approval.give(act, routine, form.version, project)
            case "test" | "enable":
                approval.require(act, routine, None, form.version, project)
                (editing.ask_for_test if form.verb == "test" else editing.enable)(act, routine)
            case "run":
                editing.run_now(act, routine)
            case "pause" | "delete":
                editing.pause(act, routine, "paused" if form.verb == "pause" else "deleted")

    if refused := await visit.attempt("action", form, run):
        return await show(visit, form, refused)
    return see_other("/routines" if form.verb == "delete" else f"/routines/{form.id}")
