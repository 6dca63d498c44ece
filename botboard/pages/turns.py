"""The standby bots, the work that none of them will do, and their runs."""

from typing import Any, Literal

from aiohttp import web

from botboard.core import paging
from botboard.core.database.connection import Connection
from botboard.pages.visits import Pages, Refused, Visit, see_other
from botboard.store import turns
from botboard.store.messages import reading
from botboard.store.wakes import standbys, unattended
from botboard.web.inputs import Id, Input

page = Pages()

TURNS_SHOWN = 50
BOTS_SHOWN = 200
UNATTENDED_SHOWN = 50


class TurnsQuery(Input, kw_only=True):
    bot: str = ""
    task: str = ""
    thread: Id | None = None
    project: str = ""
    before: Id = paging.MAX_ID


@page("GET /turns")
async def listed(visit: Visit, query: TurnsQuery, refused: Refused | None = None) -> web.Response:
    filters, seen = turns.Filters(query.bot, query.task, query.thread, query.project), visit.board.presence.sightings()

    def read(db: Connection) -> dict[str, Any]:
        found = paging.first(turns.listed(db, (query.before,), filters), TURNS_SHOWN + 1)
        return {
            "turns": [(turn, reading.get(db, turn["message_id"])) for turn in found[:TURNS_SHOWN]],
            "has_more": len(found) > TURNS_SHOWN,
            "bots": standbys.listed(db, "", BOTS_SHOWN, seen),
            "unattended": unattended.listed(db, seen.now, UNATTENDED_SHOWN),
        }

    kept = {name: value for name, value in filters._asdict().items() if value}
    parts = await visit.board.db.read(read)
    return await visit.form_page("turns/list.html", "/turns", refused, **parts, filters=kept)


class Decision(Input, kw_only=True):
    message: Id
    verb: Literal["retry", "dismiss"]


@page("POST /turns")
async def decide(visit: Visit, form: Decision) -> web.Response:
    verb = unattended.retry if form.verb == "retry" else unattended.dismiss
    done = await visit.attempt("decision", form, lambda act: verb(act, form.message))
    return await listed(visit, TurnsQuery(), done) if done else see_other("/turns")


class TurnPath(Input, kw_only=True):
    id: Id


@page("GET /turns/{id}")
async def show(visit: Visit, path: TurnPath) -> web.Response:
    def read(db: Connection) -> dict[str, Any]:
        turn = turns.get(db, path.id)
        return {"turn": turn, "items": [(item["why"], reading.get(db, item["message_id"])) for item in turn["items"]]}

    return await visit.page("turns/show.html", **await visit.board.db.read(read), here="/turns")
