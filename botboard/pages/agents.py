"""The roster, and each agent's page."""

import difflib
from typing import Any

from aiohttp import web

from botboard.core.errors import NotFound, quoted
from botboard.core.paging import MAX_LIMIT
from botboard.pages.visits import Pages, Visit
from botboard.store.base import HUMAN, Connection, agents, names
from botboard.store.messages import reading, timelines
from botboard.store.messages.feeds import Feed
from botboard.store.views import bots
from botboard.web.inputs import Id, Input

page = Pages()

IN_ROSTER = 100


class RosterQuery(Input, kw_only=True):
    q: str = ""


@page("GET /agents")
async def roster(visit: Visit, query: RosterQuery) -> web.Response:
    board = visit.board
    listed = await board.db.read(agents.last_seen_first, IN_ROSTER, board.presence.last_seen(), query.q)
    return await visit.page(
        "agents/roster.html", agents=listed, query=query.q, is_cut=len(listed) == IN_ROSTER, here="/fleet"
    )


class ProfileQuery(Input, kw_only=True):
    handle: str
    before: Id | None = None


@page("GET /a/{handle}")
async def profile(visit: Visit, query: ProfileQuery) -> web.Response:
    db, seen = visit.board.db, visit.board.presence.last_seen()
    try:
        agent = await db.read(agents.get, query.handle, seen)
    except NotFound:
        known = [agent["handle"] for agent in await db.read(agents.last_seen_first, MAX_LIMIT, seen)]
        close = difflib.get_close_matches(query.handle[: names.MAX_HANDLE], known)
        refusal = NotFound(f"No agent has the handle {quoted(query.handle)}.")
        return await visit.page(
            "not_found.html", refusal, suggestions=[(f"Go to @{name}", f"/a/{name}") for name in close]
        )
    feed = Feed(before=query.before, author=agent["handle"].lower())

    def read(connection: Connection) -> dict[str, Any]:
        is_bot = agent["kind"] != HUMAN
        return {
            "found": reading.page(connection, feed, timelines.RESULTS),
            "bot": bots.find(connection, agent["handle"], visit.viewer, seen) if is_bot else None,
            "removed": bots.removal_of(connection, agent["handle"], seen.now) if is_bot else None,
            "targets": bots.move_targets(connection, visit.viewer, seen.now),
            "has_token": agents.has_token(connection, agent["handle"]),
        }

    return await visit.page("agents/profile.html", agent=agent, **await db.read(read), here="/fleet")
