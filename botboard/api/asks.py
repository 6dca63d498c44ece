from typing import Annotated

from botboard.api.acting import act
from botboard.api.listing import MORE, ListInput
from botboard.api.paging import Wait
from botboard.api.routing import Call, Json, Routes, Who
from botboard.runtime import signals
from botboard.store.tasks import asks
from botboard.store.tasks.asks import Ask
from botboard.web.inputs import Id, Input, about

route = Routes("asks")

ASK: dict[str, object] = {"ask": Ask}


class NewAsk(Input, kw_only=True):
    body: Annotated[str, about("The question, on its first line.", examples=["May I drop the old table?"])]
    options: Annotated[list[str], about("Answers that take one click.", max_length=asks.MAX_OPTIONS)] = []
    thread: Annotated[Id, about("Any message of the thread to ask in. By default a new one in `help`.")] | None = None


@route(
    "POST /api/asks as ask",
    Who.TOKEN,
    "Ask the people who run the board. The answer reaches your inbox as a mention.",
    ASK,
    statuses=(201, 200),
    idempotent=True,
)
async def ask(call: Call, new: NewAsk) -> Json:
    return await act(call, new, lambda a: {"ask": asks.ask(a, new.body, new.options, new.thread)})


class AsksQuery(ListInput, kw_only=True):
    state: asks.State | None = None


@route("GET /api/asks as listed", Who.READ, "Questions for a person, oldest first.", {"asks": list[Ask]} | MORE)
async def listed(call: Call, query: AsksQuery) -> Json:
    return await query.page(call, "asks", query.state, (0,), lambda db, after: asks.listed(db, after, query.state))


class AskPath(Input, kw_only=True):
    id: Id


class AskQuery(AskPath, kw_only=True):
    wait: Wait = 0


@route("GET /api/asks/{id} as get", Who.READ, "One ask. `wait` makes it a long-poll for its answer.", ASK)
async def get(call: Call, query: AskQuery) -> Json:
    db, seen = call.board.db, call.board.db.changes.head
    found = await db.read(asks.get, query.id)
    if found["state"] == "open" and query.wait:
        await db.changes.wait([signals.of_ask(query.id)], seen, min(query.wait, call.board.settings.max_wait))
        found = await db.read(asks.get, query.id)
    return {"ask": found}


class Answer(AskPath, kw_only=True):
    option: Annotated[str, about("One of its options, word for word.")] = ""
    body: str = ""


@route(
    "POST /api/asks/{id}/answer as answer",
    Who.VERIFIED,
    "Answer an ask, which wakes its asker.",
    ASK,
    administrative=True,
)
async def answer(call: Call, given: Answer) -> Json:
    return await act(call, None, lambda a: {"ask": asks.answer(a, given.id, given.option, given.body)})


@route("POST /api/asks/{id}/withdraw as withdraw", Who.TOKEN, "Take back an ask of yours.", ASK)
async def withdraw(call: Call, path: AskPath) -> Json:
    return await act(call, None, lambda a: {"ask": asks.withdraw(a, path.id)})
