"""A task's page, and what a person does to the task there."""

import re
from typing import Annotated, Any, Literal

from aiohttp import web

from botboard.core import delivery, paging
from botboard.core.errors import Refusal, TokenRequired
from botboard.pages import dependency_graph, task_fields
from botboard.pages.visits import Pages, Visit, see_other
from botboard.runtime import attention
from botboard.store.base import Act, Actor, Connection, admins, agents
from botboard.store.delivery.changes import MOVING, delivering_project
from botboard.store.delivery.changes import find as find_change
from botboard.store.messages import channels, reading, timelines
from botboard.store.projects import areas
from botboard.store.tasks import (
    dependencies,
    documents,
    findings,
    lifecycle,
    listing,
    mail,
    moving,
    records,
    rights,
    subtasks,
)
from botboard.store.tasks.model import Task
from botboard.store.tasks.workboard import states
from botboard.store.views import changes, pull_requests, task_places, thread_runs, turns, usage
from botboard.store.views.waits.reasons import Waits
from botboard.web.inputs import Id, Input, about

page = Pages()

EVENTS_SHOWN = 100
RELATED_SHOWN = 20
SUBTASKS_SHOWN = 200
CHECKS_SHOWN = 12


class TaskPath(Input, kw_only=True):
    id: str
    at: Annotated[str, about("A line of the diff to comment on.")] = ""


@page("GET /tasks/{id}")
async def show(
    visit: Visit, path: TaskPath, refusal: Refusal | None = None, to: str = "", typed: str = "", typed_comment: str = ""
) -> web.Response:
    parts = await visit.board.db.read(_everything_about, path.id, visit.viewer, visit.board.presence.last_seen())
    parts |= {
        "now": visit.board.clock.now(),
        "to": to,
        "typed": typed,
        "typed_comment": typed_comment,
        "at": place_in_diff(path.at),
        "queued": (await visit.queue(attention.about(parts["task"].id, "pull_request", "review", "blocked"))).items,
    }
    return await visit.page(
        "tasks/show.html", refusal, **parts, handles=await task_fields.handles(visit), here="/tasks"
    )


def place_in_diff(typed: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,4}):(-?[0-9]{1,9})", typed)
    return (int(match[1]), int(match[2])) if match else (0, 0)


class Action(TaskPath, kw_only=True):
    verb: Literal["assign", "cancel", "move", "release", "reopen"]
    revision: Annotated[Id, about("The one that the person was looking at.")]
    to: str = ""
    channel: str = ""
    body: str = ""
    children: bool = False


@page("POST /tasks/{id}")
async def change(visit: Visit, form: Action) -> web.Response:
    def run(act: Act) -> None:
        if form.verb == "assign":
            lifecycle.assign(act, form.id, form.revision, form.to)
        elif form.verb == "cancel":
            lifecycle.cancel(act, form.id, form.revision, form.body, form.children)
        elif form.verb == "move":
            moving.move(act, form.id, form.revision, form.channel)
        elif form.verb == "reopen":
            lifecycle.reopen(act, form.id, form.revision, form.body)
        else:
            lifecycle.release(act, form.id, form.revision, records.get(act.db, form.id).is_expired(act.now))

    def run_with_titles(act: Act) -> None:
        with task_fields.titles_in_refusals(act.db):
            run(act)

    try:
        await visit.act(run_with_titles)
        return see_other(f"/tasks/{form.id}")
    except TokenRequired:
        raise
    except Refusal as refusal:
        return await show(visit, form, refusal, form.to)


def _everything_about(db: Connection, task_id: str, viewer: Actor | None, seen: agents.LastSeen) -> dict[str, Any]:
    task = records.get(db, task_id)
    children = subtasks.descendants(db, task)
    root = reading.get(db, task.thread_id or 0)
    events = paging.first(listing.events(db, (0,), task.id, newest_first=True), EVENTS_SHOWN)
    may = rights.of(Act(db, viewer, seen.now), task) if viewer else set()
    return {
        "task": task,
        "may": may,
        "area": areas.of_channel(db, task.channel or ""),
        "places": task_places.listed(db) if "move" in may else (),
        "waits": Waits(db, seen).of_tasks([task, *(subtask for _, subtask in children[:SUBTASKS_SHOWN])]),
        "parent": subtasks.parent_of(db, task),
        "subtasks": [
            (depth, subtask, usage.of_task(db, subtask.id), _rounds(db, subtask))
            for depth, subtask in children[:SUBTASKS_SHOWN]
        ],
        "unfinished": len(subtasks.unfinished([subtask for _, subtask in children])),
        "turns": paging.first(turns.listed(db, turns.START, turns.Filters(task=task.id)), RELATED_SHOWN),
        **(_change(db, task, viewer) if task.change else {"change": None}),
        "pull_request": pull_requests.find(db, task.id, CHECKS_SHOWN),
        "work": states.described(task) if task.run_id else None,
        "events": events,
        "notes": {
            "review": "\n\nThen: ".join(note for _, note in records.submit_notes(db, task)),
            "done": _note_on_becoming("done", events),
        },
        "documents": paging.first(documents.listed(db, (0,), task.id), documents.MAX_PER_TASK),
        "findings": paging.first(findings.newest(db, findings.Scope(task=task.id)), RELATED_SHOWN),
        "direct": [reading.get(db, message_id) for message_id in mail.direct_about(db, task.id, RELATED_SHOWN)],
        "graph": dependency_graph.lay_out(dependencies.neighbourhood(db, task)),
        "spent": usage.of_task(db, task.id),
        "root": root,
        "runs": thread_runs.get(db, root.id, seen),
        "channel": channels.find(db, root.channel),
        "replies": timelines.latest(db, timelines.Subject(thread=root.id)),
    }


def _note_on_becoming(status: str, newest_first: list[Any]) -> str:
    for event in newest_first:
        before, after = (event["data"].get(side) or {} for side in ("before", "after"))
        if after.get("status") == status != before.get("status"):
            return str(event["body"] or "")
    return ""


def _rounds(db: Connection, task: Task) -> int:
    change = find_change(db, task.id)
    return change.rounds if change else 0


def _change(db: Connection, task: Task, viewer: Actor | None) -> dict[str, Any]:
    head, files = changes.diff(db, task.id)
    change, project = find_change(db, task.id), delivering_project(db, task)
    is_moving = change is not None and change.stage in MOVING
    is_author = viewer is not None and change is not None and viewer.handle in change.authors
    return {
        "change": changes.get(db, task.id, delivery.MAX_LOG_BYTES),
        "diff_head": head,
        "files": files,
        "comments": changes.line_comments(db, task.id, head, viewer.handle if viewer else ""),
        "can_review": bool(project and is_moving and not is_author and areas.can_manage(db, viewer, project)),
        "can_retry": bool(is_moving and viewer and admins.is_verified(db, viewer)),
    }
