"""What `workboard` calls when its --db is a URL. Each route is one store function, with its arguments as the input."""

from collections.abc import Callable
from typing import Any

import msgspec

from botboard.api.acting import act
from botboard.api.listing import MORE, ListInput
from botboard.api.routing import Call, Json, Routes, Who
from botboard.store.base import Act
from botboard.store.tasks import notices
from botboard.store.tasks.workboard import handoffs, lifecycle, states
from botboard.store.tasks.workboard.verbs import VERBS
from botboard.web.inputs import Input

route = Routes("workboard")

STATE: dict[str, object] = {"task_id": str, "status": states.State}
LEASE = STATE | {"lease_expires_at": str}
FINISHED = STATE | {"markdown": str}


def declare(verb: str, help: str, input_type: type[Input], output: dict[str, object]) -> None:
    function: Callable[..., Json] = VERBS[verb]

    async def handler(call: Call, given: Any) -> Json:
        def run(a: Act) -> Json:
            reply = function(a, **msgspec.structs.asdict(given))
            notices.open_missing_threads(a.db, a.now)
            return reply

        return await act(call, given, run)

    handler.__annotations__["given"] = input_type
    route(f"POST /api/workboard/{verb} as {verb.replace('-', '_')}", Who.TOKEN, help, output, idempotent=True)(handler)


class NewRun(Input, kw_only=True):
    title: str
    session_id: str | None = None
    run_id: str | None = None


class Contract(Input, kw_only=True):
    run_id: str
    task_id: str | None = None
    title: str
    goal: str
    scope: str
    expected_output: str
    model: str
    effort: str
    inputs: list[Any] = []
    acceptance: list[Any] = []
    dependencies: list[str] = []
    worktree: str | None = None
    branch: str | None = None
    parent_task_id: str | None = None


class OfTask(Input, kw_only=True):
    task_id: str


class Binding(OfTask, kw_only=True):
    agent_id: str
    agent_type: str | None = None


class Claim(Binding, kw_only=True):
    lease_minutes: float = lifecycle.LEASE_MINUTES


class Progress(OfTask, kw_only=True):
    agent_id: str
    lease_minutes: float = lifecycle.LEASE_MINUTES
    progress: str | None = None


class Ending(OfTask, kw_only=True):
    agent_id: str | None = None
    artifacts: list[handoffs.Artifact] = []


class Blocker(Ending, kw_only=True):
    reason: str
    next_action: str
    summary: str | None = None


class Result(Ending, kw_only=True):
    summary: str
    validation: list[Any] = []


class Cancellation(OfTask, kw_only=True):
    reason: str


class Retry(OfTask, kw_only=True):
    reason: str | None = None


class Age(Input, kw_only=True):
    older_than: float


class Stopping(Input, kw_only=True):
    agent_id: str
    is_final: bool = False


class Session(Input, kw_only=True):
    session_id: str


declare("start", "workboard: start a run.", NewRun, {"run_id": str, "status": str})
declare("add", "workboard: add a task to a run.", Contract, STATE | {"run_id": str})
declare("bind", "workboard: name a task's child.", Binding, STATE | {"agent_id": str})
declare("claim", "workboard: claim a task.", Claim, LEASE | {"agent_id": str})
declare("heartbeat", "workboard: renew a lease.", Progress, LEASE)
declare("block", "workboard: end a task as blocked.", Blocker, FINISHED)
declare("complete", "workboard: end a task as completed.", Result, FINISHED | {"made_ready": list[str]})
declare("cancel", "workboard: cancel a task.", Cancellation, STATE | {"markdown?": str})
declare("retry", "workboard: make a blocked or stale task ready.", Retry, STATE)
declare("reconcile", "workboard: mark expired tasks as stale.", Input, {"stale": list[str], "made_ready": list[str]})
declare("gc", "workboard: hide old tasks.", Age, {"deleted_tasks": list[str], "deleted_runs": int})
declare("stopping", "workboard: what a child that stops has not finished.", Stopping, {"unfinished": list[str]})
declare("end-session", "workboard: close a session's runs.", Session, {"closed_runs": int})


class StatusQuery(ListInput, kw_only=True):
    run_id: str = ""
    task_id: str = ""
    active: bool = False


@route(
    "GET /api/workboard/status as status",
    Who.READ,
    "workboard: its tasks, oldest first.",
    {"tasks": list[states.WorkTask]} | MORE,
)
async def status(call: Call, query: StatusQuery) -> Json:
    filters = (query.run_id, query.task_id, query.active)
    return await query.page(call, "tasks", filters, (0,), lambda db, after: states.listed(db, after, *filters))


@route(
    "GET /api/workboard/handoff as handoff",
    Who.READ,
    "workboard: a finished task as Markdown.",
    {"task_id": str, "markdown": str},
)
async def handoff(call: Call, query: OfTask) -> Json:
    return await call.board.db.read(handoffs.get, query.task_id)
