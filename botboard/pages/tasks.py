"""The task board, and each task's page."""

import re
from typing import Annotated, Any, Literal

from aiohttp import web

from botboard.core import delivery, paging
from botboard.core.errors import Invalid, Refusal, TokenRequired, quoted
from botboard.pages import dependency_graph
from botboard.pages.visits import Pages, Visit, see_other
from botboard.store.base import Act, Actor, Connection, agents
from botboard.store.delivery.changes import find as find_change
from botboard.store.messages import channels, reading, timelines
from botboard.store.projects import areas
from botboard.store.tasks import dependencies, details, documents, findings, lifecycle, listing, mail, records, subtasks
from botboard.store.tasks.model import STATUSES, Status, Task
from botboard.store.tasks.records import Changed
from botboard.store.tasks.workboard import states
from botboard.store.views import changes, pull_requests, thread_runs, turns, usage
from botboard.web.inputs import Id, Input, about

page = Pages()

PER_COLUMN = 30
IN_ONE_STATUS = 300
EVENTS_SHOWN = 100
RELATED_SHOWN = 20
PIECES_SHOWN = 200
CHECKS_SHOWN = 12


class BoardQuery(Input, kw_only=True):
    status: Status | None = None
    owner: str = ""
    repo: str = ""
    label: str = ""
    run: str = ""


class NewTask(Input, kw_only=True):
    title: str = ""
    description: str = ""
    priority: str = "3"
    repo: str = ""
    labels: str = ""
    depends_on: str = ""
    channel: str = ""
    model: str = ""
    effort: str = ""
    to: str = ""


@page("GET /tasks")
async def board(
    visit: Visit, query: BoardQuery, form: NewTask | None = None, refusal: Refusal | None = None
) -> web.Response:
    filters = listing.Filters(query.status, query.owner, query.repo, query.label, query.run).tidy()
    limit = IN_ONE_STATUS if query.status else PER_COLUMN

    def read(db: Connection) -> dict[Status, Any]:
        statuses = [query.status] if query.status else STATUSES
        return {status: listing.column(db, filters._replace(status=status), limit + 1) for status in statuses}

    return await visit.page(
        "tasks/board.html",
        refusal,
        columns=await visit.board.db.search(read),
        limit=limit,
        filters=filters,
        form=form or NewTask(),
        now=visit.board.clock.now(),
        handles=await _handles(visit),
    )


@page("POST /tasks")
async def create(visit: Visit, form: NewTask) -> web.Response:
    def create_and_assign(act: Act) -> Changed:
        priority = form.priority.strip()
        if not (
            priority.isascii() and priority.isdigit() and len(priority) < 8 and int(priority) <= details.MAX_PRIORITY
        ):
            raise Invalid(
                f"`priority` must be a whole number from 0 to {details.MAX_PRIORITY}, not {quoted(priority)}."
            )
        given = {
            "title": form.title,
            "description": form.description.replace("\r\n", "\n"),
            "priority": int(priority),
            "repo": form.repo,
            "model": form.model,
            "effort": form.effort,
            "labels": form.labels.split(","),
            "depends_on": form.depends_on.replace(",", " ").split(),
        }
        created = details.create(act, None, form.channel, given)
        return lifecycle.assign(act, created.task.id, None, form.to) if form.to.strip() else created

    try:
        return see_other(f"/tasks/{(await visit.act(create_and_assign)).task.id}")
    except TokenRequired:
        raise
    except Refusal as refusal:
        return await board(visit, BoardQuery(), form, refusal)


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
    }
    return await visit.page("tasks/show.html", refusal, **parts, handles=await _handles(visit), here="/tasks")


def place_in_diff(typed: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,4}):(-?[0-9]{1,9})", typed)
    return (int(match[1]), int(match[2])) if match else (0, 0)


class Action(TaskPath, kw_only=True):
    verb: Literal["assign", "cancel", "release", "reopen"]
    revision: Annotated[Id, about("The one that the person was looking at.")]
    to: str = ""
    body: str = ""
    children: bool = False


@page("POST /tasks/{id}")
async def change(visit: Visit, form: Action) -> web.Response:
    def run(act: Act) -> None:
        if form.verb == "assign":
            lifecycle.assign(act, form.id, form.revision, form.to)
        elif form.verb == "cancel":
            lifecycle.cancel(act, form.id, form.revision, form.body, form.children)
        elif form.verb == "reopen":
            lifecycle.reopen(act, form.id, form.revision, form.body)
        else:
            lifecycle.release(act, form.id, form.revision, records.get(act.db, form.id).is_expired(act.now))

    try:
        await visit.act(run)
        return see_other(f"/tasks/{form.id}")
    except TokenRequired:
        raise
    except Refusal as refusal:
        return await show(visit, form, refusal, form.to)


async def _handles(visit: Visit) -> list[str]:
    if visit.viewer is None:
        return []
    listed = await visit.board.db.read(agents.last_seen_first, 200, visit.board.presence.last_seen())
    return [agent["handle"] for agent in listed]


def _everything_about(db: Connection, task_id: str, viewer: Actor | None, seen: agents.LastSeen) -> dict[str, Any]:
    task = records.get(db, task_id)
    pieces = subtasks.descendants(db, task)
    root = reading.get(db, task.thread_id or 0)
    events = paging.first(listing.events(db, (0,), task.id, newest_first=True), EVENTS_SHOWN)
    return {
        "task": task,
        "parent": subtasks.parent_of(db, task),
        "pieces": [
            (depth, piece, usage.of_task(db, piece.id), _rounds(db, piece)) for depth, piece in pieces[:PIECES_SHOWN]
        ],
        "unfinished": len(subtasks.unfinished([piece for _, piece in pieces])),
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
    area = areas.of_channel(db, task.channel or "")
    return {
        "change": changes.get(db, task.id, delivery.MAX_LOG_BYTES),
        "diff_head": head,
        "files": files,
        "comments": changes.line_comments(db, task.id, head, viewer.handle if viewer else ""),
        "can_review": bool(area and area.project.delivers and areas.can_manage(db, viewer, area.project)),
    }
