"""A task and its subtasks: splitting it, cancelling it with them, and reopening it."""

from typing import Annotated

import msgspec

from botboard.api.acting import act
from botboard.api.resources import NeededLabels, NeededMemory
from botboard.api.routing import Call, Json, Routes, Who
from botboard.api.tasks import CHANGED, OnTask, Priority, changed
from botboard.store.base import Act
from botboard.store.tasks import lifecycle, plans, records, subtasks
from botboard.store.tasks.model import TaskJson
from botboard.web.inputs import Input, about

route = Routes("subtasks")


# A misspelt `depends_on` would set a bot to work before the reply could say so.
class Subtask(msgspec.Struct, forbid_unknown_fields=True):
    id: Annotated[str, about("Has to be new on the board.")]
    title: Annotated[str, about("The subtask in one line.")]
    description: Annotated[str, about("What to do, and when it is done.")] | None = None
    depends_on: Annotated[list[str], about("Tasks or subtasks that have to be done first.")] | None = None
    labels: Annotated[list[str], about("Words to filter by.")] | None = None
    priority: Priority | None = None
    model: Annotated[str, about("The model to run it with.")] | None = None
    effort: Annotated[str, about("That model's reasoning effort.")] | None = None
    needs: NeededLabels | None = None
    memory_mb: NeededMemory | None = None


class Plan(Input, kw_only=True):
    id: str
    tasks: Annotated[list[Subtask], about("Its subtasks.", min_length=1, max_length=subtasks.MAX_CHILDREN)]


@route(
    "POST /api/tasks/{id}/plan as plan",
    Who.TOKEN,
    "Split a task into subtasks, all or none. It then waits for them.",
    {"task": TaskJson, "children": list[str]},
    statuses=(201, 200),
    idempotent=True,
)
async def plan(call: Call, given: Plan) -> Json:
    def run(a: Act) -> Json:
        made = plans.plan(a, given.id, [msgspec.structs.asdict(subtask) for subtask in given.tasks])
        return {"task": records.get(a.db, given.id).json(a.now), "children": [child.id for child in made]}

    return await act(call, given, run)


class Noted(OnTask, kw_only=True):
    body: Annotated[str, about("Why, or what was done.")] = ""


class Cancellation(Noted, kw_only=True):
    children: Annotated[bool, about("Cancel its unfinished subtasks too, also if it is cancelled already.")] = False


@route(
    "POST /api/tasks/{id}/cancel as cancel",
    Who.TOKEN,
    "Cancel a task. `unfinished` names its subtasks that go on.",
    {"task": TaskJson, "unfinished": list[str]},
    idempotent=True,
)
async def cancel(call: Call, given: Cancellation) -> Json:
    def run(a: Act) -> Json:
        lifecycle.cancel(a, given.id, given.revision, given.body, given.children)
        task = records.get(a.db, given.id)
        left = [] if given.children else subtasks.unfinished_below(a.db, task)
        return {"task": task.json(a.now), "unfinished": [subtask.id for subtask in left[: subtasks.MAX_CHILDREN]]}

    return await act(call, given, run)


@route(
    "POST /api/tasks/{id}/reopen as reopen",
    Who.VERIFIED,
    "Open a task that has ended.",
    CHANGED,
    idempotent=True,
    administrative=True,
)
async def reopen(call: Call, given: Noted) -> Json:
    return await act(call, given, lambda a: changed(a, lifecycle.reopen(a, given.id, given.revision, given.body)))
