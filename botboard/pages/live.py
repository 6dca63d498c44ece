"""What an open page asks for when `nudges` has told it to look.

It asks for what it lacks, from its own cursor, so going live, catching up after a restart and polling through a proxy
that has no WebSockets are all the same code.
"""

from contextlib import suppress
from typing import Annotated, Any

from aiohttp import web

from botboard.core.errors import Refusal
from botboard.core.paging import MAX_ID, MAX_LIMIT
from botboard.pages.visits import Pages, Visit
from botboard.runtime.board import Board
from botboard.store.base import Actor, Connection, agents, looks
from botboard.store.messages import inbox, timelines, unread
from botboard.store.tasks import asks, claims
from botboard.store.views import thread_runs
from botboard.store.views.overview import Overview
from botboard.web.inputs import Id, Input, about
from botboard.web.replies import json_reply

page = Pages()

RECIPIENTS_SHOWN = 4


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
    board, as_of = visit.board, visit.as_of
    if visit.viewer:
        # A board that cannot write can still be watched.
        with suppress(Refusal):
            await _note(board, visit.viewer, given)
    # What was just seen must not come back as unread.
    own_as_of = board.db.changes.head if given.seen and as_of is not None else as_of
    around = await visit.overview(own_as_of)
    shell = await board.tabs.shared(
        ("shell", visit.viewer, given.here, as_of),
        own_as_of,
        lambda: visit.render("shell/live.html", overview=around, here=given.here),
    )
    slots = await board.tabs.shared(
        ("slots", visit.viewer, given.thread, *map(tuple, (given.threads, given.addressed, given.asks))),
        as_of,
        lambda: _beside_messages(visit, given, around),
    )
    return json_reply(
        {
            **slots,
            "html": shell + slots["html"],
            "for_me": around.for_me,
            "redactions": around.redactions,
            "viewer": visit.viewer.handle if visit.viewer else "",
            "changes": board.db.changes.head,
        }
    )


async def _beside_messages(visit: Visit, given: Glance, around: Overview) -> dict[str, str]:
    seen = visit.board.presence.last_seen()

    def read(db: Connection) -> tuple[Any, ...]:
        return (
            claims.of_threads(db, given.threads),
            inbox.addressed(db, given.addressed, RECIPIENTS_SHOWN + 1) if given.addressed else {},
            asks.of_messages(db, given.asks) if given.asks else [],
            thread_runs.get(db, given.thread, seen) if given.thread else None,
        )

    has_any = given.threads or given.addressed or given.asks or given.thread
    tasks, sent, asked, runs = await visit.board.db.read(read) if has_any else (None,) * 4
    may_answer = around.is_viewer_verified
    return {
        "asks": await visit.render("attention/asks.html", asks=asked, can_answer=may_answer) if asked else "",
        "deliveries": await visit.render("messages/deliveries.html", sent=sent, most=RECIPIENTS_SHOWN) if sent else "",
        "html": await visit.render("turns/thread.html", overview=around, runs=runs) if runs else "",
        "tasks": await visit.render("tasks/chips.html", tasks=tasks.values()) if tasks else "",
    }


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
    changes, edits = await visit.board.db.read(
        lambda db: (
            timelines.changes(db, query.subject, query.since),
            timelines.edits(db, query.subject, query.edits, query.since),
        )
    )
    return json_reply(
        {
            "added": await visit.render("messages/list.html", messages=changes.added) if changes.added else "",
            "replied_to": await visit.render("messages/list.html", messages=changes.replied_to)
            if changes.replied_to
            else "",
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
