"""The task board: its columns, its filters, and making a task."""

from typing import Annotated, Any, NamedTuple

from aiohttp import web

from botboard.core import cursors
from botboard.pages import task_fields
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.store.base import Act, Connection
from botboard.store.messages import channels
from botboard.store.projects import work
from botboard.store.tasks import details, lifecycle, listing
from botboard.store.tasks.model import STATUSES, Status, Task
from botboard.store.tasks.records import Changed
from botboard.store.views import task_places
from botboard.store.views.waits.reasons import Waits
from botboard.web.inputs import Input, about

page = Pages()

PER_COLUMN = 30
IN_ONE_STATUS = 100


class BoardQuery(Input, kw_only=True):
    status: Status | None = None
    owner: str = ""
    repo: str = ""
    label: str = ""
    run: str = ""
    q: Annotated[str, about("Words of a title.", max_length=listing.MAX_QUERY)] = ""
    channel: str = ""
    cursor: str = ""
    new: Annotated[bool, about("Opens the form.")] = False


class Column(NamedTuple):
    tasks: list[Task]
    next_cursor: str | None


@page("GET /tasks")
async def board(visit: Visit, query: BoardQuery, refused: Refused | None = None) -> web.Response:
    filters = listing.Filters(
        query.status, query.owner, query.repo, query.label, query.run, q=query.q, channel=query.channel
    ).tidy()
    limit, seen = IN_ONE_STATUS if query.status else PER_COLUMN, visit.board.presence.last_seen()
    after = cursors.decode(query.cursor if query.status else "", filters, listing.START)

    def read(db: Connection) -> dict[str, Any]:
        scope, columns = work.scope(db, filters.channel), {}
        for status in [query.status] if query.status else STATUSES:
            found = listing.column(db, own := filters._replace(status=status), after, limit + 1, scope)
            cursor = cursors.encode(own, listing.position(found[limit - 1])) if len(found) > limit else None
            columns[status] = Column(found[:limit], cursor)
        whole = {status: own for status, own in columns.items() if after == listing.START and not own.next_cursor}
        counts = {
            status: len(whole[status].tasks)
            if status in whole
            else listing.count(db, filters._replace(status=status), scope)
            for status in STATUSES
        }
        return {
            "columns": columns,
            "counts": counts,
            "count_cap": listing.COUNT_CAP if any(filters[1:]) else None,
            "waits": Waits(db, seen).of_tasks([task for column in columns.values() for task in column.tasks]),
            "places": task_places.listed(db),
        }

    parts = await visit.board.db.search(read)
    projects = [own.slug for own in parts["places"] if own.name and not own.is_group]
    projects = [slug for slug in projects if slug != visit.board.settings.routines_project]
    likely = [own.slug for own in parts["places"] if own.slug == filters.channel] or projects
    return await visit.form_page(
        "tasks/board.html",
        "/tasks",
        refused,
        **parts,
        filters=filters,
        query=query,
        fresh={"priority": "3", "channel": likely[0] if len(likely) == 1 else ""},
        now=seen.now,
        handles=await task_fields.handles(visit),
    )


class NewTask(task_fields.Fields, kw_only=True):
    to: str = ""


@page("POST /tasks")
async def create(visit: Visit, form: NewTask) -> web.Response:
    def create_and_assign(act: Act) -> Changed:
        channel = form.channel.strip() and channels.existing(act.db, form.channel)
        with task_fields.titles_in_refusals(act.db):
            created = details.create(act, None, channel, task_fields.resolved(act.db, form).details())
            return lifecycle.assign(act, created.task.id, None, form.to) if form.to.strip() else created

    made = await visit.attempt("task", form, create_and_assign)
    return await board(visit, BoardQuery(), made) if isinstance(made, Refused) else see_other(f"/tasks/{made.task.id}")
