"""Editing a task."""

from typing import Any

from aiohttp import web

from botboard.pages import edits, task_fields
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.store.base import Act, Connection
from botboard.store.tasks import details, moving, records, rights
from botboard.store.views import task_places
from botboard.web.inputs import Input

page = Pages()


class TaskPath(Input, kw_only=True):
    id: str


@page("GET /tasks/{id}/edit")
async def editor(visit: Visit, path: TaskPath, refused: Refused | None = None) -> web.Response:
    person, now = visit.person, visit.board.clock.now()

    def read(db: Connection) -> dict[str, Any]:
        task = records.get(db, path.id)
        may = rights.of(Act(db, person, now), task)
        return {"task": task, "may": may, "current": task_fields.shown(task), "places": task_places.listed(db)}

    parts = await visit.board.db.read(read)
    return await visit.form_page("tasks/editor.html", f"/tasks/{parts['task'].id}/edit", refused, **parts)


class Edit(task_fields.Fields, kw_only=True):
    id: str


@page("POST /tasks/{id}/edit")
async def save(visit: Visit, form: Edit) -> web.Response:
    def run(act: Act) -> None:
        current = task_fields.shown(records.get(act.db, form.id))
        # A conflict is told before a mistake in a picker.
        edits.touched(form, current)
        picked = task_fields.resolved(act.db, form, form.id)
        touched = edits.touched(picked, current)
        with task_fields.titles_in_refusals(act.db):
            if given := {name: value for name, value in picked.details().items() if name in touched}:
                details.edit(act, form.id, None, given)
            if "channel" in touched:
                moving.move(act, form.id, None, form.channel)

    refused = await visit.attempt("task", form, run)
    return await editor(visit, TaskPath(id=form.id), refused) if refused else see_other(f"/tasks/{form.id}")
