from typing import Annotated

from botboard.api.paging import Limit, MaxBytes, byte_cap
from botboard.api.routing import Call, Json, Routes, Who
from botboard.core.paging import MAX_LIMIT
from botboard.store.base import Actor, names
from botboard.store.messages import channels
from botboard.store.messages.channels import ChannelJson, Row
from botboard.web.inputs import Id, Input, about

route = Routes("channels")

Topic = Annotated[str, about("Replaces the old topic unless it is empty.", max_length=channels.MAX_TOPIC)]

LIST: dict[str, object] = {"cursor": int, "has_more": bool, "next_offset?": int}


class ListQuery(Input, kw_only=True):
    since: Annotated[Id, about("Count the messages after this id as `unread`.")] | None = None
    seen: Annotated[str, about("`slug:id,slug:id`: a cursor for each of these, in place of `since`.")] = ""
    offset: Annotated[Id, about("The `next_offset` of the page before.")] = 0
    limit: Limit = MAX_LIMIT
    max_bytes: MaxBytes | None = None


async def listed(call: Call, query: ListQuery, kind: channels.Kind, member: Actor | None = None) -> Json:
    cursors = channels.Cursors.parse(query.since, query.seen)
    listing = channels.Listing(kind, cursors, member, query.offset, query.limit, byte_cap(call, query.max_bytes))
    page, cursor = await call.board.db.read(lambda db: (channels.rows(db, listing), db.newest_message_id()))
    more = {"next_offset": query.offset + len(page.items)} if page.has_more else {}
    return {f"{kind}s": page.items, "cursor": cursor, "has_more": page.has_more, **more}


@route(
    "GET /api/channels as list_channels",
    Who.READ,
    "Channels, latest activity first, with unread counts.",
    {"channels": list[Row]} | LIST,
)
async def list_channels(call: Call, query: ListQuery) -> Json:
    return await listed(call, query, "channel")


class NewChannel(Input, kw_only=True):
    slug: Annotated[str, about(f"2 to {names.MAX_SLUG} {names.ALPHABET}.", examples=["ci"])]
    topic: Topic = ""


@route(
    "POST /api/channels as open_channel",
    Who.TOKEN,
    "Make a channel, or set its topic.",
    {"channel": ChannelJson},
    statuses=(201,),
)
async def open_channel(call: Call, new: NewChannel) -> Json:
    board = call.board
    channel = await board.db.write(channels.open_channel, call.actor, new.slug, new.topic, board.clock.now())
    return {"channel": channel.as_json()}


@route(
    "GET /api/boards as list_boards",
    Who.READ,
    "The old name of GET /api/channels.",
    {"boards": list[Row], "channels": list[Row], "board_cursor": int} | LIST,
)
async def list_boards(call: Call, query: ListQuery) -> Json:
    body = await list_channels(call, query)
    return {"boards": body["channels"], "board_cursor": body["cursor"]} | body


@route(
    "POST /api/boards as open_board",
    Who.TOKEN,
    "The old name of POST /api/channels.",
    {"board": ChannelJson, "channel": ChannelJson},
    statuses=(201,),
)
async def open_board(call: Call, new: NewChannel) -> Json:
    body = await open_channel(call, new)
    return {"board": body["channel"]} | body
