"""Writing a routine, or its next version, in a form. Approving it is a step of its own, on its page."""

from collections.abc import Collection, Mapping
from datetime import datetime
from functools import cache
from typing import Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from aiohttp import web

from botboard.core.errors import Forbidden, Invalid, quoted
from botboard.pages import amounts, edits
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.store.base import Act, Connection
from botboard.store.messages import channels
from botboard.store.projects import administration
from botboard.store.routines import definitions, editing, recipes, records
from botboard.store.routines.definitions import RANGES
from botboard.web.inputs import Id, Input

page = Pages()

_LENGTHS_OF_TIME = ("every", "claim_timeout", "done_timeout", "remind_after")
_SCHEDULE = ("runs", "every", "cron", "timezone")
_OF_ANY = ("name", "about", *_SCHEDULE, "claim_timeout", "done_timeout", "resends", "skill", "webhook_secret")
_OF_A_SCRIPT = ("channel", "check", "prompt")
_OF_A_RECIPE = tuple(name for name in recipes.DEFAULTS if name != "type")


class Which(Input, kw_only=True):
    id: Id | None = None
    # For a new one.
    kind: Literal["script", "issues"] = "script"


class RoutineForm(edits.Editing, kw_only=True):
    id: Id | None = None
    kind: Literal["script", "issues"] = "script"
    name: str = ""
    about: str = ""
    runs: Literal["every", "cron"] = "every"
    every: str = ""
    cron: str = ""
    timezone: str = ""
    claim_timeout: str = ""
    done_timeout: str = ""
    resends: str = ""
    skill: str = ""
    webhook_secret: str = ""
    channel: str = ""
    check: str = ""
    prompt: str = ""
    repo: str = ""
    project: str = ""
    unassigned: bool = False
    no_linked_pr: bool = False
    skip_labels: str = ""
    batch: str = ""
    after: str = ""
    rules: str = ""
    remind_after: str = ""
    reminds: str = ""
    escalate: str = ""


@page("GET /routines/new")
@page("GET /routines/{id}/edit")
async def editor(visit: Visit, which: Which, refused: Refused | None = None) -> web.Response:
    person, zones = visit.person, _zones()

    def read(db: Connection) -> dict[str, Any]:
        administration.require_editor(db, person, visit.board.settings.routines_project)
        routine = None if which.id is None else records.get(db, which.id)
        return {
            "routine": routine,
            "current": _shown(routine.definition if routine else _blank(which.kind), visit.zone),
            "channels": channels.active_slugs(db),
            "projects": channels.active_slugs(db, "projects"),
        }

    try:
        parts = await visit.board.db.read(read)
    except Forbidden as refusal:
        return await visit.page("not_found.html", refusal, suggestions=[("See the routines", "/routines")])
    path = f"/routines/new?kind={which.kind}" if which.id is None else f"/routines/{which.id}/edit"
    return await visit.form_page(
        "routines/editor.html", path, refused, **parts, zones=zones, action=path, here="/fleet"
    )


@page("POST /routines/new")
@page("POST /routines/{id}/edit")
async def save(visit: Visit, form: RoutineForm) -> web.Response:
    project, zone = visit.board.settings.routines_project, visit.zone

    def run(act: Act) -> int:
        administration.require_editor(act.db, act.actor, project)
        routine = None if form.id is None else records.get(act.db, form.id)
        earlier = routine.definition if routine else _blank(form.kind)
        current = _shown(earlier, zone)
        touched = edits.touched(form, current) if routine else set(current)
        if "channel" in touched:
            channels.existing(act.db, form.channel)
        given = _changes(earlier, current | {name: getattr(form, name) for name in touched}, touched, zone)
        if routine is None:
            return editing.create(act, given, None, project)
        editing.revise(act, routine, given, project)
        return routine.id

    saved = await visit.attempt("routine", form, run)
    if isinstance(saved, Refused):
        return await editor(visit, Which(id=form.id, kind=form.kind), saved)
    return see_other(f"/routines/{saved}")


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())


def _blank(kind: str) -> dict[str, Any]:
    return definitions.DEFAULTS | {"recipe": recipes.DEFAULTS if kind == "issues" else None}


def _shown(definition: Mapping[str, Any], zone: ZoneInfo) -> dict[str, Any]:
    """What each field of the form holds."""
    recipe = definition["recipe"]
    values = {"webhook_secret": "", **definition, **(recipe or {}), "runs": "cron" if definition["cron"] else "every"}
    values |= {name: amounts.as_typed(values[name]) for name in _LENGTHS_OF_TIME if name in values}
    values |= {} if definition["cron"] else {"timezone": zone.key}
    if recipe:
        values["skip_labels"] = "\n".join(recipe["skip_labels"])
        values["rules"] = "\n".join(f"{rule['label']} = {rule['group']}" for rule in recipe["rules"])
        values["after"] = _on_the_clock(recipe["after"], zone)
    return {name: values[name] for name in (*_OF_ANY, *(_OF_A_RECIPE if recipe else _OF_A_SCRIPT))}


def _on_the_clock(utc: str, zone: ZoneInfo) -> str:
    try:
        return datetime.fromisoformat(utc.replace("Z", "+00:00")).astimezone(zone).isoformat()[:16]
    except (ValueError, OverflowError):
        return ""


def _changes(
    earlier: Mapping[str, Any], values: Mapping[str, Any], touched: Collection[str], zone: ZoneInfo
) -> dict[str, Any]:
    read = {name: _read(name, values[name], zone) for name in values if name in touched and name not in _SCHEDULE}
    given = {name: value for name, value in read.items() if name not in _OF_A_RECIPE}
    if of_recipe := {name: value for name, value in read.items() if name in _OF_A_RECIPE}:
        given["recipe"] = earlier["recipe"] | of_recipe
        given["channel"] = None if "project" in of_recipe else earlier["channel"]
    if any(name in touched for name in _SCHEDULE):
        if values["runs"] == "every":
            return given | {"every": _read("every", values["every"], zone)}
        if not values["cron"].strip():
            raise Invalid("`cron` is empty; write five fields, such as '0 9 * * mon' for Mondays at nine.")
        return given | {"cron": values["cron"], "timezone": values["timezone"]}
    return given


def _read(name: str, typed: Any, zone: ZoneInfo) -> Any:
    if name in RANGES:
        return (amounts.seconds if name in _LENGTHS_OF_TIME else amounts.count)(typed, name, **RANGES[name])
    if name == "skip_labels":
        return [_label(line, name) for line in _lines(typed, name, recipes.MAX_SKIPPED)]
    if name == "rules":
        pairs = [line.rpartition("=") for line in _lines(typed, name, recipes.MAX_RULES)]
        if not all(label.strip() for label, _, _ in pairs):
            raise Invalid("Each line of `rules` must be a label, = and a group, as in: bug = backend")
        return [{"label": _label(label, name), "group": group.strip()} for label, _, group in pairs]
    if name == "after" and typed:
        try:
            moment = datetime.fromisoformat(typed)
        except ValueError:
            raise Invalid(f"`after` must be a time like 2030-01-31 09:00, not {quoted(typed)}.") from None
        return moment.replace(tzinfo=moment.tzinfo or zone).isoformat()
    return typed


def _lines(typed: str, name: str, most: int) -> list[str]:
    lines = [line for line in typed.splitlines() if line.strip()]
    if len(lines) > most:
        raise Invalid(f"`{name}` may have at most {most} lines.")
    return lines


def _label(typed: str, name: str) -> str:
    if len(typed.strip()) > recipes.MAX_LABEL:
        raise Invalid(f"A label in `{name}` may have at most {recipes.MAX_LABEL} characters.")
    return typed.strip()
