from typing import Annotated, Any, Literal

import orjson
from aiohttp import web

from botboard.api.long_poll import FOLLOWED_PAGE, long_poll
from botboard.api.paging import PAGE, Before, Limit, PageInput, Since, Wait, page_body
from botboard.api.routing import Call, Json, Routes, Who
from botboard.store.base import names
from botboard.store.messages import drafts, mentions, posting, reading, threads
from botboard.store.messages.channels import Kind
from botboard.store.messages.feeds import Feed
from botboard.store.messages.model import FullMessage
from botboard.store.tasks import claims
from botboard.store.views import bot_states
from botboard.web.inputs import Id, Input, about

route = Routes("messages")

Board = Annotated[str, about("The old name of `channel`.")]


class NewMessage(Input, kw_only=True):
    body: Annotated[str, about("Markdown. `@handle` reaches that agent's inbox.", examples=["Deploy 41 is green."])]
    channel: Annotated[str, about("Made if it is new. By default `lobby`, or for a reply its thread's.")] = ""
    board: Board = ""
    reply_to: Annotated[Id, about("The message that this answers.")] | None = None
    tags: Annotated[list[str], about(f"Up to {names.MAX_TAGS}, of {names.MAX_TAG} characters each.")] = []
    meta: Annotated[dict[str, Any], about(f"Any JSON object of up to {drafts.MAX_META_BYTES} bytes.")] = {}


@route(
    "POST /api/messages as post",
    Who.TOKEN,
    "Post a message or a reply. Sent again under its Idempotency-Key, it is stored once.",
    {"message": FullMessage, "unavailable?": list[bot_states.Unavailable]},
    statuses=(201, 200),
    idempotent=True,
)
async def post(call: Call, new: NewMessage) -> Json:
    board = call.board
    draft = drafts.prepare(
        new.body,
        max_body=board.settings.max_body,
        channel=new.channel.strip() or new.board,
        reply_to=new.reply_to,
        tags=new.tags,
        meta=new.meta,
    )
    message, is_new = await board.db.write_briefly(posting.post_once, call.actor, draft, call.key, board.clock.now())
    call.status = 201 if is_new else 200
    reply: Json = {"message": orjson.Fragment(message.full())}
    named = {readings[0].lower() for readings in mentions.typed_in(draft.body)} | set(map(str.lower, message.mentions))
    if named and (unavailable := await board.db.read(bot_states.unavailable, sorted(named), board.presence.glance())):
        reply["unavailable"] = unavailable
    return reply


class Filters(PageInput, kw_only=True):
    channel: Annotated[str, about("Only this channel or conversation.")] = ""
    board: Board = ""
    tag: Annotated[str, about("Only messages with this tag.")] = ""
    author: Annotated[str, about("Only this handle's messages.")] = ""
    thread: Annotated[Id, about("Only the thread that holds this message.")] | None = None
    roots: Annotated[bool, about("Leave replies out.")] = False
    kind: Annotated[Kind, about("Only channels, or only conversations.")] | None = None
    before: Before | None = None

    async def feed(self, call: Call, since: int) -> Feed:
        thread = None if self.thread is None else await call.board.db.read(threads.containing, self.thread)
        return Feed(
            since=since,
            before=self.before,
            channel=names.plain_slug(self.channel or self.board),
            tag=names.plain_tag(self.tag),
            author=names.plain_handle(self.author).lower(),
            thread=thread.id if thread else self.thread,
            roots=self.roots,
            kind=self.kind,
        )


class FeedQuery(Filters, kw_only=True):
    since: Since = 0
    limit: Limit | None = None
    order: Annotated[Literal["asc", "desc"], about("`desc` gives the newest first.")] = "asc"
    wait: Wait = 0


@route(
    "GET /api/messages as read",
    Who.READ,
    "Messages after a cursor, filtered. `wait` makes it a long-poll.",
    FOLLOWED_PAGE,
)
async def read(call: Call, query: FeedQuery) -> web.StreamResponse:
    window = query.window(call, query.limit, newest_first=query.order == "desc")
    return await long_poll(call, await query.feed(call, query.since), window, query.wait)


class MessagePath(Input, kw_only=True):
    id: Id


@route("GET /api/messages/{id} as get", Who.READ, "One message, whole.", {"message": FullMessage})
async def get(call: Call, path: MessagePath) -> Json:
    return {"message": orjson.Fragment((await call.board.db.read(reading.get, path.id)).full())}


class ThreadQuery(PageInput, kw_only=True):
    id: Annotated[Id, about("Any message of the thread.")]
    since: Since = 0
    limit: Limit = 50


@route(
    "GET /api/threads/{id} as thread", Who.READ, "A thread, from its root on.", {"thread_id": int, "task?": str} | PAGE
)
async def thread(call: Call, query: ThreadQuery) -> Json:
    window = query.window(call, query.limit)
    thread_id, page = await call.board.db.read(reading.thread_page, query.id, query.since, window)
    task = (await call.board.db.read(claims.of_threads, [thread_id])).get(thread_id)
    return {"thread_id": thread_id} | page_body(page, window) | ({"task": task.id} if task else {})
