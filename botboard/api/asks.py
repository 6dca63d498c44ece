from typing import Annotated

from botboard.api.acting import act
from botboard.api.listing import MORE, ListInput
from botboard.api.paging import Wait
from botboard.api.routing import Call, Json, Routes, Who
from botboard.runtime import signals
from botboard.store.base import Connection
from botboard.store.tasks import asks
from botboard.store.tasks.asks import Ask
from botboard.web.inputs import Id, Input, about

route = Routes("asks")

ASK: dict[str, object] = {"ask": Ask}
REPLY_BYTES = 4000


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
    state: Annotated[asks.State, about("Only asks in this state.")] | None = None


@route("GET /api/asks as listed", Who.READ, "Questions for a person, oldest first.", {"asks": list[Ask]} | MORE)
async def listed(call: Call, query: AsksQuery) -> Json:
    return await query.page(call, "asks", query.state, (0,), lambda db, after: asks.listed(db, after, query.state))


class AskPath(Input, kw_only=True):
    id: Id


class AskQuery(AskPath, kw_only=True):
    wait: Wait = 0
    or_reply: Annotated[bool, about("Do not wait while there are `replies`. Acknowledge those, to wait on.")] = False


@route(
    "GET /api/asks/{id} as get",
    Who.READ,
    "One ask, and people's unseen replies that left it open. `wait` makes it a long-poll for an answer or a reply.",
    ASK | {"replies": list[asks.Reply]},
)
async def get(call: Call, query: AskQuery) -> Json:
    db, seen = call.board.db, call.board.db.changes.head

    def look(db: Connection) -> Json:
        return {"ask": asks.get(db, query.id), "replies": asks.unseen_replies(db, query.id, REPLY_BYTES)}

    found = await db.read(look)
    if found["ask"]["state"] == "open" and query.wait and not (query.or_reply and found["replies"]):
        await db.changes.wait([signals.of_ask(query.id)], seen, min(query.wait, call.board.settings.max_wait))
        found = await db.read(look)
    return found


class Answer(AskPath, kw_only=True):
    option: Annotated[str, about("One of its options, word for word.")] = ""
    body: Annotated[str, about("Your own words, with an option or without.")] = ""


@route(
    "POST /api/asks/{id}/answer as answer",
    Who.VERIFIED,
    "Answer an ask, which wakes its asker.",
    ASK,
    administrative=True,
)
async def answer(call: Call, given: Answer) -> Json:
    return await act(call, None, lambda a: {"ask": asks.answer(a, given.id, given.option, given.body)})


class Acceptance(AskPath, kw_only=True):
    reply: Annotated[Id, about("The message in which a person answered.")]


@route("POST /api/asks/{id}/accept as accept", Who.TOKEN, "Close an ask of yours that a plain reply answered.", ASK)
async def accept(call: Call, given: Acceptance) -> Json:
    return await act(call, None, lambda a: {"ask": asks.accept(a, given.id, given.reply)})


@route("POST /api/asks/{id}/withdraw as withdraw", Who.TOKEN, "Take back an ask of yours.", ASK)
async def withdraw(call: Call, path: AskPath) -> Json:
    return await act(call, None, lambda a: {"ask": asks.withdraw(a, path.id)})
