"""Keeping an open page current.

The socket only says that something changed. The page then asks for what it lacks, from its own cursor, so going live,
catching up after a restart and polling through a proxy that has no WebSockets are all the same code. A WebSocket is
not one of the six connections that a browser allows to a host, so any number of tabs can have one.
"""

import asyncio
from contextlib import suppress
from typing import Annotated

from aiohttp import web

from botboard.core.bus import Changes
from botboard.core.errors import Refusal
from botboard.core.paging import MAX_ID, MAX_LIMIT
from botboard.pages.visits import Pages, Visit
from botboard.runtime import signals
from botboard.runtime.board import Board
from botboard.store.base import Actor, agents, looks
from botboard.store.messages import inbox, timelines, unread
from botboard.store.tasks import asks, claims
from botboard.store.views import thread_runs
from botboard.web import guards
from botboard.web.inputs import Id, Input, about
from botboard.web.replies import json_reply

page = Pages()

# Presence fades with time alone, so a page is also told to look this often.
QUIET_SECONDS = 20
BUSY_SECONDS = 0.15
# How soon the line that says what a bot is doing follows its run.
RUNS_SECONDS = 1.5
RECIPIENTS_SHOWN = 4


@page("GET /live/socket", is_script=True)
async def socket(visit: Visit) -> web.StreamResponse:
    guards.refuse_other_sites(visit.request)
    tab = web.WebSocketResponse(compress=False, max_msg_size=1024, heartbeat=2 * QUIET_SECONDS, timeout=0.1)
    await tab.prepare(visit.request)
    nudging = asyncio.create_task(_nudge(tab, visit.board.db.changes))
    try:
        async for _ in tab:
            pass
    finally:
        nudging.cancel()
    return tab


async def _nudge(tab: web.WebSocketResponse, changes: Changes) -> None:
    with suppress(ConnectionError):
        while not changes.closed:
            told = changes.head
            await tab.send_str("look")
            await asyncio.sleep(BUSY_SECONDS)
            await changes.wait([Changes.ANY, signals.RUNS], told, QUIET_SECONDS)
            if changes.latest(signals.RUNS) > told:
                await changes.wait([Changes.ANY], told, RUNS_SECONDS)
        await tab.close()


class Glance(Input, kw_only=True):
    # For a person's first visit: from where on they read.
    since: Id = MAX_ID
    marks: dict[str, Id] | None = None
    seen: Annotated[list[Id], about("Messages that were on screen.", max_length=inbox.COUNT_CAP)] = []
    threads: Annotated[list[Id], about("Roots on the page, which may be tasks.", max_length=2000)] = []
    addressed: Annotated[list[Id], about("Messages on the page that name recipients.", max_length=200)] = []
    asks: Annotated[list[Id], about("Messages on the page that are questions.", max_length=200)] = []
    is_looking: Annotated[bool, about("The person has touched the page lately.")] = False
    thread: Annotated[Id, about("The one that is open.")] | None = None
    here: str = ""


@page("POST /live/overview", is_script=True)
async def glance(visit: Visit, given: Glance) -> web.Response:
    board = visit.board
    if visit.viewer:
        # A board that cannot write can still be watched.
        with suppress(Refusal):
            await _note(board, visit.viewer, given)
    around = await board.overview(visit.viewer)
    tasks = await board.db.read(claims.of_threads, given.threads)
    sent = await board.db.read(inbox.addressed, given.addressed, RECIPIENTS_SHOWN + 1) if given.addressed else {}
    asked = await board.db.read(asks.of_messages, given.asks) if given.asks else []
    runs = await board.db.read(thread_runs.get, given.thread, board.presence.last_seen()) if given.thread else None
    return json_reply(
        {
            "asks": await visit.render("attention/asks.html", asks=asked, can_answer=around.is_viewer_verified)
            if asked
            else "",
            "deliveries": await visit.render("messages/deliveries.html", sent=sent, most=RECIPIENTS_SHOWN)
            if sent
            else "",
            "html": await visit.render("shell/live.html", overview=around, here=given.here, runs=runs),
            "tasks": await visit.render("tasks/chips.html", tasks=tasks.values()) if tasks else "",
            "for_me": around.for_me,
            "redactions": around.redactions,
            "viewer": visit.viewer.handle if visit.viewer else "",
        }
    )


async def _note(board: Board, viewer: Actor, given: Glance) -> None:
    if not await board.db.read(unread.has_begun, viewer):
        await board.db.write(unread.begin, viewer, given.since, given.marks)
    if given.seen:
        await board.db.write(unread.see, viewer, given.seen)
    if given.is_looking:
        await board.db.write(looks.look, viewer, board.clock.now())


class TimelineQuery(Input, kw_only=True):
    channel: str = ""
    thread: Id | None = None
    since: Id = 0
    before: Id | None = None
    edits: Annotated[Id, about("The last edit that the page has had.")] | None = None

    @property
    def subject(self) -> timelines.Subject:
        return timelines.Subject(self.channel, self.thread)


@page("GET /live/newer", is_script=True)
async def newer(visit: Visit, query: TimelineQuery) -> web.Response:
    changes = await visit.board.db.read(timelines.changes, query.subject, query.since)
    edits = await visit.board.db.read(timelines.edits, query.subject, query.edits, query.since)
    return json_reply(
        {
            "added": await visit.render("messages/list.html", messages=changes.added),
            "replied_to": await visit.render("messages/list.html", messages=changes.replied_to),
            "cursor": changes.cursor,
            "edited": await visit.render("messages/list.html", messages=edits.edited) if edits.edited else "",
            "edits": edits.cursor,
            "has_more": changes.has_more or edits.has_more,
        }
    )


@page("GET /live/older", is_script=True)
async def older(visit: Visit, query: TimelineQuery) -> web.Response:
    timeline = await visit.board.db.read(timelines.latest, query.subject, query.before)
    html = await visit.render("messages/list.html", messages=timeline.messages)
    return json_reply({"added": html, "has_more": timeline.has_older})


@page("GET /live/handles", is_script=True)
async def handles(visit: Visit) -> web.Response:
    listed = await visit.board.db.read(agents.last_seen_first, MAX_LIMIT, visit.board.presence.last_seen())
    return json_reply({"agents": [[agent["handle"], agent["kind"], agent["presence"]] for agent in listed]})
