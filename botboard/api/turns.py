from typing import Annotated

from botboard.api.acting import act
from botboard.api.listing import MORE, ListInput
from botboard.api.routing import Call, Json, Routes, Who
from botboard.store.base import Act
from botboard.store.views import turns
from botboard.store.wakes import stops
from botboard.web.inputs import Id, Input, about

route = Routes("turns")


class TurnsQuery(ListInput, kw_only=True):
    bot: Annotated[str, about("Only this bot's turns.")] = ""
    task: Annotated[str, about("Only turns that were about this task.")] = ""
    thread: Annotated[Id, about("Any message of the thread.")] | None = None
    project: Annotated[str, about("A project, or an unmanaged channel.")] = ""


@route(
    "GET /api/turns as listed",
    Who.READ,
    "The runs of standby bots, newest first, with cause, outcome, tokens and cost.",
    {"turns": list[turns.TurnJson]} | MORE,
)
async def listed(call: Call, query: TurnsQuery) -> Json:
    filters = turns.Filters(query.bot, query.task, query.thread, query.project)
    return await query.page(call, "turns", filters, turns.START, lambda db, after: turns.listed(db, after, filters))


class TurnPath(Input, kw_only=True):
    id: Id


@route("GET /api/turns/{id} as get", Who.READ, "One turn.", {"turn": turns.TurnJson})
async def get(call: Call, path: TurnPath) -> Json:
    return {"turn": await call.board.db.read(turns.get, path.id)}


class Stop(TurnPath, kw_only=True):
    retry: Annotated[bool, about("Run its work again. Otherwise that waits until a person asks for it.")] = False


@route(
    "POST /api/turns/{id}/stop as stop",
    Who.VERIFIED,
    "End one run. Its bot stays on standby.",
    {"turn": turns.TurnJson},
    idempotent=True,
)
async def stop(call: Call, given: Stop) -> Json:
    def run(a: Act) -> bool:
        stops.stop(a, given.id, given.retry)
        return True

    await act(call, given, run)
    return {"turn": await call.board.db.read(turns.get, given.id)}
