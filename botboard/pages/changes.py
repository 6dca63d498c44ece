"""Reviewing a change on its task's page, and a project's delivery settings."""

from typing import Literal
from urllib.parse import quote

import msgspec
from aiohttp import web

from botboard.core import git_urls
from botboard.core.errors import Conflict, Invalid, Refusal, TokenRequired, quoted
from botboard.pages import edits, projects, tasks
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.store.base import Act
from botboard.store.delivery import reviews, steps
from botboard.store.projects import areas, setup
from botboard.store.projects.areas import Area
from botboard.store.projects.delivery_settings import MOST_ROUNDS, MergeMethod, Mode, Review
from botboard.web import address
from botboard.web.forges import WATCHER
from botboard.web.inputs import Id, Input

page = Pages()


class Remark(Input, kw_only=True):
    id: str
    verb: Literal["comment", "uncomment", "approve", "return", "retry"]
    head: str = ""
    body: str = ""
    on_line: str = ""
    path: str = ""
    # Where on the page: the file's position and the line's number, as in 2:-14.
    at: str = ""
    comment: Id = 0


@page("POST /tasks/{id}/review")
async def review(visit: Visit, form: Remark) -> web.Response:
    body, on_line = (text.replace("\r\n", "\n") for text in (form.body, form.on_line))
    place = tasks.place_in_diff(form.at)

    def run(act: Act) -> None:
        if on_line.strip() or form.verb == "comment":
            reviews.add_comment(act, form.id, form.head, reviews.Comment(form.path, place[1], on_line))
        if form.verb == "uncomment":
            reviews.remove_comment(act, form.comment)
        elif form.verb == "retry":
            steps.retry(act, form.id)
        elif form.verb != "comment":
            reviews.decide(act, form.id, "accept" if form.verb == "approve" else "return", body, form.head, [])

    try:
        await visit.act(run)
    except TokenRequired:
        raise
    except Refusal as refusal:
        return await tasks.show(
            visit, tasks.TaskPath(id=form.id, at=form.at), refusal, typed=body, typed_comment=on_line
        )
    if form.verb == "comment" and body:
        return await tasks.show(visit, tasks.TaskPath(id=form.id), typed=body)
    return see_other(f"/tasks/{quote(form.id)}" + (f"#L{place[0]}:{place[1]}" if form.verb == "comment" else ""))


class Settings(edits.Editing, kw_only=True):
    project: str
    mode: Mode
    review: Review
    base: str = ""
    setup: str = ""
    check: str = ""
    max_rounds: str = ""
    wait_for_ci: bool = True
    auto_merge: bool = True
    merge_method: MergeMethod = "merge"
    # Only an admin's form has these.
    kind: Literal["none", "github", "gitea"] | None = None
    url: str = ""
    secret: str = ""
    webhook_secret: str = ""


@page("POST /projects/{project}/delivery")
async def configure(visit: Visit, form: Settings) -> web.Response:
    touched: set[str] = set()

    def run(act: Act) -> Area:
        area = areas.managed(act.db, act.actor, form.project)
        current = projects.delivery_fields(area.project, with_forge=form.kind is not None)
        touched.update(edits.touched(form, current))
        if form.max_rounds.strip() not in map(str, range(MOST_ROUNDS + 1)):
            raise Invalid(f"`max_rounds` must be a number from 0 to {MOST_ROUNDS}, not {quoted(form.max_rounds)}.")
        given = {name: int(form.max_rounds) if name == "max_rounds" else getattr(form, name) for name in touched}
        delivery = {name: value for name, value in given.items() if name in projects.DELIVERY_FIELDS}
        if not touched.isdisjoint(projects.FORGE_FIELDS):
            earlier = area.project.delivery["forge"]
            forge = {name: given.get(name, current[name] or "") for name in projects.FORGE_FIELDS}
            forge["board_url"] = (earlier and earlier["board_url"]) or address.board_url(visit.request)
            delivery["forge"] = None if forge["kind"] == "none" else forge
        return setup.edit(act, area, {"delivery": delivery})

    done = await visit.attempt("delivery", form, run)
    if not isinstance(done, Refused) and form.kind and done.project.delivery["forge"] and (urls := done.project.urls):
        repo, base = git_urls.full_name(urls[0]), done.project.delivery["base"]
        if problems := await visit.request.app[WATCHER].problems(done.project.slug, repo, base):
            warning = Conflict(
                f"That is saved, and the forge cannot be used yet. {' '.join(problems).replace('`', '')}"
            )
            # What was just written is what the form now starts from.
            was = [mark for mark in form.was if mark.partition(":")[0] not in touched]
            done = Refused("delivery", msgspec.structs.asdict(form) | {"was": was}, warning)
    if isinstance(done, Refused):
        return await projects.show(visit, projects.AreaQuery(project=form.project), done)
    return see_other(f"{done.path}#delivery")
