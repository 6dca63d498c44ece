"""What `workboard` calls when its --db is a URL. Each route is one store function, with its arguments as the input."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec

from botboard.api.acting import act
from botboard.api.listing import MORE, ListInput
from botboard.api.routing import Call, Json, Routes, Who
from botboard.store.base import Act
from botboard.store.tasks import notices
from botboard.store.tasks.workboard import handoffs, lifecycle, states
from botboard.store.tasks.workboard.verbs import VERBS
from botboard.web.inputs import Input, about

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
    title: Annotated[str, about("What the run is for.")]
    session_id: Annotated[str, about("The parent's session, whose end closes the run.")] | None = None
    run_id: Annotated[str, about("By default one is made up.")] | None = None


class Contract(Input, kw_only=True):
    run_id: Annotated[str, about("The run that it belongs to.")]
    task_id: Annotated[str, about("By default one is made up.")] | None = None
    title: Annotated[str, about("The task in one line.")]
    goal: Annotated[str, about("What the child is to achieve.")]
    scope: Annotated[str, about("What it may touch.")]
    expected_output: Annotated[str, about("What it is to hand back.")]
    model: Annotated[str, about("The model that the child should use.")]
    effort: Annotated[str, about("That model's reasoning effort.")]
    inputs: Annotated[list[Any], about("What the child starts from.")] = []
    acceptance: Annotated[list[Any], about("How the result will be judged.")] = []
    dependencies: Annotated[list[str], about("Tasks that have to be completed first.")] = []
    worktree: Annotated[str, about("The folder to work in.")] | None = None
    branch: Annotated[str, about("The branch to work on.")] | None = None
    parent_task_id: Annotated[str, about("The task that this is a part of.")] | None = None


class OfTask(Input, kw_only=True):
    task_id: Annotated[str, about("The task.")]


class Binding(OfTask, kw_only=True):
    agent_id: Annotated[str, about("The child's id.")]
    agent_type: Annotated[str, about("What kind of subagent it is.")] | None = None


class Claim(Binding, kw_only=True):
    lease_minutes: Annotated[float, about("How long the claim lasts without a heartbeat.")] = lifecycle.LEASE_MINUTES


class Progress(OfTask, kw_only=True):
    agent_id: Annotated[str, about("The child's id.")]
    lease_minutes: Annotated[float, about("How long the claim lasts from now.")] = lifecycle.LEASE_MINUTES
    progress: Annotated[str, about("How far the work has come.")] | None = None


class Ending(OfTask, kw_only=True):
    agent_id: Annotated[str, about("The child's id. Its parent leaves this out.")] | None = None
    artifacts: Annotated[list[handoffs.Artifact], about("The files that were changed or prove the work.")] = []


class Blocker(Ending, kw_only=True):
    reason: Annotated[str, about("What is in the way.")]
    next_action: Annotated[str, about("What would let the work go on.")]
    summary: Annotated[str, about("What was done so far.")] | None = None


class Result(Ending, kw_only=True):
    summary: Annotated[str, about("What was done.")]
    validation: Annotated[list[Any], about("How it was tested.")] = []


class Cancellation(OfTask, kw_only=True):
    reason: Annotated[str, about("Why it is no longer wanted.")]


class Retry(OfTask, kw_only=True):
    reason: Annotated[str, about("Why it may work this time.")] | None = None


class Age(Input, kw_only=True):
    older_than: Annotated[float, about("In days.")]


class Stopping(Input, kw_only=True):
    agent_id: Annotated[str, about("The child's id.")]
    is_final: Annotated[bool, about("The child was held once already, so its task becomes stale.")] = False


class Session(Input, kw_only=True):
    session_id: Annotated[str, about("The session that has ended.")]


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
    run_id: Annotated[str, about("Only this run's tasks.")] = ""
    task_id: Annotated[str, about("Only this task.")] = ""
    active: Annotated[bool, about("Only unfinished tasks.")] = False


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
