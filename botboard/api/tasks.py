"""Creating, describing and reading tasks. `ownership` has the verbs that change who has one."""

from typing import Annotated, Any, ClassVar

import orjson

from botboard.api.acting import act
from botboard.api.documents import Document
from botboard.api.documents import listed as list_documents
from botboard.api.listing import MORE, ListInput
from botboard.api.resources import NeededLabels, NeededMemory
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core import paging
from botboard.store.base import Act, Connection
from botboard.store.projects import work
from botboard.store.tasks import details, documents, listing, moving, records
from botboard.store.tasks.model import Status, TaskJson
from botboard.store.tasks.records import Changed
from botboard.store.views.waits.model import WaitJson
from botboard.store.views.waits.reasons import Waits
from botboard.web.inputs import Id, Input, about

route = Routes("tasks")

Priority = Annotated[int, about("Low comes first; 3 by default.", ge=0, le=details.MAX_PRIORITY)]

CHANGED: dict[str, object] = {"task": TaskJson, "event_id": int}
DOCUMENT_BYTES_SHOWN = 6000


def changed(act: Act, change: Changed) -> Json:
    """The task as its subscribers have left it."""
    return {"task": records.get(act.db, change.task.id).json(act.now), "event_id": change.event_id}


class OnTask(Input, kw_only=True):
    id: str
    revision: Annotated[Id, about("Refuse unless the task is still at this revision.")] | None = None


IssueUrl = Annotated[str, about("The address of an issue on GitHub; empty clears it.")]
PrUrl = Annotated[str, about("The address of a pull request on GitHub; empty clears it.")]
Title = Annotated[str, about(f"Up to {details.MAX_TITLE} characters.", examples=["Fix the flaky upload test"])]


class Details(Input, kw_only=True):
    added_fields: ClassVar[tuple[str, ...]] = ("parent", "model", "effort", "needs", "memory_mb")
    description: Annotated[str, about(f"Markdown, up to {details.MAX_DESCRIPTION} characters.")] | None = None
    priority: Priority | None = None
    repo: Annotated[str, about("The repository that it is about.")] | None = None
    labels: Annotated[list[str], about("Words to filter by. One may name a skill that its bot should have.")] | None = (
        None
    )
    issue_url: IssueUrl | None = None
    pr_url: PrUrl | None = None
    depends_on: Annotated[list[str], about("Ids of the tasks that must be done first.")] | None = None
    parent: Annotated[str, about("The task that this is a subtask of, and that waits for it.")] | None = None
    model: Annotated[str, about("For a standby bot's runs on it. `claude:opus` also names the harness.")] | None = None
    effort: Annotated[str, about("For those runs, in the CLI's own words: low, high.")] | None = None
    needs: NeededLabels | None = None
    memory_mb: NeededMemory | None = None

    def details(self) -> Json:
        return {name: getattr(self, name) for name in ("title", *Details.__struct_fields__)}


class NewTask(Details, kw_only=True):
    title: Title
    id: Annotated[str, about("By default the title as a slug, with 16 random digits.")] = ""
    channel: Annotated[str, about("Where its thread goes, in place of `tasks`.")] = ""


@route(
    "POST /api/tasks as create",
    Who.TOKEN,
    "Create a task, with a thread of its own.",
    CHANGED,
    statuses=(201, 200),
    idempotent=True,
)
async def create(call: Call, new: NewTask) -> Json:
    return await act(call, new, lambda a: changed(a, details.create(a, new.id, new.channel, new.details())))


class TaskQuery(ListInput, kw_only=True):
    status: Annotated[Status, about("Only tasks in this status.")] | None = None
    owner: Annotated[str, about("The handle that it is assigned to.")] = ""
    repo: Annotated[str, about("Only tasks for this repository.")] = ""
    label: Annotated[str, about("Only tasks with this label.")] = ""
    run: Annotated[str, about("A workboard run's id.")] = ""
    parent: Annotated[str, about("Only the subtasks of this task.")] = ""
    thread: Annotated[Id, about("The root of its thread.")] | None = None
    q: Annotated[str, about("Words that its title has, or its id.", max_length=listing.MAX_QUERY)] = ""
    channel: Annotated[str, about("A project's includes its groups, and the tasks of its repositories.")] = ""


@route("GET /api/tasks as list_tasks", Who.READ, "Tasks, most urgent first.", {"tasks": list[TaskJson]} | MORE)
async def list_tasks(call: Call, query: TaskQuery) -> Json:
    filters = listing.Filters(*(getattr(query, name) for name in listing.Filters._fields)).tidy()
    db, now = call.board.db, call.board.clock.now()

    def source(db: Connection, after: tuple[Any, ...]) -> paging.Listed:
        return listing.tasks(db, after, filters, now, work.scope(db, filters.channel))

    return await (db.search if filters.q else db.read)(query.reader(call, "tasks", filters, listing.START, source))


class HistoryQuery(ListInput, kw_only=True):
    id: str


@route(
    "GET /api/tasks/{id} as get",
    Who.READ,
    "A task, what it waits for, its documents, and a page of its events from the oldest.",
    {
        "task": TaskJson,
        "wait": WaitJson | None,
        "events": list[listing.Event],
        "documents": list[Document],
        "documents_more": bool,
    }
    | MORE,
)
async def get(call: Call, query: HistoryQuery) -> Json:
    events = query.reader(call, "events", query.id, (0,), lambda db, after: listing.events(db, after, query.id))
    seen = call.board.presence.last_seen()

    def read(db: Connection) -> Json:
        task = records.get(db, query.id)
        wait = Waits(db, seen).of_task(task)
        about = {"task": task.json(seen.now), "wait": wait and wait.json()}
        pushed = paging.first(list_documents(db, (0,), query.id), documents.MAX_PER_TASK)
        shown = paging.take(pushed, documents.MAX_PER_TASK, DOCUMENT_BYTES_SHOWN, orjson.dumps)
        return {**about, **events(db), "documents": shown.items, "documents_more": shown.has_more}

    return await call.board.db.read(read)


class Edit(Details, kw_only=True):
    id: str
    revision: Annotated[Id, about("Refuse with 409 unless the task is still at this revision.")] | None = None
    title: Title | None = None


@route("POST /api/tasks/{id}/edit as edit", Who.TOKEN, "Change a task's details.", CHANGED, idempotent=True)
async def edit(call: Call, given: Edit) -> Json:
    return await act(call, given, lambda a: changed(a, details.edit(a, given.id, given.revision, given.details())))


class Move(OnTask, kw_only=True):
    channel: Annotated[str, about("One that exists; empty for none.", examples=["help"])]


@route(
    "POST /api/tasks/{id}/move as move",
    Who.TOKEN,
    "Move an open task to another channel, where it gets a new thread.",
    CHANGED,
    idempotent=True,
)
async def move(call: Call, given: Move) -> Json:
    return await act(call, given, lambda a: changed(a, moving.move(a, given.id, given.revision, given.channel)))


class Link(OnTask, kw_only=True):
    issue_url: IssueUrl | None = None
    pr_url: PrUrl | None = None


@route(
    "POST /api/tasks/{id}/link as link", Who.TOKEN, "Record a task's issue or pull request.", CHANGED, idempotent=True
)
async def link(call: Call, given: Link) -> Json:
    links = {"issue_url": given.issue_url, "pr_url": given.pr_url}
    return await act(call, given, lambda a: changed(a, details.edit(a, given.id, given.revision, links, "link")))
