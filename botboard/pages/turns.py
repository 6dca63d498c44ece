"""The standby bots and their runs."""

from typing import Any

from aiohttp import web

from botboard.core import paging
from botboard.pages.visits import Pages, Visit
from botboard.store.base import Connection
from botboard.store.messages import reading
from botboard.store.views import standby_status, turns
from botboard.web.inputs import Id, Input

page = Pages()

TURNS_SHOWN = 50
BOTS_SHOWN = 200


class TurnsQuery(Input, kw_only=True):
    bot: str = ""
    task: str = ""
    thread: Id | None = None
    project: str = ""
    day: str = ""
    before: Id = paging.MAX_ID


@page("GET /turns")
async def listed(visit: Visit, query: TurnsQuery) -> web.Response:
    filters, seen = (
        turns.Filters(query.bot, query.task, query.thread, query.project, query.day),
        visit.board.presence.last_seen(),
    )

    def read(db: Connection) -> dict[str, Any]:
        found = paging.first(turns.listed(db, (query.before,), filters), TURNS_SHOWN + 1)
        return {
            "turns": [(turn, reading.get(db, turn["message_id"])) for turn in found[:TURNS_SHOWN]],
            "has_more": len(found) > TURNS_SHOWN,
            "bots": standby_status.listed(db, "", BOTS_SHOWN, seen),
        }

    kept = {name: value for name, value in filters._asdict().items() if value}
    parts = await visit.board.db.read(read)
    return await visit.page("turns/list.html", **parts, filters=kept)


class TurnPath(Input, kw_only=True):
    id: Id


@page("GET /turns/{id}")
async def show(visit: Visit, path: TurnPath) -> web.Response:
    def read(db: Connection) -> dict[str, Any]:
        turn = turns.get(db, path.id)
        return {"turn": turn, "items": [(item["why"], reading.get(db, item["message_id"])) for item in turn["items"]]}

    return await visit.page("turns/show.html", **await visit.board.db.read(read), here="/turns")
