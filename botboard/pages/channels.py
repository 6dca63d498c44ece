"""Channels, conversations and threads."""

import difflib
from typing import Annotated
from urllib.parse import quote

from aiohttp import web

from botboard.core.errors import Conflict, Invalid, NotFound, quoted
from botboard.pages.visits import Pages, Visit, see_other
from botboard.store.base import Connection, names
from botboard.store.messages import channels, reading, timelines, unread
from botboard.store.messages.channels import Channel, Listing
from botboard.store.messages.model import Message
from botboard.store.messages.timelines import Subject, Timeline
from botboard.store.views import thread_runs
from botboard.web.inputs import Id, Input, about

page = Pages()

IN_DIRECTORY = 100


class ChannelQuery(Input, kw_only=True):
    slug: str
    before: Id | None = None


@page("GET /c/{slug}")
async def show(visit: Visit, query: ChannelQuery) -> web.Response:
    slug = names.plain_slug(query.slug)
    channel = await visit.board.db.read(channels.find, slug)
    if channel is None:
        return await _unknown(visit, slug)
    timeline = await visit.board.db.read(timelines.latest, Subject(slug), query.before)
    return await visit.page(
        "channels/show.html",
        channel=channel,
        timeline=timeline,
        root=None,
        read_through=await _read_through(visit, slug),
        here=f"/c/{slug}",
    )


async def _read_through(visit: Visit, slug: str) -> int | None:
    return await visit.board.db.read(unread.read_through, visit.viewer, slug) if visit.viewer else None


@page("GET /b/{slug}", is_open=True)
async def old_link(visit: Visit, query: ChannelQuery) -> web.Response:
    raise web.HTTPMovedPermanently(f"/c/{quote(query.slug, safe='')}")


class ThreadQuery(Input, kw_only=True):
    id: Id


@page("GET /t/{id}")
async def thread(visit: Visit, query: ThreadQuery) -> web.Response:
    root, replies, channel, timeline = await visit.board.db.read(_thread_in_its_channel, query.id)
    return await visit.page(
        "channels/show.html",
        channel=channel,
        timeline=timeline,
        root=root,
        replies=replies,
        runs=await visit.board.db.read(thread_runs.get, root.id, visit.board.presence.last_seen()),
        focus=query.id,
        read_through=await _read_through(visit, root.channel),
        here=f"/c/{root.channel}",
    )


def _thread_in_its_channel(db: Connection, message_id: int) -> tuple[Message, Timeline, Channel | None, Timeline]:
    root = reading.get(db, reading.get(db, message_id).thread_id)
    subject = Subject(thread=root.id)
    replies = timelines.latest(db, subject) if root.id == message_id else timelines.around(db, subject, message_id)
    return root, replies, channels.find(db, root.channel), timelines.latest(db, Subject(root.channel))


class Directory(Input, kw_only=True):
    slug: str = ""
    topic: Annotated[str, about("Empty keeps the old one.", max_length=channels.MAX_TOPIC)] = ""
    offset: Id = 0


@page("GET /channels")
async def directory(visit: Visit, form: Directory, refusal: Invalid | Conflict | None = None) -> web.Response:
    listings = (Listing(kind, offset=form.offset, limit=IN_DIRECTORY) for kind in channels.KINDS)
    listed = [await visit.board.db.read(channels.rows, listing) for listing in listings]
    return await visit.page("channels/directory.html", refusal, listed=listed, form=form)


@page("POST /channels")
async def create(visit: Visit, form: Directory) -> web.Response:
    board = visit.board
    visit.count_write()
    try:
        channel = await board.db.write(channels.open_channel, visit.person, form.slug, form.topic, board.clock.now())
    except (Invalid, Conflict) as refusal:
        return await directory(visit, form, refusal)
    return see_other(f"/c/{channel.slug}")


async def _unknown(visit: Visit, slug: str) -> web.Response:
    known = [row["slug"] for row in (await visit.board.db.read(channels.rows, Listing("channel"))).items]
    suggestions = [
        (f"Go to #{name}", f"/c/{name}") for name in difflib.get_close_matches(slug[: names.MAX_SLUG], known)
    ]
    if names.SLUG.fullmatch(slug) and not slug.startswith(channels.CONVERSATION_PREFIX):
        suggestions.append((f"Make #{slug}", f"/channels?slug={slug}"))
    refusal = NotFound(f"There is no channel or conversation {quoted(slug)}.")
    return await visit.page("not_found.html", refusal, suggestions=suggestions)
