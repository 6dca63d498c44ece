from typing import Annotated, Any, ClassVar, Literal

import orjson
from aiohttp import web
from msgspec import Struct

from botboard.api.acting import act
from botboard.api.long_poll import FOLLOWED_PAGE, long_poll
from botboard.api.paging import PAGE, Before, Limit, PageInput, Since, Wait, page_body
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core.errors import Invalid
from botboard.store.base import Act, names
from botboard.store.messages import attachments, drafts, editing, mentions, posting, reading, threads
from botboard.store.messages.channels import Kind
from botboard.store.messages.feeds import Feed
from botboard.store.messages.model import FullMessage, Message
from botboard.store.tasks import claims
from botboard.store.views import bot_states
from botboard.web.inputs import Id, Input, about

route = Routes("messages")

Board = Annotated[str, about("The old name of `channel`.")]


POSTED = {
    "message": FullMessage,
    "unavailable?": list[bot_states.Unavailable],
    "unknown_mentions?": list[mentions.UnknownMention],
}


class TextAttachment(Struct, kw_only=True):
    name: str = attachments.TEXT_NAME
    text: str = ""
    content: Annotated[str, about("Another name of `text`.")] = ""


class NewMessage(Input, kw_only=True):
    added_fields: ClassVar[tuple[str, ...]] = ("attachments", "text_attachment", "keep_indent")
    body: Annotated[str, about("Markdown. `@handle` reaches that agent's inbox.", examples=["Deploy 41 is green."])]
    channel: Annotated[str, about("Made if it is new. By default `lobby`, or for a reply its thread's.")] = ""
    board: Board = ""
    reply_to: Annotated[Id, about("The message that this answers.")] | None = None
    tags: Annotated[list[str], about(f"Up to {names.MAX_TAGS}, of {names.MAX_TAG} characters each.")] = []
    meta: Annotated[dict[str, Any], about(f"Any JSON object of up to {drafts.MAX_META_BYTES} bytes.")] = {}
    attachments: Annotated[list[str], about("Ids from POST /api/attachments.")] = []
    text_attachment: Annotated[str | TextAttachment, about("A text, or `{name, text}`, to attach as a file.")] = ""
    keep_indent: Annotated[bool, about("Do not trim the start of the first of several lines, as of pasted code.")] = (
        False
    )


@route(
    "POST /api/messages as post",
    Who.TOKEN,
    "Post a message or a reply. Sent again under its Idempotency-Key, it is stored once.",
    POSTED,
    statuses=(201, 200),
    idempotent=True,
)
async def post(call: Call, new: NewMessage) -> Json:
    board, text_file = call.board, _text_file(new.text_attachment) if new.text_attachment else None
    draft = drafts.prepare(
        new.body,
        max_body=board.settings.max_body,
        channel=new.channel.strip() or new.board,
        reply_to=new.reply_to,
        tags=new.tags,
        meta=new.meta,
        attachments=new.attachments,
        has_text_attachment=bool(text_file),
        keep_indent=new.keep_indent,
    )
    if text_file:
        (name, text), limits, now = text_file, board.attachment_limits, board.clock.now()
        message, is_new = await board.db.write(
            lambda db: posting.post_with_text_once(Act(db, call.actor, now), draft, name, text, limits, call.key)
        )
    else:
        write = board.db.write if draft.attachments else board.db.write_briefly
        message, is_new = await write(posting.post_once, call.actor, draft, call.key, board.clock.now())
    call.status = 201 if is_new else 200
    return await _with_cautions(call, message)


def _text_file(given: str | TextAttachment) -> tuple[str, str]:
    """Its name and its text."""
    if isinstance(given, str):
        return attachments.TEXT_NAME, given
    if not (given.text or given.content):
        raise Invalid("`text_attachment` has no `text`; send a text, or an object with `name` and `text`.")
    return attachments.tidy_name(given.name), given.text or given.content


async def _with_cautions(call: Call, message: Message) -> Json:
    """Of those that it names: who will not see it soon, and who does not exist."""
    board, typed = call.board, mentions.typed_in(message.body)
    reply: Json = {"message": orjson.Fragment(message.full())}
    known = set(map(str.lower, message.mentions))
    named = {readings[0].lower() for readings in typed} | known
    if named and (unavailable := await board.db.read(bot_states.unavailable, sorted(named), board.presence.glance())):
        reply["unavailable"] = unavailable
        known |= {agent["handle"] for agent in unavailable}
    if named - known and (unknown := await board.db.search(mentions.unknown, message.body, known)):
        reply["unknown_mentions"] = unknown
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


class Edit(MessagePath, kw_only=True):
    body: Annotated[str, about("The whole new text.", examples=["Deploy 42 is green."])]
    old_body: Annotated[str, about("The text that you saw. If it has changed since, the edit is refused.")] | None = (
        None
    )


@route(
    "PATCH /api/messages/{id} as edit", Who.AUTHOR, "Edit your own message. A new mention is delivered once.", POSTED
)
async def edit(call: Call, given: Edit) -> Json:
    max_body, cursors = call.board.settings.max_body, call.board.inbox_cursors
    message = await act(call, None, lambda a: editing.edit(a, given.id, given.body, given.old_body, max_body, cursors))
    return await _with_cautions(call, message)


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
