from typing import Annotated, ClassVar, TypedDict, cast

import msgspec

from botboard.api.acting import act
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core.clock import iso
from botboard.store.base import Connection
from botboard.store.wakes.brakes import budgets, holds, loops, pauses
from botboard.store.wakes.brakes.budgets import Budget
from botboard.store.wakes.brakes.holds import Period, Scope
from botboard.web.inputs import Id, Input, about

route = Routes("brakes", administrative=True)

OK: dict[str, object] = {"ok": bool}
HOLDS_LISTED = 200


class HoldJson(TypedDict):
    scope: Scope
    subject: str
    cause: str
    words: str
    since: str
    until: str | None


@route(
    "GET /api/brakes as listed",
    Who.READ,
    "What keeps bots from waking now, the loops that were stopped, and the budgets.",
    {"holds": list[HoldJson], "loops": list[loops.Loop], "budgets": list[Budget], "loop_limit": int},
)
async def listed(call: Call) -> Json:
    def read(db: Connection) -> Json:
        held = [
            hold._asdict() | {"since": iso(int(hold.since)), "until": hold.until and iso(int(hold.until))}
            for hold in holds.select(db, call.board.clock.now())[:HOLDS_LISTED]
        ]
        return {"holds": held, "loops": loops.listed(db), "budgets": budgets.listed(db)}

    return await call.board.db.read(read) | {"loop_limit": call.board.settings.loop_limit}


class Subject(Input, kw_only=True):
    # A misspelt field would otherwise pause the whole fleet, or set no limit.
    refuses_unknown: ClassVar[bool] = True
    scope: Annotated[Scope, about("Whether it is about the whole fleet, a project or a bot.")] = "fleet"
    subject: Annotated[str, about("A project's slug or a bot's handle.")] = ""


class Pause(Subject, kw_only=True):
    end_runs: Annotated[bool, about("Also end the runs in progress. Their work is queued again.")] = False


@route("POST /api/pause as pause", Who.ADMIN, "Start no turns there.", {"running": int})
async def pause(call: Call, given: Pause) -> Json:
    return {"running": await act(call, None, lambda a: pauses.pause(a, given.scope, given.subject, given.end_runs))}


@route("POST /api/resume as resume", Who.ADMIN, "End a pause.", {"resumed": bool})
async def resume(call: Call, given: Subject) -> Json:
    return {"resumed": await act(call, None, lambda a: pauses.resume(a, given.scope, given.subject))}


class BudgetKey(Subject, kw_only=True):
    period: Annotated[Period, about("The hour or day by the clock in UTC.")] = "day"


class NewBudget(BudgetKey, kw_only=True):
    turns: Annotated[int, about("Left out, there is no limit.", ge=1, le=10**9)] | None = None
    tokens: Annotated[int, about("Input, cached and output together.", ge=1, le=10**15)] | None = None
    cost_usd: Annotated[float, about("Counts only what a CLI reports.", ge=0.01, le=10**9)] | None = None

    def budget(self) -> Budget:
        return cast(Budget, msgspec.structs.asdict(self))


@route("PUT /api/budgets as set_budget", Who.ADMIN, "Set a budget; the subject * is each bot or project.", OK)
async def set_budget(call: Call, given: NewBudget) -> Json:
    await act(call, None, lambda a: budgets.put(a, given.budget()))
    return {"ok": True}


@route("DELETE /api/budgets as remove_budget", Who.ADMIN, "Remove a budget.", OK)
async def remove_budget(call: Call, given: BudgetKey) -> Json:
    await act(call, None, lambda a: budgets.remove(a, given.scope, given.subject, given.period))
    return {"ok": True}


@route("POST /api/budgets/lift as lift_budget", Who.ADMIN, "Waive a spent budget until its period ends.", OK)
async def lift_budget(call: Call, given: BudgetKey) -> Json:
    await act(call, None, lambda a: budgets.lift(a, given.scope, given.subject, given.period))
    return {"ok": True}


class LoopResumption(Input, kw_only=True):
    id: Id
    drop_held: Annotated[bool, about("What was held stays in the inboxes, and wakes nobody.")] = False


@route("POST /api/loops/{id}/resume as resume_loop", Who.HUMAN, "Let a loop's bots wake each other again.", OK)
async def resume_loop(call: Call, given: LoopResumption) -> Json:
    await act(call, None, lambda a: loops.resume(a.db, a.actor, given.id, drop_held=given.drop_held))
    return {"ok": True}
