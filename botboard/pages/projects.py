"""The list of projects, and the page of each project and group with its forms."""

import re
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from aiohttp import web

from botboard.core.errors import Conflict, Invalid, Refusal
from botboard.core.paging import MAX_ID
from botboard.pages import edits
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.runtime import attention
from botboard.store.base import Act, Actor, Connection
from botboard.store.base.agents import LastSeen
from botboard.store.projects import archiving, areas, context, pools, repositories, sandbox, seeding, setup, work
from botboard.store.projects.areas import Area
from botboard.store.views import pool_bots
from botboard.store.views.waits.reasons import Waits
from botboard.web.inputs import Id, Input

page = Pages()

PROJECT = "/projects/{project}"
GROUP = PROJECT + "/groups/{group}"
PROJECTS_SHOWN = 100
TASKS_SHOWN = 30
FINDINGS_SHOWN = 10
CANDIDATES_SHOWN = 50
DELIVERY_FIELDS = (
    "mode",
    "review",
    "base",
    "setup",
    "check",
    "max_rounds",
    "wait_for_ci",
    "auto_merge",
    "merge_method",
)
FORGE_FIELDS = ("kind", "url", "secret", "webhook_secret")


class Listing(Input, kw_only=True):
    after: Id = 0


@page("GET /projects")
async def listed(visit: Visit, query: Listing, refused: Refused | None = None) -> web.Response:
    def read(db: Connection) -> list[tuple[areas.Project, list[areas.Group]]]:
        return [(found, areas.groups_of(db, found)) for found in areas.projects(db, query.after, PROJECTS_SHOWN + 1)]

    found = await visit.board.db.read(read)
    return await visit.form_page(
        "projects/list.html",
        "/projects",
        refused,
        projects=found[:PROJECTS_SHOWN],
        has_more=len(found) > PROJECTS_SHOWN,
    )


class Fields(edits.Editing, kw_only=True):
    """Of any form on these pages. All are text, so that the store refuses them and the form can be shown again."""

    path_only: ClassVar[tuple[str, ...]] = ("project", "group")
    project: str = ""
    group: str = ""
    slug: str = ""
    name: str = ""
    purpose: str = ""
    repositories: str = ""
    operators: str = ""
    scope: str = ""
    related_groups: str = ""
    sources: str = ""
    adopt_channel: bool = False

    def described(self, is_group: bool) -> dict[str, Any]:
        own: dict[str, Any] = {"repositories": repositories.from_lines(self.repositories)}
        if is_group:
            own = {"scope": self.scope, "related_groups": _words(self.related_groups)}
        return {"name": self.name, "purpose": self.purpose} | own

    def of_a_new(self, db: Connection, project: str = "") -> tuple[str, dict[str, Any], bool]:
        """Only its name has to be typed."""
        given = self.described(bool(project)) | ({} if self.purpose.strip() else {"purpose": None})
        return self.slug.strip() or setup.slug_from(db, self.name, project), given, self.adopt_channel


def delivery_fields(project: areas.Project, with_forge: bool) -> dict[str, Any]:
    """What each field of the form for delivery has. Only an admin's has those of the forge."""
    delivery: Mapping[str, Any] = project.delivery
    forge = delivery["forge"] or {"kind": "none"}
    of_forge = {name: forge.get(name) for name in FORGE_FIELDS} if with_forge else {}
    return {name: delivery[name] for name in DELIVERY_FIELDS} | of_forge


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,]+", text)


@page("POST /projects")
async def create(visit: Visit, form: Fields) -> web.Response:
    made = await visit.attempt("project", form, lambda act: setup.create_project(act, *form.of_a_new(act.db)))
    return await listed(visit, Listing(), made) if isinstance(made, Refused) else see_other(made.path)


class InArea(Input, kw_only=True):
    path_only: ClassVar[tuple[str, ...]] = ("project", "group")
    project: str
    group: str = ""


class AreaQuery(InArea, kw_only=True):
    bots_after: str = ""
    tasks_after: Id = 0


@page(f"GET {GROUP}")
@page(f"GET {PROJECT}")
async def show(visit: Visit, query: AreaQuery, refused: Refused | None = None) -> web.Response:
    board = visit.board
    parts = await board.db.search(_everything_about, visit.viewer, query, board.presence.last_seen())
    parts["queued"] = (await visit.queue(attention.about(parts["area"].project.slug, "forge"))).items
    template = "projects/group.html" if query.group else "projects/project.html"
    return await visit.form_page(template, parts["area"].path, refused, **parts, now=board.clock.now())


async def _submit(
    visit: Visit, name: str, form: "Fields | Pool | SandboxForm | InArea", verb: Callable[[Act], Area]
) -> web.Response:
    done = await visit.attempt(name, form, verb)
    if isinstance(done, Refused):
        return await show(visit, AreaQuery(project=form.project, group=getattr(form, "group", "")), done)
    return see_other(done.path + (f"#{name}" if name in ("pool", "sandbox") else ""))


@page(f"POST {PROJECT}/groups")
async def create_group(visit: Visit, form: Fields) -> web.Response:
    def run(act: Act) -> Area:
        return setup.create_group(act, form.project, *form.of_a_new(act.db, form.project))

    return await _submit(visit, "group", form, run)


@page(f"POST {GROUP}")
@page(f"POST {PROJECT}")
async def edit(visit: Visit, form: Fields) -> web.Response:
    def run(act: Act) -> Area:
        area = _managed(act, form)
        given = form.described(bool(form.group)) | {"operators": _words(form.operators)}
        return setup.edit(
            act, area, {name: given[name] for name in sorted(edits.touched(form, _settings(act.db, area)))}
        )

    return await _submit(visit, "settings", form, run)


def _settings(db: Connection, area: Area) -> dict[str, str]:
    both = {"name": area.subject.name, "purpose": area.subject.purpose}
    if area.group:
        return both | {"scope": area.group.scope, "related_groups": ", ".join(area.group.related_groups)}
    lines = "\n".join(f"{own['name']} {own['url']}" for own in area.project.repositories)
    return both | {"repositories": lines, "operators": ", ".join(areas.operators(db, area.project))}


@page(f"POST {GROUP}/seed")
async def request_seed(visit: Visit, form: Fields) -> web.Response:
    def run(act: Act) -> Area:
        area = _managed(act, form)
        if area.group and (earlier := seeding.open_task(act.db, area.group)):
            raise Conflict(f"Thread {earlier.thread_id} asks for this already; add your `scope` there as a reply.")
        seeding.request(act, area, form.scope, form.sources.splitlines())
        return area

    return await _submit(visit, "seed", form, run)


@page(f"POST {GROUP}/seed/release")
async def release_seed(visit: Visit, form: Fields) -> web.Response:
    def run(act: Act) -> Area:
        seeding.release(act, area := _managed(act, form))
        return area

    return await _submit(visit, "standing", form, run)


@page(f"POST {GROUP}/seed/empty")
async def approve_empty(visit: Visit, form: Fields) -> web.Response:
    def run(act: Act) -> Area:
        nothing = context.Proposal(0, "There is no earlier work to import.", "", [], "empty")
        context.propose(act, area := _managed(act, form), nothing)
        return area

    return await _submit(visit, "standing", form, run)


class Pool(edits.Editing, kw_only=True):
    project: str
    configured: bool = False
    bots: list[str] = []

    @property
    def pool(self) -> str:
        return _in_words(self.configured, self.bots)


def _in_words(is_dedicated: bool, bots: list[str]) -> str:
    """The pool is edited as one value: to turn it off is also to let its bots go."""
    return f"Dedicated: {', '.join(sorted(bots)) or 'no bots'}" if is_dedicated else "Shared"


def _pool_fields(pool: pools.Membership) -> dict[str, str]:
    return {"pool": _in_words(pool["configured"], pool["bots"])}


@page(f"POST {PROJECT}/bots")
async def save_pool(visit: Visit, form: Pool) -> web.Response:
    def run(act: Act) -> Area:
        area = areas.managed(act.db, act.actor, form.project)
        pool = pools.membership(act.db, area.project)
        if form.bots and not (form.configured or pool["configured"]):
            raise Invalid("Bots can be chosen only for a pool of its own; tick `configured` too.")
        if edits.touched(form, _pool_fields(pool)):
            pools.save(act, area, form.configured, form.bots if form.configured else [], pool["revision"])
        return area

    return await _submit(visit, "pool", form, run)


class SandboxForm(edits.Editing, kw_only=True):
    project: str
    required: bool = False
    secrets: str = ""


def _sandbox_fields(project: areas.Project) -> dict[str, Any]:
    return {"required": bool(project.requires_sandbox), "secrets": ", ".join(project.secrets)}


@page(f"POST {PROJECT}/sandbox")
async def save_sandbox(visit: Visit, form: SandboxForm) -> web.Response:
    def run(act: Act) -> Area:
        area = areas.managed(act.db, act.actor, form.project)
        touched = edits.touched(form, _sandbox_fields(area.project))
        secrets = _words(form.secrets) if "secrets" in touched else None
        return sandbox.configure(act, area, form.required if "required" in touched else None, secrets)

    return await _submit(visit, "sandbox", form, run)


@page(f"GET {GROUP}/archive")
@page(f"GET {PROJECT}/archive")
async def confirm_archive(visit: Visit, path: InArea, refusal: Refusal | None = None) -> web.Response:
    def read(db: Connection) -> dict[str, Any]:
        area = areas.get(db, path.project, path.group)
        return {
            "area": area,
            "can_manage": areas.can_manage(db, visit.viewer, area.project),
            "account": work.account(db, area),
            "most": TASKS_SHOWN,
            "members": pools.membership(db, area.project)["bots"],
        }

    parts = await visit.board.db.read(read)
    return await visit.page("projects/archive.html", refusal, **parts, now=visit.board.clock.now(), here="/projects")


@page(f"POST {GROUP}/archive")
@page(f"POST {PROJECT}/archive")
async def archive(visit: Visit, path: InArea) -> web.Response:
    kept = visit.board.settings.routines_project
    done = await visit.attempt("archive", path, lambda act: archiving.archive(act, _managed(act, path), True, kept))
    return await confirm_archive(visit, path, done.refusal) if isinstance(done, Refused) else see_other(done.path)


@page(f"POST {GROUP}/unarchive")
@page(f"POST {PROJECT}/unarchive")
async def unarchive(visit: Visit, path: InArea) -> web.Response:
    return await _submit(visit, "standing", path, lambda act: archiving.unarchive(act, path.project, path.group))


def _managed(act: Act, form: Fields | InArea) -> Area:
    return areas.managed(act.db, act.actor, form.project, form.group)


def _everything_about(db: Connection, viewer: Actor | None, query: AreaQuery, seen: LastSeen) -> dict[str, Any]:
    area = areas.get(db, query.project, query.group)
    is_manager, open_tasks = areas.can_manage(db, viewer, area.project), work.count_open(db, area)
    # The last page, if the list has shrunk since.
    skipped = min(query.tasks_after, max(open_tasks - 1, 0) // TASKS_SHOWN * TASKS_SHOWN)
    tasks, seed = work.open_tasks(db, area, TASKS_SHOWN, skipped), area.group and seeding.open_task(db, area.group)
    parts = {
        "area": area,
        "is_manager": is_manager,
        "can_manage": is_manager and not area.subject.archived,
        "current": _settings(db, area),
        "groups": areas.groups_of(db, area.project),
        "context": context.current(db, area),
        "drafts": context.history(db, area, MAX_ID, context.MAX_PENDING, pending=True),
        "tasks": tasks,
        "open_tasks": open_tasks,
        "skipped": skipped,
        "per_page": TASKS_SHOWN,
        "waits": Waits(db, seen).of_tasks([*tasks, seed] if seed else tasks),
        "findings": work.newest_findings(db, area, FINDINGS_SHOWN),
    }
    if area.group:
        return parts | {"seed": seed}
    pool = pools.membership(db, area.project)
    others = pool_bots.candidates(db, area.project, query.bots_after, CANDIDATES_SHOWN + 1, seen)
    return parts | {
        "operators": areas.operators(db, area.project),
        "pool": pool,
        "sandbox_fields": _sandbox_fields(area.project),
        "pool_fields": _pool_fields(pool),
        "delivery_fields": delivery_fields(area.project, bool(viewer and viewer.is_admin)),
        "candidates": [pool_bots.candidate(db, handle, seen) for handle in pool["bots"]]
        + [bot for bot in others[:CANDIDATES_SHOWN] if bot["handle"] not in pool["bots"]],
        "more_after": others[CANDIDATES_SHOWN - 1]["handle"] if len(others) > CANDIDATES_SHOWN else None,
        "dedicated": pool_bots.watchers(db, area.project, seen),
    }
