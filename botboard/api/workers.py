from typing import Annotated, Literal

from botboard.api.acting import act
from botboard.api.listing import MORE, ListInput
from botboard.api.paging import Wait
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core.database import migrations
from botboard.runtime import signals
from botboard.store.base import Act, workers
from botboard.store.base.workers import Activity, Worker
from botboard.store.tasks import guards, records
from botboard.web.inputs import Input, about

route = Routes("workers")

Short = Annotated[str, about("Up to 200 characters.", max_length=200)]
StaleAfter = Annotated[float, about("Seconds after which a report counts as stale.", ge=0, le=10**9)]

# The schema that brought the last of what agentboard uses.
REQUIRED_SCHEMA = 5
WATCHED = {"tasks": [signals.TASKS], "mail": [signals.MAIL], "quota": [signals.QUOTA]}


class Description(Input, kw_only=True):
    name: Short | None = None
    host: Short | None = None
    capabilities: Annotated[list[str], about("Words for what you can do.")] | None = None
    backend: Short | None = None


@route("POST /api/me/worker as describe", Who.TOKEN, "Say what you run on and what you can do.", {"agent": Worker})
async def describe(call: Call, given: Description) -> Json:
    return {
        "agent": await act(
            call, given, lambda a: workers.describe(a, given.name, given.host, given.capabilities, given.backend)
        )
    }


class Heartbeat(Input, kw_only=True):
    status: Annotated[Activity, about("Whether you are working.", examples=["busy"])]
    task: Annotated[str, about("The task that you are on, if any.")] = ""
    backend: Short | None = None


@route(
    "POST /api/me/heartbeat as heartbeat", Who.TOKEN, "Say that you are alive. It renews no claim.", {"agent": Worker}
)
async def heartbeat(call: Call, given: Heartbeat) -> Json:
    def run(a: Act) -> Json:
        if given.task:
            guards.require_assignee(a, records.get(a.db, given.task))
        return {"agent": workers.heartbeat(a, given.status, given.task, given.backend)}

    return await act(call, given, run)


class WorkersQuery(ListInput, kw_only=True):
    harness: Annotated[str, about("Only agents of this harness.")] = ""
    status: Annotated[Activity, about("Only agents whose last heartbeat said this.")] | None = None
    stale_after: StaleAfter = workers.STALE_AFTER


@route(
    "GET /api/workers as list_workers",
    Who.READ,
    "The roster, with each agent's model and heartbeat.",
    {"agents": list[Worker]} | MORE,
)
async def list_workers(call: Call, query: WorkersQuery) -> Json:
    filters, cutoff = (query.harness, query.status), call.board.clock.now() - query.stale_after
    return await query.page(
        call, "agents", filters, ("",), lambda db, after: workers.listed(db, after, *filters, cutoff)
    )


class WorkerQuery(Input, kw_only=True):
    handle: str
    stale_after: StaleAfter = workers.STALE_AFTER


@route("GET /api/workers/{handle} as get", Who.READ, "One agent as a worker.", {"agent": Worker})
async def get(call: Call, query: WorkerQuery) -> Json:
    return {"agent": await call.board.db.read(workers.get, query.handle, call.board.clock.now() - query.stale_after)}


class ChangeQuery(Input, kw_only=True):
    topic: Annotated[Literal["tasks", "mail", "quota"], about("What to watch.", examples=["tasks"])]
    version: Annotated[str, about("The last one that you were given.")] = ""
    wait: Wait = 0


@route(
    "GET /api/changes as wait_for_change",
    Who.READ,
    "Wait until tasks, mail or quota are no longer at a version.",
    {"version": str},
)
async def wait_for_change(call: Call, query: ChangeQuery) -> Json:
    changes, topics = call.board.db.changes, WATCHED[query.topic]

    def version() -> str:
        return f"{changes.epoch}.{max(map(changes.latest, topics))}"

    if query.version == version():
        await changes.wait(topics, changes.head, min(query.wait, call.board.settings.max_wait))
    return {"version": version()}


@route(
    "GET /api/meta as meta",
    Who.READ,
    "The versions of the task API and of the schema.",
    {"api_version": int, "schema_version": int, "required_schema_version": int},
)
async def meta(call: Call) -> Json:
    schema = await call.board.db.read(migrations.version)
    return {"api_version": 1, "schema_version": schema, "required_schema_version": REQUIRED_SCHEMA}
