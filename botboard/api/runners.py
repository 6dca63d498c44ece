"""What a runner on another box calls, and an admin's say in which one may."""

from typing import Annotated

import msgspec

from botboard.api.acting import act
from botboard.api.paging import Wait
from botboard.api.routines import ROUTINE, RoutinePath
from botboard.api.routing import Call, Json, Routes, Who
from botboard.routines import checks
from botboard.runtime import routines
from botboard.store.base import Act, texts
from botboard.store.routines import recipes, records, runners
from botboard.store.views import routines as routine_views
from botboard.web.inputs import Id, Input, about

route = Routes("runners", administrative=True)

Run = Annotated[str, about("Names one run of a check.", max_length=64)]
Why = Annotated[str, about("Why.", max_length=2000)]


class Application(Input, kw_only=True):
    host: Annotated[str, about("Its box, for the admin who approves it.", max_length=128)] = ""


@route("PUT /api/routine-runners as apply", Who.BOT, "For runners: ask to run the checks.", {"approved": bool})
async def apply(call: Call, given: Application) -> Json:
    return {"approved": await act(call, given, lambda a: runners.apply(a, texts.line(given.host, "host", 128)))}


class RunnerPath(Input, kw_only=True):
    handle: str


@route(
    "POST /api/routine-runners/{handle}/approve as approve",
    Who.ADMIN,
    "Let a runner have the checks and the secrets.",
    {"ok": bool},
)
async def approve(call: Call, path: RunnerPath) -> Json:
    await act(call, path, lambda a: runners.judge(a, path.handle, True))
    return {"ok": True}


@route("DELETE /api/routine-runners/{handle} as remove", Who.ADMIN, "End a runner's approval.", {"ok": bool})
async def remove(call: Call, path: RunnerPath) -> Json:
    await act(call, path, lambda a: runners.judge(a, path.handle, False))
    return {"ok": True}


class Poll(Input, kw_only=True):
    instance: Annotated[str, about("Chosen at random each time a runner starts.", min_length=1, max_length=64)]
    running: Annotated[list[Run], about("The runs that it has. Any other is given out again.", max_length=64)] = []
    room: Annotated[int, about("How many more it can run.", ge=0, le=64)] = 1
    recipe_version: Annotated[Id, about("Of the recipes that it can verify.")] = 1
    wait: Wait = 0


@route(
    "POST /api/routine-runners/next as next_checks",
    Who.RUNNER,
    "For runners: long-poll for checks that are due. 409 if another runner has them.",
    {"checks": list[runners.Check], "secrets": dict[str, str]},
)
async def next_checks(call: Call, poll: Poll) -> Json:
    board = call.board
    wait = min(poll.wait, board.settings.max_wait, runners.GONE_SECONDS / 2)
    due = await routines.next_checks(board.db, board.clock, call.actor, poll.instance, poll.running, poll.room, wait)
    for check in due:
        check["definition"] = recipes.for_runner(check["definition"], poll.recipe_version)
    return {"checks": due, "secrets": (await board.vault.current())[0] if due else {}}


class Issue(msgspec.Struct):
    number: Id
    title: str
    labels: list[str]


class Report(RoutinePath, kw_only=True):
    run: Run
    work: Annotated[bool, about("Whether the check found work.")] = False
    found: Annotated[str, about("For the prompt.", max_length=checks.MAX_FOUND_CHARS)] = ""
    watermark: Annotated[str, about("As JSON text.", max_length=checks.MAX_WATERMARK_BYTES)] | None = None
    items: Annotated[list[Issue], about("A recipe's untaken issues.", max_length=checks.MAX_ITEMS)] = []
    failed: Why = ""
    retry: Why = ""


@route(
    "POST /api/routines/{id}/report as report",
    Who.RUNNER,
    "For runners: what a check found, or why it failed or is to be tried later.",
    ROUTINE,
    max_request=8 * checks.MAX_OUTPUT_CHARS,
)
async def report(call: Call, given: Report) -> Json:
    result = runners.Result(
        given.work, given.found, given.watermark, msgspec.to_builtins(given.items), given.failed, given.retry
    )

    def run(a: Act) -> Json:
        runners.take_in(a, given.id, given.run, result)
        return routine_views.of(a.db, records.get(a.db, given.id))

    return await act(call, None, run)
