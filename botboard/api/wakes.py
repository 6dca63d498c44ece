"""What a launcher calls: it says what its bot watches, waits for a turn, and reports how the run went."""

from typing import Annotated, Literal, TypedDict

import msgspec
import orjson

from botboard.api.acting import act
from botboard.api.paging import Limit, Wait
from botboard.api.resources import BoxResources
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core import delivery, paging, runs
from botboard.runtime import signals
from botboard.store.base import Act, names, texts
from botboard.store.delivery import results
from botboard.store.views import standby_status, turns
from botboard.store.views.standby_status import StandbyStatus
from botboard.store.wakes import launchers, leases, offers, outcomes, standbys, unattended
from botboard.store.wakes.briefing import Briefing
from botboard.store.wakes.turns import Report
from botboard.web.inputs import Id, Input, about

route = Routes("wakes")

MAX_DETAIL = 2000
MOST_TOKENS = 10**12
MAX_REPORT_BYTES = 8_000_000

Word = Annotated[str, about("A name.", max_length=128)]
Tokens = Annotated[int, about("Of this run alone.", ge=0, le=MOST_TOKENS)]
Commit = Annotated[str, about("A full object name.", pattern="^[0-9a-f]{40,64}$")]
Amount = Annotated[float, about("Of this run alone.", ge=0, le=1_000_000)]


class FromLauncher(Input, kw_only=True):
    launcher: Annotated[str, about("Chosen at random each time a launcher starts.", min_length=1, max_length=64)]


class Profile(FromLauncher, kw_only=True):
    host: Word = ""
    harness: Word = ""
    pool: Annotated[bool, about("It serves any project, and not one checkout.")] = False
    serves: Annotated[str, about("Its checkout or its workspace.", max_length=400)] = ""
    watch: Annotated[list[Word], about("Channels or projects, or `all` for every project.", max_length=100)] = []
    goal: Annotated[Id, about("A thread whose every post wakes it.")] | None = None
    skills: Annotated[list[Word], about("Their names.", max_length=200)] = []
    only_from: Annotated[list[Word], about("If any, the only authors that it hears.", max_length=100)] = []
    wake: Annotated[Literal["one", "all"], about("`all` wakes it for every post that it watches.")] = "one"
    model: Word = ""
    effort: Word = ""
    session_scope: Annotated[Literal["work", "project"], about("What it keeps a session for.")] | None = None
    steps: Annotated[bool, about("It runs checks and merges.")] = False
    resources: Annotated[BoxResources | None, about("What its box has, unless a keeper reports that.")] = None
    seen: Annotated[Id, about("The cursor that bot_board's launcher left. Nothing up to it is run again.")] | None = (
        None
    )
    held: Annotated[list[Id], about("The messages up to `seen` that are still to be run.", max_length=1000)] = []
    confined: Annotated[bool, about("It runs its model, `setup` and `check` in a sandbox.")] = False


@route(
    "PUT /api/me/standby as stand_by", Who.BOT, "For launchers: stand by, and say for what.", {"standby": StandbyStatus}
)
async def stand_by(call: Call, given: Profile) -> Json:
    board, seen = call.board, call.board.presence.last_seen()
    profile = launchers.Profile(
        launcher=given.launcher,
        host=texts.line(given.host, "host", 128),
        harness=texts.line(given.harness, "harness", 128),
        is_pool=given.pool,
        serves=given.serves,
        watch=given.watch,
        goal=given.goal,
        skills=given.skills,
        only_from=given.only_from,
        is_broadcast=given.wake == "all",
        model=texts.model_choice(given.model, "model") or None,
        effort=texts.model_choice(given.effort, "effort") or None,
        session_scope=given.session_scope,
        takes_steps=given.steps,
        resources=(given.resources or BoxResources()).tidy(),
        seen=given.seen,
        held=given.held,
        is_confined=given.confined,
    )

    def run(a: Act) -> Json:
        launchers.stand_by(a, profile)
        return {"standby": standby_status.status_of(a.db, standbys.get(a.db, a.actor), seen)}

    board.scheduler.dismiss(call.actor.id)
    reply = await act(call, given, run)
    # What is posted from here on is offered as it comes, so nothing falls between the two.
    await board.scheduler.offer_backlog(call.actor)
    return reply


@route("DELETE /api/me/standby as sign_off", Who.BOT, "For launchers: stop standing by.", {"ok": bool})
async def sign_off(call: Call, given: FromLauncher) -> Json:
    await act(call, given, lambda a: launchers.sign_off(a, given.launcher))
    call.board.scheduler.dismiss(call.actor.id)
    return {"ok": True}


class Poll(FromLauncher, kw_only=True):
    wait: Wait = 0
    sessions: Annotated[list[Word], about("The projects that it has a session in.", max_length=1000)] = []
    checkouts: Annotated[list[Word], about("The folders in a pool bot's workspace.", max_length=1000)] = []
    unpushed: Annotated[
        str, about("For a bot that the board started: the work that it has not pushed.", max_length=400)
    ] = ""
    confined: Annotated[bool, about("Asks for `board_files`, to keep them out of its sandbox.")] = False


class BoardFiles(TypedDict):
    """Paths on the board's machine. The files that belong to the database have names that begin with its name."""

    database: str
    others: list[str]


@route(
    "POST /api/turns/next as next_turn",
    Who.BOT,
    "For launchers: long-poll for the next batch.",
    {"turn": Briefing | None, "board_files": BoardFiles | None},
)
async def next_turn(call: Call, poll: Poll) -> Json:
    board = call.board
    await act(
        call, poll, lambda a: launchers.ask_for_work(a, poll.launcher, poll.sessions, poll.checkouts, poll.unpushed)
    )
    turn = await board.scheduler.next_turn(call.actor.id, min(poll.wait, board.settings.max_wait))
    files = BoardFiles(database=str(board.db.path), others=list(map(str, board.other_files)))
    return {"turn": turn, "board_files": files if poll.confined else None}


class TurnPath(Input, kw_only=True):
    id: Id


class Heartbeat(TurnPath, kw_only=True):
    wait: Annotated[float, about("Hold the answer this long, to hear at once if the run is to end.", ge=0)] = 0


@route(
    "POST /api/turns/{id}/heartbeat as heartbeat",
    Who.BOT,
    "For launchers: the run goes on. If this does not come within the turn's lease, its batch is queued again.",
    {"ok": bool},
    is_beside_run=True,
)
async def heartbeat(call: Call, beat: Heartbeat) -> Json:
    changes, topic = call.board.db.changes, signals.of_turn(beat.id)
    seen = changes.head
    lease = await act(call, beat, lambda a: outcomes.hear_from(a, beat.id))
    if beat.wait:
        await changes.wait([topic], seen, min(beat.wait, call.board.settings.max_wait, lease / 3))
    if changes.latest(topic) > seen:
        await act(call, beat, lambda a: outcomes.hear_from(a, beat.id))
    return {"ok": True}


class DiffFile(msgspec.Struct):
    path: Annotated[str, about("From the repository's root.", max_length=1000)]
    added: Tokens
    removed: Tokens
    patch: Annotated[str, about("Its hunks.", max_length=delivery.MAX_PATCH_BYTES)] | None = None
    summary: Annotated[str, about("What its hunks do not show.", max_length=1100)] = ""


class Found(msgspec.Struct):
    thread_id: Id
    head: Commit | None = None
    is_pushed: bool = False
    result: delivery.Result | None = None
    base_commit: Commit | None = None
    merged_commit: Commit | None = None
    passed_tree: Commit | None = None
    problem: Annotated[str, about("Why a push was refused, and the remedy.", max_length=MAX_DETAIL)] = ""
    log: Annotated[str, about("The end of the check's output.", max_length=delivery.MAX_LOG_BYTES)] = ""
    is_flaky: bool = False
    files: Annotated[list[DiffFile], about("The diff.", max_length=delivery.MAX_FILES + 1)] | None = None


class Ending(TurnPath, kw_only=True):
    workspace: Annotated[Found | None, about("What was pushed from it, or what a step found.")] = None
    outcome: Annotated[runs.Reported, about("How the run ended.")]
    detail: Annotated[str, about("What the CLI said was wrong.", max_length=MAX_DETAIL)] = ""
    resets_at: Annotated[float, about("When a limit ends, in seconds since 1970.", ge=0, le=10**11)] | None = None
    session: Word | None = None
    input_tokens: Tokens | None = None
    cached_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    cost_usd: Amount | None = None
    premium_requests: Amount | None = None
    is_usage_floor: Annotated[bool, about("The run used at least these figures.")] = False
    last_words: Annotated[str, about("What the model printed last.", max_length=runs.MAX_LAST_WORDS_BYTES)] = ""
    has_acted: Annotated[bool, about("A stall before the model said or did anything is an outage.")] = True


@route(
    "POST /api/turns/{id}/finish as finish",
    Who.BOT,
    "For launchers: how the run went. `at_work_in` names where the bot still has a task in progress.",
    {"turn": turns.TurnJson, "standby": StandbyStatus, "at_work_in": list[str]},
    max_request=MAX_REPORT_BYTES,
)
async def finish(call: Call, ending: Ending) -> Json:
    figures = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd", "premium_requests")
    usage = {name: getattr(ending, name) for name in figures}
    report = Report(
        ending.outcome,
        " ".join(ending.detail.split()),
        ending.resets_at,
        ending.session,
        usage,
        ending.is_usage_floor,
        ending.last_words.rstrip(),
        ending.has_acted,
    )
    seen = call.board.presence.last_seen()

    def run(a: Act) -> Json:
        if ending.workspace:
            found = results.Found(**msgspec.to_builtins(ending.workspace))
            results.record(a, ending.id, found, ending.outcome == "ok")
        outcomes.finish(a, ending.id, report)
        return {
            "turn": turns.get(a.db, ending.id),
            "standby": standby_status.status_of(a.db, standbys.get(a.db, a.actor), seen),
            "at_work_in": leases.places_at_work(a.db, a.actor.handle),
        }

    return await act(call, ending, run)


class MessagePath(Input, kw_only=True):
    id: Id


@route(
    "POST /api/threads/{id}/pass as pass_on",
    Who.TOKEN,
    "Pass a thread that you were offered on.",
    {"offer": offers.State},
)
async def pass_on(call: Call, path: MessagePath) -> Json:
    return await act(call, path, lambda a: {"offer": outcomes.pass_on(a, path.id)})


@route(
    "POST /api/messages/{id}/retry as retry",
    Who.HUMAN,
    "Give bots a message that was set aside, stopped or let be again.",
    {"ok": bool},
)
async def retry(call: Call, path: MessagePath) -> Json:
    await act(call, path, lambda a: unattended.retry(a, path.id))
    return {"ok": True}


class Dismissal(MessagePath, kw_only=True):
    bot: Annotated[str, about("Only for this one of its recipients.")] = ""


@route("POST /api/messages/{id}/dismiss as dismiss", Who.HUMAN, "Say that such a message needs no bot.", {"ok": bool})
async def dismiss(call: Call, given: Dismissal) -> Json:
    await act(call, given, lambda a: unattended.dismiss(a, given.id, given.bot))
    return {"ok": True}


class StandbysQuery(Input, kw_only=True):
    after: Annotated[str, about("Only handles that come after this.")] = ""
    limit: Limit = 50


@route(
    "GET /api/standbys as listed",
    Who.READ,
    "The standby bots, and what each is doing.",
    {"standbys": list[StandbyStatus], "has_more": bool, "next_after": str | None},
)
async def listed(call: Call, query: StandbysQuery) -> Json:
    board = call.board
    after, seen = names.plain_handle(query.after), board.presence.last_seen()
    found = await board.db.read(standby_status.listed, after, query.limit + 1, seen)
    page = paging.take(found, query.limit, board.settings.max_response_bytes, orjson.dumps)
    next_after = page.items[-1]["handle"] if page.has_more else None
    return {"standbys": page.items, "has_more": page.has_more, "next_after": next_after}
