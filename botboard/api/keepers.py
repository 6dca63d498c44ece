"""What a keeper calls: its reports, the long-poll for its orders, and the two ends of a move."""

import time
from typing import Annotated, Any

import msgspec
from aiohttp import web

from botboard.api.acting import act
from botboard.api.fleet import OK, BotPath, BoxPath
from botboard.api.paging import Wait
from botboard.api.resources import BoxResources
from botboard.api.routing import Call, Json, Routes, Who, keys_of
from botboard.runtime import signals
from botboard.store.base import Act
from botboard.store.fleet import boxes, departures, desired_states, moves, upgrades
from botboard.store.fleet.scaling import limits
from botboard.store.views import fleet
from botboard.web.inputs import about

route = Routes("keepers", administrative=True)

CHUNK_BYTES = 256 * 1024
MAX_REPORT_BYTES = 4 * 1024 * 1024

Name = Annotated[str, about("A name.", max_length=128)]
Line = Annotated[str, about("One line.", max_length=400)]
Figure = Annotated[float, about("As the box measures it.", ge=0, le=10**12)]


class ReportedBot(msgspec.Struct):
    handle: Name
    status: Annotated[str, about("`waiting`, `running PROJECT`, `stopped` or `moved`.", max_length=120)] = "stopped"
    harness: Name = ""
    serves: Line = ""
    pool: bool = False
    last_run: Name | None = None
    health: Line = ""
    # The facts that `status` and `health` put in words.
    state: Annotated[str, about("`waiting`, `running`, `stopped` or `moved`.", max_length=40)] | None = None
    is_stopping: bool = False
    trouble: Name | None = None


class Credential(msgspec.Struct):
    name: Name
    kind: Annotated[str, about("`secret` or `login`.", max_length=40)]
    state: Annotated[
        str, about("`ok`, `missing`, `expired`, `unknown` or `stale`. Another word is shown as a fault.", max_length=40)
    ]
    detail: Annotated[str, about("Why.", max_length=300)] = ""
    held: Annotated[int, about("How many bots wait for it.", ge=0, le=10_000)] = 0


class UpgradeProgress(msgspec.Struct):
    id: Annotated[str, about("As in its orders.", max_length=128)]
    step: Annotated[upgrades.Step, about("The last two are final.")]
    problem: Annotated[str, about("Why it failed.", max_length=4000)] = ""


class NewBots(msgspec.Struct):
    max_bots: Annotated[int, about("The most bots that it runs.", ge=0, le=limits.MOST_BOTS)] | None = None
    only_from: Annotated[list[Name], about("If any, the only authors that they hear.", max_length=100)] = []
    takes_steps: Annotated[bool, about("They run checks and merges.")] = True


class Report(BoxPath, kw_only=True):
    cores: Annotated[int, about("Logical ones.", ge=0, le=100_000)] | None = None
    load: Figure | None = None
    mem_total_mb: Figure | None = None
    mem_free_mb: Figure | None = None
    os: Annotated[str, about("Its system.", max_length=80)] = ""
    version: Name = ""
    build: Annotated[str, about("A digest of its code, for builds with the same version.", max_length=64)] = ""
    cannot_upgrade: Annotated[str, about("Why it cannot upgrade itself, if it cannot.", max_length=400)] = ""
    upgrade: Annotated[UpgradeProgress | None, about("How far it is with the last upgrade that it was given.")] = None
    is_ephemeral: Annotated[bool, about("Whether it leaves the fleet by itself once it stops reporting.")] = False
    phase: Annotated[boxes.Phase, about("In any but `up` it starts no bot. `left` is its last report.")] = "up"
    unsaved: Annotated[list[Line], about("With `left`: the work that it could not save.", max_length=50)] = []
    operators: Annotated[list[Name], about("If any, the only humans that it obeys.", max_length=50)] = []
    harnesses: Annotated[list[Name], about("The coding CLIs on its PATH.", max_length=20)] | None = None
    sandbox_obstacle: Annotated[str, about("Why it cannot confine a bot; empty if it can.", max_length=500)] | None = (
        None
    )
    bots: Annotated[list[ReportedBot], about("Every bot that has files there.", max_length=500)] = []
    problems: Annotated[
        dict[Name, Annotated[str, about("Why.", max_length=4000)]], about("By handle.", max_length=500)
    ] = {}
    problem_kinds: Annotated[
        dict[Name, Name], about("By handle: `held`, `stopped_by_hand`, `cannot_unpack` or `down`.", max_length=500)
    ] = {}
    resources: Annotated[BoxResources | None, about("What it has for tasks that need something.")] = None
    new_bots: Annotated[NewBots | None, about("What bots that the board starts there would be like.")] = None
    credentials: Annotated[list[Credential], about("Logins and secrets.", max_length=20)] = []


@route(
    "PUT /api/fleet/hosts/{name} as report",
    Who.TOKEN,
    "For keepers: report a box. The first to report a name owns it.",
    OK | keys_of(fleet.Orders),
    max_request=MAX_REPORT_BYTES,
)
async def report(call: Call, given: Report) -> Json:
    fields: dict[str, Any] = msgspec.to_builtins(given)
    for name in ("name", *(["harnesses"] if given.harnesses is None else [])):
        del fields[name]
    fields["resources"] = given.resources and given.resources.tidy().json()

    def run(a: Act) -> Json:
        boxes.take_report(a, given.name, fields)
        desired_states.confirm_by_report(a.db, given.name)
        upgrades.follow_report(a.db, boxes.valid_name(given.name), fields["upgrade"], a.now)
        if given.phase in ("ending_runs", "left"):
            departures.follow_report(a.db, given.name, a.now)
        return {"ok": True, **fleet.orders(a.db, a.actor, given.name)}

    return await act(call, given, run)


class OrdersQuery(BoxPath, kw_only=True):
    revision: Annotated[str, about("Of the orders that the keeper has. It waits until there are others.")] = ""
    wait: Wait = 0


@route(
    "GET /api/fleet/hosts/{name}/orders as orders",
    Who.TOKEN,
    "For keepers: long-poll for what is wanted of a box.",
    keys_of(fleet.Orders),
)
async def orders(call: Call, query: OrdersQuery) -> Json:
    db = call.board.db
    deadline = time.monotonic() + min(query.wait, call.board.settings.max_wait)
    while True:
        seen = db.changes.head
        found = await db.read(fleet.orders, call.actor, query.name)
        remaining = deadline - time.monotonic()
        if found["revision"] != query.revision or remaining < 0.002 or db.changes.closed:
            return dict(found)
        await db.changes.wait([signals.of_box(query.name.strip().lower()), signals.SECRETS], seen, remaining)


@route(
    "PUT /api/fleet/bots/{handle}/archive as upload",
    Who.TOKEN,
    "For keepers: upload a bot that is leaving, with its token as `X-Bot-Token`. That ends the token.",
    OK,
    takes_bytes=True,
)
async def upload(call: Call, path: BotPath) -> Json:
    board, token = call.board, call.request.headers.get("X-Bot-Token", "")
    await board.db.read(moves.leaving, call.actor, path.handle, token)
    name = await board.archives.receive(call.request.content.iter_chunked(CHUNK_BYTES))
    try:
        await act(call, path, lambda a: moves.hand_over(a, path.handle, token, name))
    except Exception:
        board.archives.discard(name)
        raise
    return {"ok": True}


@route(
    "GET /api/fleet/bots/{handle}/archive as download",
    Who.TOKEN,
    "For the keeper that a bot is moving to: its archive.",
    "application/gzip",
)
async def download(call: Call, path: BotPath) -> web.StreamResponse:
    desired = await call.board.db.read(moves.arriving, call.actor, path.handle)
    return web.FileResponse(
        call.board.archives.path(desired.archive or ""), headers={"Content-Type": "application/gzip"}
    )


@route(
    "POST /api/fleet/bots/{handle}/token as token",
    Who.TOKEN,
    "For that keeper, or one whose order has `needs_token`: a new token for the bot, in place of any other.",
    {"token": str},
)
async def token(call: Call, path: BotPath) -> Json:
    return await act(call, path, lambda a: {"token": moves.new_token(a, path.handle)})


@route(
    "DELETE /api/fleet/bots/{handle}/archive as finish",
    Who.TOKEN,
    "For that keeper: the bot is unpacked, and the move is over.",
    OK,
)
async def finish(call: Call, path: BotPath) -> Json:
    desired = await call.board.db.read(moves.arriving, call.actor, path.handle)
    await act(call, path, lambda a: moves.finish(a, path.handle))
    call.board.archives.discard(desired.archive or "")
    return {"ok": True}
