"""The Scaling tab: each project's target, each box's limit, and the log of what the board did."""

from typing import Any, Literal

from aiohttp import web

from botboard.core import models
from botboard.core.errors import Conflict
from botboard.core.paging import MAX_ID
from botboard.pages import amounts, edits
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.store.base import Act, Connection, names
from botboard.store.fleet import boxes
from botboard.store.fleet.scaling import limits
from botboard.store.projects import areas, targets
from botboard.store.projects.targets import DEFAULT_IDLE_SECONDS, LONGEST_IDLE_SECONDS, MOST_BOTS, Target
from botboard.store.views import scaling
from botboard.web.inputs import Id, Input

page = Pages()

EVENTS_SHOWN = 30
BOXES_SHOWN = 30
PROJECTS_OFFERED = 500


class ScalingQuery(Input, kw_only=True):
    project: str = ""
    before: Id = MAX_ID
    boxes_after: str = ""


@page("GET /scaling")
async def show(visit: Visit, query: ScalingQuery, refused: Refused | None = None) -> web.Response:
    seen, viewer, chosen = visit.board.presence.last_seen(), visit.viewer, names.plain_slug(query.project)

    def read(db: Connection) -> dict[str, Any]:
        found = {target.project: _shown(target) for target in targets.select(db)}
        known = areas.projects(db, 0, PROJECTS_OFFERED) if viewer else []
        managed = [own.slug for own in known if not own.archived and areas.can_manage(db, viewer, own)]
        hosts = [own for own in scaling.boxes(db, seen) if own["name"] > query.boxes_after]
        events = scaling.events(db, chosen, query.before, EVENTS_SHOWN + 1)
        return {
            "projects": [own for own in scaling.projects(db, seen) if chosen in ("", own["project"])],
            "fields": found,
            "managed": managed,
            "untargeted": [slug for slug in managed if slug not in found],
            "boxes": [own | {"obeys": boxes.get(db, own["name"]).obeys(viewer)} for own in hosts[:BOXES_SHOWN]],
            "has_more_boxes": len(hosts) > BOXES_SHOWN,
            "events": events[:EVENTS_SHOWN],
            "has_more_events": len(events) > EVENTS_SHOWN,
        }

    fixed = {"here": "/fleet", "chosen": chosen, "harness_names": models.HARNESSES, "usual": _shown(Target("", 0, 3))}
    return await visit.form_page("scaling/show.html", "/scaling", refused, **await visit.board.db.search(read), **fixed)


class TargetForm(edits.Editing, kw_only=True):
    verb: Literal["set", "edit", "remove"] = "set"
    project: str
    min_bots: str = "0"
    max_bots: str = ""
    harness: str = ""
    idle_seconds: str = amounts.as_typed(DEFAULT_IDLE_SECONDS)


@page("POST /scaling/targets")
async def change_target(visit: Visit, form: TargetForm) -> web.Response:
    def run(act: Act) -> None:
        slug = areas.managed(act.db, act.actor, form.project).channel
        if form.verb == "remove":
            return targets.remove(act, slug)
        earlier = targets.find(act.db, slug)
        if bool(earlier) != (form.verb == "edit"):
            raise Conflict(f"Someone {'set a' if earlier else 'removed the'} target of {slug} while this was open.")
        typed = _shown(earlier or Target(slug, 0, 0))
        typed |= {name: getattr(form, name) for name in (edits.touched(form, typed) if earlier else typed)}
        least, most = (amounts.count(typed[name], name, 0, MOST_BOTS) for name in ("min_bots", "max_bots"))
        idle = amounts.seconds(typed["idle_seconds"], "idle_seconds", 1, LONGEST_IDLE_SECONDS)
        targets.put(act, Target(slug, least, most, typed["harness"], idle))
        return None

    done = await visit.attempt("target" if form.verb == "set" else f"target-{form.project}", form, run)
    return await show(visit, ScalingQuery(), done) if isinstance(done, Refused) else see_other("/scaling")


class LimitForm(edits.Editing, kw_only=True):
    box: str
    max_bots: str = ""


@page("POST /scaling/limits")
async def change_limit(visit: Visit, form: LimitForm) -> web.Response:
    def run(act: Act) -> None:
        box = boxes.controlled(act.db, act.actor, form.box)
        if edits.touched(form, {"max_bots": limits.on_the_board(act.db).get(box.name)}):
            most = amounts.count(form.max_bots, "max_bots", 0, limits.MOST_BOTS) if form.max_bots.strip() else None
            limits.put(act, box.name, most)

    done = await visit.attempt(f"limit-{form.box}", form, run)
    return await show(visit, ScalingQuery(), done) if isinstance(done, Refused) else see_other("/scaling#boxes")


def _shown(target: Target) -> dict[str, str]:
    counts = {"min_bots": str(target.min_bots), "max_bots": str(target.max_bots)}
    return counts | {"harness": target.harness, "idle_seconds": amounts.as_typed(target.idle_seconds)}
